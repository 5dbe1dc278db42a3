site_name: phreg
theme: readthedocs
use_directory_urls: false
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            filters: ["!^_", "!^of$", "!^from_bars$", "!^panels?$", "!^states_at$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - inputs.md
  - outcomes.md
  - verdicts.md
  - Where, and by how much: sizes.md
  - Groups and screens: groups.md
  - densities.md
  - r.md
  - Vignettes:
      - vignettes/first_analysis.md
      - vignettes/observational_study.md
      - vignettes/u_shaped_risk.md
      - vignettes/a_survey.md
      - vignettes/dose_response.md
      - vignettes/time_series.md
      - vignettes/comparing_groups.md
      - vignettes/screening.md
      - vignettes/counting_modes.md
      - vignettes/choosing_a_bandwidth.md
      - vignettes/paper_examples.md
  - methods.md
  - papers.md
  - saved.md
  - measurements.md
  - api.md
  - code.md
