# OpenLineage events that a producer wrote to files. See docs/guides/openlineage.md.
#
#   OPENLINEAGE_EVENTS='s3://bucket/lineage/*.jsonl' lineferry ingest -c recipes/openlineage.yml
#
# With no sink, the server comes from lineferry.yml, DATAHUB_GMS_URL or ~/.datahubenv.
source:
  type: openlineage
  config:
    events_path: ${OPENLINEAGE_EVENTS:-events.jsonl}
    # env: PROD
    # cluster: prod             # of Airflow's DAGs, as in DataHub's plugin
    # platform_instance: seoul  # likewise
    # aws_connection: {aws_region: ap-northeast-2}
