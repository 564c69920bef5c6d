"""Turns the string keys that format 1 kept for each destination into one set of typed records."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import msgspec

from lineferry.store.migration.times import Corrections
from lineferry.store.packing import pack, unpack

Json = dict[str, Any]

# The start of an old key, and the kind of record that takes the rest of it as its own key.
_KINDS = {
    "dbt query ": "dbt trace",
    "dbt script ": "dbt trace",
    "builds in place ": "dbt builds in place",
    "freshness ": "dbt freshness",
    **{
        f"openlineage {name} ": f"openlineage {name}"
        for name in ("table", "flow", "job", "round", "run", "id", "instances", "checks")
    },
}
_LASTING = ("openlineage checks",)


class OldMemory:
    """Where destinations disagree, the later record stands; Soda's scans are put together.

    Which of dbt's results files were read is not kept, so each is read once more.
    """

    def __init__(self, db: sqlite3.Connection, corrected: Corrections) -> None:
        self._db = db
        self._corrected = corrected
        self._stated: dict[str, Json] = {}
        self._envs: dict[str, set[str]] = defaultdict(set)
        self._nameless: dict[str, set[str]] = defaultdict(set)
        self._scans: dict[str, list[Json]] = defaultdict(list)
        self.job_times: dict[str, int] = {}
        """The time of the latest event of each OpenLineage job."""
        self.soda_scopes: dict[str, str] = {}
        """The scope of each check that a remembered scan has."""
        for address, key, recorded_at, value in db.execute(
            """SELECT address, key, recorded_at, value FROM old_memory
               JOIN old_destinations ON id = destination ORDER BY old_memory.rowid"""
        ):
            self._take(address, key, recorded_at, msgspec.json.decode(unpack(value)))

    def dbt_scope(self, origin: str) -> str:
        """A recipe with several projects gets a scope for each at its next run."""
        projects = self._stated.get(origin, {}).get("projects", ())
        return f"{origin} {projects[0]}" if len(projects) == 1 else origin

    def save(self) -> None:
        for key, envs in self._envs.items():
            # With several envs, all but production had the env in their assertions' URNs.
            self._write("dbt first env", key, {"env": min(envs) if len(envs) == 1 else "PROD"})
        for key, origins in self._nameless.items():
            removing = [each for each in origins if self._stated.get(each, {}).get("has_removed")]
            self._write("dbt recipes", key, {"nameless": origins, "removing": removing})
        for scope, histories in self._scans.items():
            self._write("soda scans", scope, self._joined(histories))
        for run, times in self._corrected.by_run.items():
            self._write("corrected times", run, {"times": times})

    def _take(self, address: str, key: str, recorded_at: int | None, value: Any) -> None:
        def rest(start: str) -> str | None:
            return key.removeprefix(start) if key.startswith(start) else None

        if start := next((each for each in _KINDS if key.startswith(each)), None):
            kind = _KINDS[start]
            own_key = key.removeprefix("dbt " if kind == "dbt trace" else start)
            record = self._reshaped(kind, own_key, value)
            self._write(kind, own_key, record, None if kind in _LASTING else recorded_at)
        elif origin := rest("subjects "):
            self._stated[origin] = value
        elif project := rest("dbt envs "):
            self._envs[project].update(value)
        elif project := rest("nameless recipes "):
            self._nameless[project].update(value)
        elif entry := rest("spool "):
            self._write("spool receipt", f"{address} {entry}", value, recorded_at)
        elif key == "taken back":
            self._write("repeated removals", address, {"since": value})
        elif key.startswith("soda ") and isinstance(value, list):
            self._write("soda absences", key, {"subjects": value}, recorded_at)
        elif key.startswith("soda "):
            self._scans[key].append(value)
            for entry in value.get("entries", ()):
                self.soda_scopes |= {c[0]: key for own in entry["files"].values() for c in own}

    def _reshaped(self, kind: str, key: str, value: Any) -> Json:
        clamped = self._corrected.clamped
        reshape: dict[str, Callable[[], Json]] = {
            "dbt trace": lambda: value,
            "dbt builds in place": dict,
            "dbt freshness": lambda: {
                "reported": {k: [*map(clamped, v)] for k, v in value.items()}
            },
        }
        if kind in reshape:
            return reshape[kind]()
        record: Json = self._corrected.within(value)
        if kind == "openlineage job":
            times = (each.get("at", 0) for each in record.get("rounds", {}).values())
            record["at"] = self.job_times[key] = max(times, default=0)
        elif kind == "openlineage checks":
            for check in record.get("checks", {}).values():
                check["first_at"] = check["last"]["at"]
        return record

    def _joined(self, histories: list[Json]) -> Json:
        entries = {each["run"]: each for one in histories for each in one.get("entries", ())}
        uses: dict[str, dict[tuple[str, str, int], list[Any]]] = defaultdict(dict)
        for entry in entries.values():
            at = self._corrected.by_run.get(entry["run"], {}).get(entry["at"])
            if at := at or (
                entry["at"] != self._corrected.clamped(entry["at"]) and self._corrected.now
            ):
                entry["at"] = entry["ended_at"] = at
        for entry in sorted(entries.values(), key=lambda each: each["at"]):
            for path, checks in entry["files"].items():
                for check in checks:
                    place = (entry["name"], path, check.pop())
                    first = uses[check[0]].pop(place, [*place, entry["at"]])[3]
                    uses[check[0]][place] = [*place, first, entry["at"]]
        return {
            "entries": list(entries.values()),
            "uses": {urn: list(own.values()) for urn, own in uses.items()},
            "flagged": sorted({table for one in histories for table in one.get("flagged", ())}),
            "forgotten_until": max(one.get("forgotten_until", 0) for one in histories),
        }

    def _write(self, kind: str, key: str, record: Json, recorded_at: int | None = None) -> None:
        row = (kind, key, recorded_at, pack(msgspec.json.encode(record)))
        self._db.execute("INSERT OR REPLACE INTO memory VALUES (?,?,?,?)", row)
