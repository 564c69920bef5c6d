# Reads each run of a dbt Cloud job once. docs/reference/sources.md has every option.
source:
  type: dbt-cloud
  config:
    access_url: ${DBT_CLOUD_ACCESS_URL:-https://cloud.getdbt.com}
    token: ${DBT_CLOUD_TOKEN}
    # The three numbers in the address of the job's page.
    account_id: ${DBT_CLOUD_ACCOUNT_ID}
    project_id: ${DBT_CLOUD_PROJECT_ID}
    job_id: ${DBT_CLOUD_JOB_ID}
    stateful_ingestion: {remove_stale_metadata: true}

sink:
  type: datahub-rest
  config:
    server: ${DATAHUB_GMS_URL:-http://localhost:8080}
    token: ${DATAHUB_GMS_TOKEN:-}
