"""Soda scans and OpenLineage events of any size."""

import json
import re
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from itertools import count

from measuring import ROOT

SODA_OPTIONS = {"pipeline": "b", "platform": "postgres", "database": "shop", "schema": "public"}

_SAMPLE = ROOT / "tests/data/openlineage/airflow3.jsonl"
_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_EVENT_DAY = re.compile(rb'(?<="eventTime": ")[\d-]{10}')
_DAGS = 50
_NOON = datetime(2026, 1, 15, 12, tzinfo=timezone.utc)


def scan(checks: int, *, hour: int = 0) -> str:
    """A results file with ten passing checks on each table."""
    listed = [
        {
            "name": f"missing_count(c{n}) = 0",
            "definition": f"checks for table_{n // 10}:\n  missing_count(c{n}) = 0",
            "location": {"filePath": "checks.yml", "line": n + 2, "col": 5},
            "dataSource": "shop",
            "table": f"table_{n // 10}",
            "column": f"c{n}",
            "outcome": "pass",
            "diagnostics": {"value": 0, "fail": {"greaterThan": 0.0, "lessThan": 0.0}},
        }
        for n in range(checks)
    ]
    moment = (_NOON + timedelta(hours=hour)).isoformat()
    times = dict.fromkeys(["scanStartTimestamp", "scanEndTimestamp"], moment)
    return json.dumps({"defaultDataSource": "shop", "hasErrors": False, "checks": listed, **times})


def daily_scan(day: int, row_counts: list[int], *, other_checks: int = 0) -> str:
    """A results file of a day since 1970, with a row count and some more checks on each table."""
    lines = ["row_count > 0", *(f"missing_count(c{n}) = 0" for n in range(other_checks))]
    listed = [
        {
            "name": line,
            "definition": f"checks for table_{table}:\n  {line}",
            "location": {"filePath": "checks.yml", "line": table * len(lines) + place + 2},
            "dataSource": "shop",
            "outcome": "pass" if rows or place else "fail",
            "diagnostics": {"value": 0 if place else rows},
        }
        for table, rows in enumerate(row_counts)
        for place, line in enumerate(lines)
    ]
    moment = datetime.fromtimestamp(day * 86_400 + 6 * 3600, timezone.utc).isoformat()
    times = dict.fromkeys(["scanStartTimestamp", "scanEndTimestamp"], moment)
    return json.dumps({"defaultDataSource": "shop", "hasErrors": False, "checks": listed, **times})


def events() -> Iterator[bytes]:
    """Those of a real Airflow DAG run, repeated as daily runs of 50 such DAGs."""
    sample = _SAMPLE.read_bytes()
    for number in count():
        text = sample.replace(b"shop", b"shop%d" % (number % _DAGS))
        text = text.replace(b"manual__", b"manual_%d_" % number)
        day = _NOON + timedelta(days=number // _DAGS)
        text = _EVENT_DAY.sub(f"{day:%F}".encode(), text)
        for run_id in set(_UUID.findall(text)):
            text = text.replace(run_id, str(uuid.uuid4()).encode())
        yield from text.splitlines()
