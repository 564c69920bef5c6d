"""Merges what events say of the tables themselves: their columns, labels and sizes."""

from collections.abc import Iterator

import msgspec

from lineferry import clock
from lineferry.model import Profile, Retirement, Statement, Table, TableRetired
from lineferry.naming import urns
from lineferry.sources import Context, ScopedFact, within
from lineferry.sources.memory import RecordCache
from lineferry.sources.openlineage.details import add_details, labels, tagged, text
from lineferry.sources.openlineage.records import EventFacts, TableNote


def table_subject(urn: str) -> str:
    """The subject and the scope of what events say of a table, since many jobs may speak of it."""
    return f"openlineage {urn}"


class TableMerger:
    """Serves one merge: `add` each event, and then draw the `facts`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._notes = RecordCache(context.memory, TableNote)
        self._profiles: list[Profile] = []

    def add(self, seen: EventFacts) -> None:
        for urn, news in seen.tables.items():
            note = self._notes.edit(urn, TableNote)
            note.at = max(note.at, seen.at)
            if news.columns and _schema_rank(news) > _schema_rank(note):
                note.columns, note.columns_at = news.columns, news.columns_at
            add_details(note.details, news.details)
        for urn, (rows, size) in seen.sizes.items():
            self._profiles.append(Profile(urn, seen.at, rows, size_in_bytes=size))

    def facts(self) -> Iterator[ScopedFact]:
        yield from self._renamed_assets()
        for urn, note in self._notes.edited.items():
            yield table_subject(urn), Statement(table_subject(urn), (_table(urn, note),), note.at)
        yield from ((table_subject(profile.urn), profile) for profile in self._profiles)
        self._notes.save()

    def _renamed_assets(self) -> Iterator[ScopedFact]:
        """Retire the datasets that the first release made of Cosmos's DuckDB Assets."""
        for urn in self._context.namer.corrections:
            subject, is_asset = table_subject(urn), urns.dataset_parts(urn).platform == "airflow"
            if is_asset and self._context.recorded.scope_of(subject):
                yield from within(subject, (Retirement(subject), TableRetired(urn, clock.now())))


def _table(urn: str, note: TableNote) -> Table:
    columns = tagged(note.columns, note.details)
    return Table(
        urn,
        columns[: len(note.columns)],
        labels(note.details),
        description=text(note.details, "description"),
        tagged_columns=tuple(each for each in columns if each.labels.tags),
    )


def _schema_rank(note: TableNote) -> tuple[int, int, bytes]:
    return note.columns_at, len(note.columns), msgspec.json.encode(note.columns)
