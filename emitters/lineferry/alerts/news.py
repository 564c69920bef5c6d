"""Gathers changes by table, with all that a message says of each table."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from urllib.parse import quote

from msgspec.structs import replace

from lineferry._util.text import shortened
from lineferry.alerts.failed_runs import urn_in
from lineferry.alerts.message import STATES, AtRisk, CheckChange, Dependant, TableNews
from lineferry.alerts.routing import Subject
from lineferry.alerts.situation import Situation, is_web
from lineferry.queries import ChangeEntry
from lineferry.queries.health import Streak
from lineferry.queries.nodes import kind_of
from lineferry.queries.reachability import reachable

_LISTED_AT_RISK = 20
_LISTED_CHANGES = 20


class NewsWriter:
    """Serves one review, so what is at risk below a table is worked out once for all channels."""

    def __init__(self, situation: Situation, datahub_ui: str | None) -> None:
        self._situation = situation
        self._ui = (datahub_ui or "").strip().rstrip("/")
        self._at_risk = cache(self._find_at_risk)

    def tables(self, changes: Sequence[CheckChange], *, in_full: bool) -> list[TableNews]:
        """The changes by table, the worst first, but a cause before what follows from it.

        A log has no use for the start, the changes before it and what is at risk, so those need
        `in_full`.
        """
        tables = list(self._by_table(changes, in_full))
        listed = {each.urn for each in tables}

        def place(table: TableNews) -> tuple[bool, bool]:
            follows = table.cause is not None and table.cause.urn in listed
            return all(each.is_recovery for each in table.checks), follows

        return sorted(tables, key=place)

    def _by_table(self, changes: Sequence[CheckChange], in_full: bool) -> Iterator[TableNews]:
        by_table: dict[str, list[tuple[CheckChange, Subject]]] = {}
        for change in sorted(changes, key=lambda e: (STATES.index(e.state), e.name, e.at)):
            if check := self._situation.check(change.urn):
                subject = self._situation.subject(check)
                by_table.setdefault(subject.table.urn, []).append((change, subject))
        for urn, own in by_table.items():
            table = own[0][1].table
            is_trouble = not all(change.is_recovery for change, _ in own)
            endangers = in_full and is_trouble
            tables, dashboards = self._at_risk(urn) if endangers else (AtRisk(), AtRisk())
            failing = [change.urn for change, _ in own if change.state in ("fail", "error")]
            streaks = {key: self._situation.failing_streak(key) for key in failing if in_full}
            starts = {key: streak.since for key, streak in streaks.items()}
            yield TableNews(
                urn=urn,
                name=table.name,
                platform=table.platform,
                url=self._link(urn),
                owners=tuple(dict.fromkeys(name for _, each in own for name in each.owners)),
                checks=tuple(
                    replace(e, urn=urn_in(e.urn), since=starts.get(e.urn)) for e, _ in own
                ),
                tables_at_risk=tables,
                dashboards_at_risk=dashboards,
                cause=self._situation.cause_of(urn) if is_trouble else None,
                changes=self._changes_before(urn, streaks.values()),
            )

    def _changes_before(self, table: str, streaks: Iterable[Streak]) -> tuple[ChangeEntry, ...]:
        shown = self._situation.causes.changes_before(table, streaks)[:_LISTED_CHANGES]
        return tuple(replace(e, diff=e.diff and shortened(e.diff)) for e in shown)

    def _link(self, table: str) -> str | None:
        return f"{self._ui}/dataset/{quote(table, safe='')}/Quality" if is_web(self._ui) else None

    def _find_at_risk(self, table: str) -> tuple[AtRisk, AtRisk]:
        reached = reachable([table], self._downstream)
        del reached[table]
        tables = [urn for urn in reached if kind_of(urn) == "table"]
        dashboards = [urn for urn in reached if kind_of(urn) == "dashboard"]
        return self._listed(tables), self._listed(dashboards)

    def _listed(self, urns: Sequence[str]) -> AtRisk:
        nodes = map(self._situation.node, urns[:_LISTED_AT_RISK])
        nearest = (Dependant(urn=node.urn, name=node.name, owners=node.owners) for node in nodes)
        return AtRisk(count=len(urns), nearest=tuple(nearest))

    @cached_property
    def _downstream(self) -> dict[str, list[str]]:
        return self._situation.graph.whole()
