# A Cosmos DAG whose tasks run dbt in containers, and upload what it writes. See docs/cosmos.md.
#   DBT_ARTIFACTS=s3://artifacts/dbt/shop lineferry ingest -c recipes/cosmos.yml
source:
  type: dbt
  config:
    # One manifest of the whole project, such as that of the build that made the image.
    manifest_path: ${DBT_ARTIFACTS}/manifest.json
    # Each task's results, at any depth. A file is read once, and brings its compiled SQL.
    run_results_paths:
      - ${DBT_ARTIFACTS}/**/run_results.json
    stateful_ingestion:
      remove_stale_metadata: true
