# What the tasks of a Cosmos DAG have uploaded, from containers or by Cosmos's upload callbacks.
#   DBT_ARTIFACTS=s3://artifacts/dbt/shop lineferry ingest -c recipes/cosmos.yml
source:
  type: dbt
  config:
    # Each manifest lists the whole project, so only the one that was uploaded last is read.
    manifest_path: newest:${DBT_ARTIFACTS}/**/manifest.json
    # Each task's results, at any depth. A file is read once, and brings its compiled SQL.
    run_results_paths:
      - ${DBT_ARTIFACTS}/**/run_results.json
    stateful_ingestion:
      remove_stale_metadata: true
