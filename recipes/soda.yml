# Reads the files that `soda scan -srf FILE` wrote. docs/reference/sources.md has every option.
source:
  type: soda
  config:
    results_path: ${SODA_RESULTS_PATH:-scans/*.json}
    pipeline: ${SODA_PIPELINE:-orders_daily}
    # Soda's file names each table, but not where it is.
    platform: ${SODA_PLATFORM:-postgres}
    database: ${SODA_DATABASE:-shop}
    schema: ${SODA_SCHEMA:-public}

sink:
  type: datahub-rest
  config:
    server: ${DATAHUB_GMS_URL:-http://localhost:8080}
    token: ${DATAHUB_GMS_TOKEN:-}
