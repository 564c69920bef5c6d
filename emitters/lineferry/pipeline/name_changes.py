"""Says when a submission gives a table a corrected name, or one that is close to a known name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from lineferry.config.settings import settings_path
from lineferry.model import MemoryRecord, Statement, tables_in
from lineferry.naming import urns
from lineferry.naming.lookalikes import ending, lookalikes_of
from lineferry.sources import Context, Reading, ScopedFact
from lineferry.store import Store
from lineferry.summary import Notice

_ON_DBT = f"urn:li:dataset:({urns.platform('dbt')},"
# Each search reads every name, so for more tables than this it is quicker to fetch them all.
_SEARCHED_SINGLY = 3
_CORRECTED = (
    "now named as the warehouse's own connector names it, with its edges and checks; "
    "to keep the old name, set `platforms: {{{platform}: {{legacy_names: true}}}}` in {settings}"
)
_LOOKALIKE = (
    "a new table differs from a known one only by letter case or a leading part; "
    "if they are one table, `lineferry doctor` prints the setting that joins them"
)


class AnnouncedCorrections(MemoryRecord):
    """The old URNs, on one platform, of which a summary has told."""

    stored_as = "corrected names"

    urns: set[str] = set()


class NameChanges:
    """Watches the facts of one submission on their way into the store."""

    def __init__(self, store: Store, context: Context, *, is_dbt: bool) -> None:
        """DataHub's own dbt source gives the old names too, so a store need not know those."""
        self._store = store
        self._memory = store.memory()
        self._namer = context.namer
        self._is_dbt = is_dbt
        self._was_empty = store.entities.is_empty()
        self._is_stored = store.entities.finder()
        self._was_known: dict[str, bool] = {}
        self._mentioned: set[str] = set()
        self._corrections_seen = 0

    def watching(self, reading: Reading) -> Reading:
        return replace(reading, facts=self._watch(reading.facts))

    def _watch(self, facts: Iterable[ScopedFact]) -> Iterator[ScopedFact]:
        corrections = self._namer.corrections
        for scope, fact in facts:
            if isinstance(fact, Statement):
                if len(corrections) > self._corrections_seen:
                    self._look_up(islice(corrections, self._corrections_seen, None))
                    self._corrections_seen = len(corrections)
                tables = {urn for each in fact.facts for urn in tables_in(each)} - self._mentioned
                self._mentioned |= tables
                self._look_up(tables)
            yield scope, fact

    def conclude(self) -> list[Notice]:
        """Drop the old names that nothing uses any more, and return what is news."""
        corrections = self._namer.corrections
        moved = {old: new for old, new in corrections.items() if self._was_known.get(old)}
        if moved:
            self._store.index.remove_renamed(lambda urn: moved.get(urn, urn))
        announced = list(self._announce(corrections if self._is_dbt else moved))
        self._memory.save()
        return [*announced, *self._lookalikes()]

    def _look_up(self, tables: Iterable[str]) -> None:
        for urn in tables:
            if urn not in self._was_known and not urn.startswith(_ON_DBT):
                self._was_known[urn] = not self._was_empty and bool(self._is_stored(urn))

    def _announce(self, corrections: dict[str, str]) -> Iterator[Notice]:
        by_platform = defaultdict(set)
        for old, new in corrections.items():
            if new in self._mentioned:
                by_platform[urns.dataset_parts(old).platform].add(old)
        for platform, olds in by_platform.items():
            told = self._memory.recall(AnnouncedCorrections, platform) or AnnouncedCorrections()
            if news := olds - told.urns:
                self._memory.remember(platform, AnnouncedCorrections(told.urns | news))
            reason = _CORRECTED.format(platform=platform, settings=settings_path())
            for old in sorted(news):
                yield Notice("warning", f"{_short(corrections[old])} (was {_short(old)})", reason)

    def _lookalikes(self) -> Iterator[Notice]:
        entities = self._store.entities
        new = {urn for urn in self._mentioned if self._was_known.get(urn) is False}
        known: Iterable[str] = new
        if not self._was_empty and len(new) > _SEARCHED_SINGLY:
            known = set(entities.nodes())
        elif not self._was_empty:
            search = entities.datasets_that_may_end_with
            known = [each for urn in new for each in search(ending(urn))]
        for urn, other in lookalikes_of(new, known):
            is_corrected = self._namer.corrections.get(other) == urn
            if not is_corrected and self._namer.aliased(other) == other:
                yield Notice("warning", f"{_short(urn)} (beside {_short(other)})", _LOOKALIKE)


def _short(urn: str) -> str:
    return f"{urns.dataset_parts(urn).platform}:{urns.readable_name(urn)}"
