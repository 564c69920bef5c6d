"""Times, which lineferry holds as DataHub does: whole milliseconds since 1970, in UTC."""

import time
from datetime import datetime, timedelta, timezone

DAY = 86_400_000
TOLERANCE = 5 * 60_000
"""How far another machine's clock may run ahead before its times count as wrong."""

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)


def now() -> int:
    return time.time_ns() // 1_000_000


def to_millis(moment: datetime) -> int:
    """A time without a zone is UTC, as dbt, Soda and OpenLineage all define it."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=timezone.utc)
    return (moment - _EPOCH) // _MILLISECOND


def to_datetime(millis: int) -> datetime:
    return _EPOCH + millis * _MILLISECOND


def to_text(millis: int) -> str:
    return f"{to_datetime(millis):%Y-%m-%d %H:%M:%S} UTC"
