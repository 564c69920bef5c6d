"""One DataHub incident for each unbroken streak in which a model or task fails.

It is on all the tables of one env that the task writes.
"""

from collections import defaultdict

from lineferry._util.text import one_line
from lineferry.alerts.failed_runs import table_in, urn_in
from lineferry.alerts.incident_writer import HIGH, IncidentWriter
from lineferry.alerts.situation import Situation
from lineferry.model import RunOutcome
from lineferry.queries.graph import is_table
from lineferry.store import Store
from lineferry.store.results import env_of

_RECOVERED = "A later run succeeded."
_RECENT_RUNS = 50


class RunIncidents:
    def __init__(
        self, store: Store, server: str, situation: Situation, writer: IncidentWriter
    ) -> None:
        self._store = store
        self._situation = situation
        self._runs = situation.run_checks
        self._writer = writer
        self._queue = store.channels.open(f"incidents of runs {server}", "incidents of runs", 0)

    def follow(self) -> None:
        streaks = defaultdict(list)
        for key in sorted(self._runs.standing):
            streaks[f"{env_of(table_in(key))} {urn_in(key)}"].append(key)
        for streak, (_, since) in self._queue.told().items():
            if ending := self._ending(streak, since, streaks.get(streak, [])):
                self._writer.resolve(streak, since, *ending)
                self._queue.forget(streak)
        for streak in sorted(streaks.keys() - self._queue.told().keys()):
            self._open(streak, streaks[streak])

    def _ending(self, streak: str, since: int, keys: list[str]) -> tuple[int, str] | None:
        """When and why the streak ended, if it has. It may be failing anew by now."""
        if keys:
            well_at = self._situation.failing_streak(keys[0]).well_at
            return (well_at, _RECOVERED) if well_at and well_at > since else None
        for run in self._store.runs.recent(streak.partition(" ")[2], _RECENT_RUNS):
            if run.outcome is RunOutcome.SUCCESS and run.at >= since:
                return run.at, _RECOVERED
        return self._situation.now, "The failed run no longer counts for these tables."

    def _open(self, streak: str, keys: list[str]) -> None:
        key = max(keys, key=lambda each: self._runs.standing[each].at)
        run = self._runs.standing[key]
        described_by = "datasetProperties" if is_table(run.of) else "dataJobInfo"
        if self._runs.is_quiet(run) or not self._writer.has(run.of, described_by):
            return
        title = f"{one_line(self._runs.check(key).name, 200)} failed"
        fields = {
            "type": "OPERATIONAL",
            "title": title,
            "entities": list(map(table_in, keys)),
            "priority": HIGH,
        }
        said = " ".join(filter(None, [f"{title}.", one_line(run.error or "", 600), run.url]))
        since = self._situation.failing_streak(key).since
        self._queue.tell(streak, "error", self._writer.open(streak, since, run.at, said, fields))
