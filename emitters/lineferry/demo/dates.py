"""Moves the times in the demo's files to the last day, so that it never looks stale."""

import re
from datetime import datetime, timedelta
from pathlib import Path

from lineferry import clock

# Only at the start of a JSON string: a time within a run's id is a part of its URN.
_TIME = re.compile(r'(?<=")\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d')


def copy_as_recent(source: Path, target: Path) -> None:
    """Copy the files of a folder, dated so that the last time in them is within the past day.

    They move by whole days, so a demo that is sent twice in a row adds no results to DataHub.
    """
    texts = {file.name: file.read_text(encoding="utf-8") for file in source.glob("*.json*")}
    last = max(time for text in texts.values() for time in _TIME.findall(text))
    age = clock.now() - clock.to_millis(datetime.fromisoformat(last))
    shift = timedelta(days=age // clock.DAY)

    def moved(time: re.Match[str]) -> str:
        return (datetime.fromisoformat(time[0]) + shift).isoformat()

    for name, text in texts.items():
        (target / name).write_text(_TIME.sub(moved, text), encoding="utf-8")
