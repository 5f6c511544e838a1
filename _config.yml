title: Nonlinear correlation in gene expression
author: the nlc authors
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, lab, "**.ipynb_checkpoints"]
bibtex_bibfiles: [book/references.bib]

# Put the repository's address here, and each chapter gets a Binder button and a source link.
repository:
  url: ""
  branch: main

launch_buttons:
  notebook_interface: jupyterlab

execute:
  execute_notebooks: "off"

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx.ext.viewcode
    - sphinx_exercise
    - sphinx-mathjax-offline
    - nlcbook.site
  recursive_update: true
  config:
    autodoc_typehints: none
    bibtex_reference_style: author_year
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_theme_options:
      navbar_persistent: []
      home_page_in_toc: true
    myst_heading_anchors: 3
    napoleon_attr_annotations: false
    napoleon_use_ivar: true
    napoleon_use_param: false
    napoleon_use_rtype: false
    nitpick_ignore_regex: [["py:class", ".*"]]
    nb_ipywidgets_js: {}
    nb_merge_streams: true
