site_name: svmref
site_description: Support vector machines, derived, tested and certified
strict: true

nav:
  - Home: index.md
  - Book:
      - I. From the margin to SMO:
          - book/margin.md
          - book/duality.md
          - book/kkt.md
          - book/soft-margin.md
          - book/kernels.md
          - book/smo.md
      - II. More about kernels and machines:
          - book/valid-kernels.md
          - book/rbf.md
          - book/convexity.md
          - book/regression.md
          - book/other-machines.md
      - III. Learning:
          - book/generalisation.md
          - book/losses.md
          - book/multiclass.md
      - IV. Practice:
          - book/scaling-up.md
          - book/floating-point.md
          - book/experiments.md
      - Appendices:
          - book/playground.md
          - book/mistakes.md
          - book/notation.md
          - book/glossary.md
  - Claims: claims.md
  - Guides:
      - guides/solve.md
      - guides/validate.md
      - guides/gradient-descent.md
      - guides/loss.md
      - guides/ports.md
      - guides/other-languages.md
      - guides/libraries.md
      - guides/kernels.md
      - guides/audit-models.md
      - guides/pytest.md
      - guides/scikit-learn.md
  - Reference:
      - reference/api.md
      - reference/cli.md
      - reference/formats.md
      - reference/verdicts.md
      - reference/causes.md
      - reference/campaigns.md
      - reference/limits.md
      - reference/benchmarks.md
  - Contributing: contributing.md

exclude_docs: |
  /literate/
  /figures/
  /overrides/
  /assets/playground/figure.html
  __pycache__/

watch: [svmref, tests/claims]

validation:
  omitted_files: warn
  absolute_links: relative_to_docs
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  custom_dir: docs/overrides
  font: false # No page asks another host for anything.
  icon:
    logo: material/vector-line
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - search.highlight
    - toc.integrate
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: { icon: material/weather-night, name: Switch to dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: material/weather-sunny, name: Switch to light }

extra:
  generator: false
extra_css:
  - assets/theme.css
  - assets/book.css
  - assets/maths.css
  - assets/map.css
  - assets/playground/style.css
extra_javascript:
  - { path: assets/page.js, type: module }

markdown_extensions:
  - admonition
  - attr_list
  - def_list
  - footnotes
  - md_in_html
  - tables
  - toc: { permalink: true, toc_depth: 3 }
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.snippets: { check_paths: true }
  - pymdownx.superfences
  - pymdownx.tabbed: { alternate_style: true }
  - docs.literate

plugins:
  - search:
      separator: '[\s\-,:;!?=\[\]()"“”/·、，（）]+|\.(?!\d)|&[lg]t;'
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: { returns_multiple_items: false, returns_named_value: false }
            docstring_section_style: list
            extensions:
              - docs.literate.api:
                  constructed: [Problem, Multiclass, Kernel, Candidate, Command, SavedModel, BaseEstimator]
            filters: ["!^_"]
            heading_level: 3
            line_length: 400 # The page wraps long signatures, so no formatter is needed.
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false
