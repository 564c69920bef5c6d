# Reads the results that checkpoints saved. docs/reference/sources.md has every option.
source:
  type: great-expectations
  config:
    results_path: ${GX_RESULTS_PATH:-gx/uncommitted/validations/**/*.json}
    pipeline: ${GX_PIPELINE:-nightly}
    # A result names its table, but not where that is.
    platform: ${GX_PLATFORM:-postgres}
    database: ${GX_DATABASE:-shop}
    schema: ${GX_SCHEMA:-public}

sink:
  type: datahub-rest
  config:
    server: ${DATAHUB_GMS_URL:-http://localhost:8080}
    token: ${DATAHUB_GMS_TOKEN:-}
