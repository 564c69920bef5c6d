"""Suggests `lineferry retire` for what has long been silent, and may be gone at its source."""

import shlex

from lineferry import clock
from lineferry.queries.wording import duration

LONG_SILENCE = 7 * clock.DAY


def retirement_advice(urn: str, silent_for: int) -> str:
    command = f"lineferry retire {shlex.quote(urn)}"
    return f"silent for {duration(silent_for)}; if it was renamed or deleted, run: {command}"
