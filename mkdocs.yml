site_name: lineferry
site_description: Lineage and check results from Airflow, dbt and Soda, delivered to DataHub.
strict: true
exclude_docs: |
  *.py
  __pycache__/
hooks: [docs/linked_files.py]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The theme's fonts would come from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
      toggle: {icon: material/weather-night, name: Dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal
      toggle: {icon: material/weather-sunny, name: Light theme}

extra_css: [site.css]
plugins: [search]

# Only what a repository's page renders too.
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: {permalink: true}

nav:
  - Start:
      - Overview: README.md
      - install.md
      - tutorial.md
      - concepts.md
  - Send metadata:
      - guides/datahub.md
      - guides/dbt.md
      - guides/dbt-cloud.md
      - guides/airflow.md
      - guides/cosmos.md
      - guides/soda.md
      - guides/great-expectations.md
      - guides/python-checks.md
      - guides/openlineage.md
      - guides/switching.md
  - Use it:
      - guides/status.md
      - guides/lineage.md
      - guides/why.md
      - guides/impact.md
      - guides/alerts.md
      - guides/monitors.md
      - guides/page.md
      - guides/assistant.md
  - Run it:
      - guides/deployment.md
      - guides/postgres.md
      - guides/server.md
      - guides/naming.md
      - guides/ignore.md
      - guides/retire.md
      - troubleshooting.md
      - upgrading.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - reference/recipes.md
      - reference/sources.md
      - reference/http.md
      - reference/python.md
      - reference/json.md
      - reference/airflow.md
      - reference/dbt.md
      - reference/soda.md
      - reference/openlineage.md
      - reference/sql.md
      - reference/delivery.md
      - reference/limits.md
  - Project:
      - benchmarks.md
      - testing.md
      - architecture.md
