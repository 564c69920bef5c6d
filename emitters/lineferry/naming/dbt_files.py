"""Recognises the files that dbt writes, wherever they were uploaded to."""

import re

from lineferry.naming.platforms import BUCKET_PLATFORMS

_STORAGE = (*BUCKET_PLATFORMS, "dbfs", "file", "hdfs")
# Other tools have a manifest.json too, so such a name counts only in dbt's folder.
_DBT_FILE = re.compile(
    r"""(?:^|/)(?:
        graph\.gpickle | graph_summary\.json | partial_parse\.msgpack | run_results\.json
      | semantic_manifest\.json | target\.tar\.gz
      | target/(?:manifest|catalog|sources|perf_info|osi_document)\.json
      | target/(?:static_)?index\.html
      | target/(?:compiled|run)/[^/]+/(?:.+\.(?:sql|py)|(?:seeds|data)/.+\.csv)
        # All that Cosmos uploads: from its working folder, to <run id>/<task>/<try>.
      | (?:tmp\w{8} | [a-z_]+__\d{4}-[^/]+/[^/]+/\d+)/target/.+
    )$""",
    re.VERBOSE,
)


def is_dbt_file(platform: str, path: str) -> bool:
    return platform in _STORAGE and _DBT_FILE.search(path) is not None
