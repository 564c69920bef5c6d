"""`lineferry serve`: OpenLineage's HTTP API in front of the spool. It needs the `serve` extra."""
