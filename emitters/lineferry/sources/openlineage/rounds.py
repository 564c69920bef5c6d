"""Which of a job's runs decide its edges. The order in which their events come changes nothing."""

from collections.abc import Mapping

from msgspec import field

from lineferry import clock
from lineferry.model import MemoryRecord
from lineferry.sources.openlineage.lasting_edges import after_renames_and_drops
from lineferry.sources.openlineage.records import EventFacts, JobEdges, RunIdentity

RECENT_ROUNDS = 20
# A job whose runs always overlap must still let go of old edges.
_MOST_ROUNDS = 500
# A late event can show that a success was a skip, and then the success before it counts again.
_KEPT_SUCCESSES = 2


class NamedEdges(MemoryRecord, kw_only=True):
    """The edges of a run or a round, with the env and the rules under which they were named."""

    lasting = False

    env: str = ""
    """Empty in what format 1 recorded, which counts for every env."""
    edges: JobEdges = field(default_factory=JobEdges)
    naming: str = ""
    """The digest of the rules that named the edges, if all came from files that can be reread."""

    def reset_if_renamed(self, naming: str) -> bool:
        """Forget the edges if the files are being read again under other rules, and say so."""
        renamed = bool(naming and self.naming and naming != self.naming)
        if renamed:
            self.edges = JobEdges()
        self.naming = naming if self.naming else ""
        return renamed


class Round(NamedEdges):
    """All tries and mapped instances of a job within one DAG run, or one run of another job."""

    stored_as = "openlineage round"

    at: int = 0
    latest: dict[int, tuple[int, str, bool]] = {}
    """For each map index, the number and the URN of its last try, and whether that succeeded."""
    provisional: bool = False
    """It stands in for a run whose START event has not come."""
    last_try: tuple[int, int] | None = None
    """The number of its last try, and when that was first heard of."""
    ended: bool = False

    def add(self, seen: EventFacts, place: RunIdentity, *, succeeded: bool) -> None:
        self.at = max(self.at, seen.at)
        self.edges.add(seen.edges)
        attempt = (place.attempt or 0, place.run)
        known = self.latest.get(place.map_index)
        if known is None or attempt >= known[:2]:
            self.latest[place.map_index] = (*attempt, succeeded)
        this_try = (attempt[0], seen.at)
        self.last_try = min(this_try, self.last_try or this_try, key=lambda t: (-t[0], t[1]))
        self.ended |= seen.outcome is not None or not place.run

    @property
    def succeeded(self) -> bool:
        return all(succeeded for _, _, succeeded in self.latest.values())

    @property
    def began_at(self) -> int:
        """Of the last try, since a task that is cleared next month has not run for a month."""
        return self.last_try[1] if self.last_try else self.at

    @property
    def replaces(self) -> bool:
        """Whether it succeeded at the job's work. One that only renames or drops did not do it."""
        return self.succeeded and not self.edges.only_renames_or_drops()

    def may_run_at(self, time: int) -> bool:
        """Whether it may still run at that time. One with no end is taken to last a day."""
        is_open = self.last_try is not None and not self.ended
        return time < self.at + (clock.DAY if is_open else 0)


def current_edges(rounds: Mapping[str, Round]) -> JobEdges:
    """Those of the last success, of all that overlap it, and of what came after."""
    edges = JobEdges()
    deciding, earlier = _split(_newest_first(rounds))
    for _, each in deciding:
        edges.add(each.edges if each.succeeded else each.edges.without_changes())
    # Where one run builds a table and the next renames it, the name holds between the two.
    for _, each in earlier:
        if each.replaces:
            break
        if each.succeeded:
            edges.renames |= {pair for pair in each.edges.renames if pair[0] in edges.outputs}
    return after_renames_and_drops(edges)


def still_needed(rounds: Mapping[str, Round]) -> set[str]:
    """The keys of the rounds that may yet decide the job's edges."""
    if len(rounds) <= RECENT_ROUNDS:
        return set(rounds)
    newest = _newest_first(rounds)
    successes = [key for key, each in newest if each.replaces and not each.provisional]
    kept = {key for key, _ in (*newest[:RECENT_ROUNDS], *_split(newest)[0])}
    # A run that has not ended will overlap all that come until it does.
    now = newest[0][1].at
    since = min((each.began_at for _, each in newest if each.may_run_at(now)), default=now)
    kept.update(key for key, each in newest[:_MOST_ROUNDS] if each.at > since)
    return kept.union(successes[:_KEPT_SUCCESSES])


_Rounds = list[tuple[str, Round]]


def _newest_first(rounds: Mapping[str, Round]) -> _Rounds:
    return sorted(rounds.items(), key=lambda item: (item[1].at, item[0]), reverse=True)


def _split(newest: _Rounds) -> tuple[_Rounds, _Rounds]:
    """The rounds that decide the edges, and those from before the last success."""
    deciding: _Rounds = []
    earlier: _Rounds = []
    renamed: set[str] = set()
    since: int | None = None
    for position, (key, each) in enumerate(newest):
        if since is None:
            # Of two renames to one name, the later is how the table is made now.
            targets = {new for _, new in each.edges.renames}
            is_outdated = bool(targets) and targets <= renamed
            decides = each.replaces or (position < RECENT_ROUNDS and not is_outdated)
            renamed |= targets if each.succeeded else set()
        else:
            decides = each.may_run_at(since) and len(deciding) < _MOST_ROUNDS
        if decides:
            deciding.append((key, each))
            if each.replaces:
                since = min(each.began_at, since or each.began_at)
        elif since is not None:
            earlier.append((key, each))
    return deciding, earlier
