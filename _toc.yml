format: jb-book
root: book/index
parts:
  - caption: Local correlation
    numbered: 1
    chapters:
      - file: book/01-beyond-pearson
      - file: book/02-correlation-integral
      - file: book/03-twelve-cases
      - file: book/04-rd-mouse
      - file: book/05-candidates
  - caption: Kernelized correlation
    numbered: 1
    chapters:
      - file: book/06-kernelized-correlation
      - file: book/07-simulated-time-courses
      - file: book/08-th17
      - file: book/09-yeast
  - caption: In practice
    numbered: 1
    chapters:
      - file: book/10-your-own-data
      - file: book/11-p-values
      - file: book/12-which-measure
      - file: book/13-beyond-the-papers
      - file: book/14-hidden-groups
      - file: book/15-counts-and-cells
      - file: book/16-rhythms-and-lags
      - file: book/17-turns-and-modules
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
