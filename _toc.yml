format: jb-book
root: book/index
parts:
  - caption: Foundations
    numbered: 1
    chapters:
      - file: book/01-beyond-pearson
      - file: book/02-other-measures
      - file: book/03-many-pairs
  - caption: Local correlation
    numbered: 1
    chapters:
      - file: book/04-correlation-integral
      - file: book/05-twelve-cases
      - file: book/06-rd-mouse
      - file: book/07-candidates
  - caption: Kernelized correlation
    numbered: 1
    chapters:
      - file: book/08-kernelized-correlation
      - file: book/09-simulated-time-courses
      - file: book/10-th17
      - file: book/11-yeast
  - caption: In practice
    numbered: 1
    chapters:
      - file: book/12-p-values
      - file: book/13-which-measure
      - file: book/14-beyond-the-papers
      - file: book/15-hidden-groups
      - file: book/16-counts-and-cells
      - file: book/17-rhythms-and-lags
      - file: book/18-turns-and-modules
      - file: book/19-your-own-data
  - caption: At a glance
    chapters:
      - file: book/reference/guide
      - file: book/scorecard
      - file: book/reference/teaching
  - caption: Reference
    chapters:
      - file: book/reference/api
      - file: book/reference/commands
      - file: book/reference/formats
      - file: book/reference/tests
      - file: book/reference/confounders
      - file: book/reference/time-courses
      - file: book/reference/limits
      - file: book/reference/speed
      - file: book/reference/library
      - file: book/reference/data
      - file: book/reference/notation
      - file: book/reference/glossary
      - file: book/reference/bibliography
