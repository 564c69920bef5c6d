"""Reads the last few results, runs or measurements of each of many things at once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

import msgspec

from lineferry.model import Result, Run
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed
from lineferry.store.results import OF_THE_CHECK, newest_first

T = TypeVar("T")
RangedPoint = tuple[int, float, float | None, float | None]
"""A time, a value, and the lowest and highest value that was usual then."""

_START_OF_THE_FINDING = b',"outcome":'
"""In a result's JSON, only the check, table, time and run come before it."""
_TIME, _AT = itemgetter(0), attrgetter("at")
_decode_result = msgspec.json.Decoder(Result).decode
_decode_results = msgspec.json.Decoder(tuple[Result, ...]).decode
_decode_run = msgspec.json.Decoder(Run).decode


def _from_the_nth_latest(rows: str) -> str:
    """A condition on `at`, whose second parameter says how many later rows there are."""
    return f"at >= coalesce((SELECT at FROM {rows} ORDER BY at DESC LIMIT 1 OFFSET ?2), 0)"


_WANTED = AMONG.replace("?", "?1")
_AMONG_THE_LAST = _from_the_nth_latest(f"results AS own WHERE {OF_THE_CHECK.format('own')}")
# By their ids, the rows are read in the order in which they lie, which is several times quicker.
_RESULTS = f"""
    SELECT check_urn, at, body FROM results WHERE id IN (
        SELECT id FROM checks CROSS JOIN results ON {OF_THE_CHECK.format("results")}
            AND {_AMONG_THE_LAST}
        WHERE checks.urn {_WANTED})"""
_HISTORIES = f"""
    SELECT urn, (SELECT CAST(group_concat(body) AS BLOB) FROM (
        SELECT body FROM results WHERE {OF_THE_CHECK.format("results")} AND {_AMONG_THE_LAST}
        ORDER BY at DESC) AS last)
    FROM checks WHERE urn {_WANTED}"""
_RUNS = f"""
    SELECT body FROM (SELECT DISTINCT of_urn AS job, env AS place FROM runs WHERE of_urn {_WANTED})
        AS wanted
    CROSS JOIN runs ON of_urn = job AND env = place
        AND {_from_the_nth_latest("runs WHERE of_urn = job AND env = place")}"""
_OF_THE_MONITOR = "{0}.check_urn = monitors.check_urn"
_POINTS = f"""
    SELECT monitors.check_urn, at, value, low, high
    FROM monitors CROSS JOIN measurements ON {_OF_THE_MONITOR.format("measurements")}
        AND {_from_the_nth_latest(f"measurements AS own WHERE {_OF_THE_MONITOR.format('own')}")}
    WHERE monitors.check_urn {_WANTED}"""


class RecentFacts:
    """Each list has the oldest first. Rows that share a millisecond can make it exceed `most`."""

    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def results(
        self, checks: Collection[str], most: int, describe: Callable[[Result], T]
    ) -> dict[str, list[tuple[int, T]]]:
        """The time and the description of each.

        Most results differ only in their check, time and run, and those are described only once.
        """
        found, descriptions = defaultdict(list), {}
        for check, at, body in self._rows(_RESULTS, checks, most):
            finding = body.partition(_START_OF_THE_FINDING)[2] or body
            if finding not in descriptions:
                descriptions[finding] = describe(_decode_result(body))
            found[check].append((at, descriptions[finding]))
        for own in found.values():
            own.sort(key=_TIME)
        return found

    def histories(self, checks: Collection[str], most: int) -> dict[str, tuple[Result, ...]]:
        """No more than `most` results of each check. Here the newest come first."""
        found = {}
        for check, bodies in self._rows(_HISTORIES, checks, min(most, 2**31)):
            found[check] = own = _decode_results(b"[%b]" % (bodies or b""))
            if len(set(map(_AT, own))) < len(own):
                found[check] = tuple(sorted(own, key=newest_first)[:most])
        return found

    def runs(self, of: Collection[str], most: int) -> dict[str, list[Run]]:
        """`most` counts for each env."""
        found = defaultdict(list)
        runs = [_decode_run(body) for (body,) in self._rows(_RUNS, of, most)]
        for run in sorted(runs, key=attrgetter("at", "urn")):
            found[run.of].append(run)
        return found

    def points(self, monitors: Collection[str], most: int) -> dict[str, list[RangedPoint]]:
        found = defaultdict(list)
        for row in sorted(self._rows(_POINTS, monitors, most)):
            found[row[0]].append(row[1:])
        return found

    def _rows(self, query: str, urns: Collection[str], most: int) -> Iterable[Any]:
        return self._db.execute(query, (listed(urns), most - 1)) if urns else ()
