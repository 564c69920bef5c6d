"""Format 1 took times from the future as they came. Those that still lie ahead are corrected."""

import sqlite3
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import msgspec

from lineferry import clock

_TIMES = ("at", "started_at", "ended_at", "confirmed_at", "columns_at", "missed_at")


@dataclass
class Corrections:
    now: int
    by_run: dict[str, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))
    by_check: dict[str, dict[int, int]] = field(default_factory=lambda: defaultdict(dict))

    def clamped(self, at: int) -> int:
        return self.now if at > self.now + clock.TOLERANCE else at

    def within(self, value: Any, key: str = "") -> Any:
        """Decoded JSON, with its times clamped."""
        if isinstance(value, dict):
            return {k: self.within(v, "at" if key == "endings" else k) for k, v in value.items()}
        if isinstance(value, list):
            return [self.within(each) for each in value]
        return self.clamped(value) if key in _TIMES and isinstance(value, int) else value


def correct_future_results(db: sqlite3.Connection) -> Corrections:
    """Date each at its recording, and withdraw the proposal that had the wrong time."""
    corrected = Corrections(clock.now())
    rows = db.execute(
        """SELECT id, check_urn, at, run, recorded_at, body FROM old_results
           WHERE at > ? AND at > recorded_at + ? ORDER BY at DESC""",
        (corrected.now, clock.TOLERANCE),
    ).fetchall()
    # What was recorded together keeps its order.
    given: dict[int, dict[int, int]] = defaultdict(dict)
    for number, check, at, run, recorded_at, body in rows:
        new = given[recorded_at].setdefault(at, recorded_at - len(given[recorded_at]))
        corrected.by_run[run][at] = corrected.by_check[check][at] = new
        moved = msgspec.json.encode(msgspec.json.decode(body) | {"at": new})
        db.execute(
            "UPDATE OR IGNORE old_results SET at = ?, body = ? WHERE id = ?", (new, moved, number)
        )
        db.execute(
            """DELETE FROM proposals WHERE destination IN (SELECT id FROM destinations)
               AND urn = ? AND aspect = 'assertionRunEvent' AND key = ?""",
            (check, f"{at:015d} {run}"),
        )
    if rows:
        db.execute("DELETE FROM outbox WHERE proposal NOT IN (SELECT id FROM proposals)")
    return corrected
