title: Deep Reinforcement Learning, Derived and Run
author: the rlbook authors
copyright: "2026"

# The book's address on GitHub, as https://github.com/OWNER/NAME. Left empty, it is taken from
# the git remote. GitHub Actions ignores it, so that a fork publishes with its own address.
repository:
  url: ""
  branch: main

only_build_toc_files: true
# only_build_toc_files misses hidden folders such as .venv.
exclude_patterns: [".*", "**/.ipynb_checkpoints", _build, build]

# tools/sphinx_chapters.py runs the notebooks, because Jupyter Book's cache ignores the library.
execute:
  execute_notebooks: "off"

parse:
  myst_enable_extensions: [dollarmath]

html:
  home_page_in_navbar: false
  extra_footer: >-
    Text under <a href="https://creativecommons.org/licenses/by/4.0/">CC BY 4.0</a>,
    code under the MIT licence.

sphinx:
  extra_extensions: [sphinx-mathjax-offline, sphinx.ext.autodoc, sphinx.ext.napoleon]
  local_extensions:
    tools.sphinx_api: .
    tools.sphinx_chapters: .
    tools.sphinx_exercises: .
    tools.sphinx_handouts: .
    tools.sphinx_launch: .
    tools.sphinx_layout: .
    tools.sphinx_links: .
    tools.sphinx_references: .
    tools.sphinx_search: .
    tools.sphinx_site: .
    tools.sphinx_terms: .
  recursive_update: true
  config:
    # Set this to false for a course's site, and the worked solutions are left out.
    show_solutions: true
    # The API reference. Signatures are shown without their types, which keeps them short.
    add_module_names: false
    autodoc_inherit_docstrings: false
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    autodoc_typehints: none
    napoleon_numpy_docstring: false
    napoleon_use_ivar: true
    toc_object_entries_show_parents: hide
    html_static_path: [book/_static]
    mathjax3_config:
      # One size whatever the reader's font, so that what fits a phone here fits on theirs.
      chtml: {matchFontHeight: false, scale: 1.04}
    myst_heading_anchors: 3
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_theme_options:
      navbar_persistent: []  # or there are two search bars
      use_fullscreen_button: false
      pygments_light_style: a11y-high-contrast-light
      pygments_dark_style: a11y-high-contrast-dark
