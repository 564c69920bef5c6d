"""The latest statement on each subject, and the scopes that the subjects belong to."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from operator import itemgetter

import msgspec

from lineferry.model import Description, Record
from lineferry.store import counters
from lineferry.store.batches import Batch, KeyFilter
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, AMONG_NUMBERS, listed
from lineferry.store.packing import pack, unpack

_SUBJECT = "name, scope, at, rank, digest, retired_at, by_person, was_retired, is_local, version"
_CHANGES = ", ".join(f"{name} = excluded.{name}" for name in _SUBJECT.split(", ")[1:])
_SAVE_SUBJECT = f"""
    INSERT INTO subjects ({_SUBJECT}, id) VALUES {{rows}} ON CONFLICT (id) DO UPDATE SET {_CHANGES}
"""


class StatementBody(Record, frozen=True):
    """A statement's facts, with all else that turning them into proposals needs."""

    facts: tuple[Description, ...] = ()
    keyless: tuple[str, ...] = ()
    """Datasets that the facts point to and must not create."""
    instances: dict[str, str] = {}
    """The platform instance within each dataset's URN, which its text does not reveal."""


encode_body = msgspec.msgpack.Encoder().encode
_decode_body = msgspec.msgpack.Decoder(StatementBody).decode


@dataclass(slots=True)
class ScopeRow:
    id: int
    name: str
    origin: str
    transformed: bool = False
    inventory_at: int | None = None


@dataclass(slots=True)
class SubjectRow:
    name: str
    scope: int
    at: int
    rank: int = 0
    digest: bytes | None = None
    retired_at: int | None = None
    by_person: bool = False
    was_retired: bool = False
    is_local: bool = False
    """It was last changed without a destination."""
    version: int = 0
    id: int = 0
    """Zero until it is saved."""

    @property
    def is_current(self) -> bool:
        return self.retired_at is None

    def retired(self, at: int | None, *, by_person: bool = False) -> "SubjectRow":
        """A copy that is retired as of `at` or, with None, is current."""
        return replace(self, retired_at=at, by_person=by_person)


class Statements:
    """Whatever writes belongs in a transaction."""

    def __init__(self, db: SqlConnection) -> None:
        self._db = db
        self._bodies = Batch(
            db,
            """INSERT INTO statements VALUES {rows}
               ON CONFLICT (subject) DO UPDATE SET body = excluded.body""",
            itemgetter(0),
        )
        self._rows = Batch(db, _SAVE_SUBJECT, itemgetter(-1))
        self._names = KeyFilter(db, "SELECT name FROM subjects", self._rows)
        self._fetched: dict[str, SubjectRow | None] = {}
        self._last_id: int | None = None

    @contextmanager
    def in_batches(self) -> Iterator[None]:
        """Subjects are saved only within this."""
        try:
            with self._rows.held(), self._bodies.held(), self._names.active():
                yield
        finally:
            self._fetched, self._last_id = {}, None

    def prefetch(self, subjects: Collection[str]) -> list[SubjectRow]:
        """Return the known ones, and keep all the answers for `subject` until the next call."""
        wanted = self._names.possible(subjects)
        rows = self._subjects(f"name {AMONG}", listed(wanted)) if wanted else []
        self._fetched = dict.fromkeys(subjects) | {row.name: row for row in rows}
        return rows

    def version(self) -> int:
        """The number of the last transaction that recorded facts."""
        return counters.read(self._db, "version")

    def next_version(self) -> int:
        version = self.version() + 1
        counters.write(self._db, {"version": version})
        return version

    def scope(self, name: str) -> ScopeRow | None:
        return next(iter(self._scopes("name = ?", name)), None)

    def scope_by_id(self, number: int) -> ScopeRow:
        return self._scopes("id = ?", number)[0]

    def scopes_of(self, origin: str) -> list[ScopeRow]:
        return self._scopes("origin = ?", origin)

    def add_scope(self, name: str, origin: str) -> ScopeRow:
        self._db.execute("INSERT INTO scopes (name, origin) VALUES (?,?)", (name, origin))
        return self._scopes("name = ?", name)[0]

    def mark_transformed(self, scope: ScopeRow, *, transformed: bool) -> None:
        scope.transformed = transformed
        self._db.execute("UPDATE scopes SET transformed = ? WHERE id = ?", (transformed, scope.id))

    def mark_changed(self, scopes: Iterable[int], version: int) -> None:
        query = "UPDATE scopes SET version = ? WHERE id = ?"
        self._db.executemany(query, [(version, scope) for scope in scopes])

    def inventory(self, scope: ScopeRow) -> frozenset[str]:
        query = "SELECT subjects FROM inventories WHERE scope = ?"
        row = self._db.execute(query, [scope.id]).fetchone()
        return msgspec.json.decode(unpack(row[0]), type=frozenset[str]) if row else frozenset()

    def save_inventory(self, scope: ScopeRow, at: int, subjects: Collection[str]) -> None:
        scope.inventory_at = at
        self._db.execute("UPDATE scopes SET inventory_at = ? WHERE id = ?", (at, scope.id))
        self._db.execute(
            """INSERT INTO inventories VALUES (?,?)
               ON CONFLICT (scope) DO UPDATE SET subjects = excluded.subjects""",
            (scope.id, pack(msgspec.json.encode(sorted(subjects)))),
        )

    def subject(self, name: str) -> SubjectRow | None:
        if name in self._fetched:
            return self._fetched[name]
        rows = self._subjects("name = ?", name) if self._names.possible([name]) else []
        return next(iter(rows), None)

    def subject_by_id(self, number: int) -> SubjectRow:
        return self._subjects("id = ?", number)[0]

    def subjects_in(self, scope: int) -> list[SubjectRow]:
        """Current and retired ones, in the order in which they were first stated."""
        return self._subjects("scope = ? ORDER BY id", scope)

    def times_in(self, scope: int) -> dict[str, int]:
        """The time of each current subject's statement, in the same order."""
        self._rows.flush()
        query = "SELECT name, at FROM subjects WHERE scope = ? AND retired_at IS NULL ORDER BY id"
        return dict(self._db.execute(query, [scope]))

    def restate(self, scope: int, subjects: Collection[str], at: int) -> dict[int, int]:
        """Date the scope's current statements on these `at`. Returns their former times, by id."""
        self._rows.flush()
        self._fetched = {}
        query = "SELECT id, at, name FROM subjects WHERE scope = ? AND retired_at IS NULL"
        rows, wanted = self._db.execute(query, [scope]), set(subjects)
        times = {number: former for number, former, name in rows if name in wanted}
        query = f"UPDATE subjects SET at = ? WHERE at < ? AND id {AMONG_NUMBERS}"
        self._db.execute(query, (at, at, listed(times)))
        return times

    def local_since(self, scope: int, version: int) -> list[SubjectRow]:
        return self._subjects(
            "scope = ? AND version > ? AND is_local = 1 ORDER BY id", scope, version
        )

    def retired_after(self, version: int) -> list[SubjectRow]:
        return self._subjects("retired_at IS NOT NULL AND version > ?", version)

    def save(self, row: SubjectRow, body: bytes | None = None) -> None:
        """Write the subject and, if it is given, its encoded `StatementBody`."""
        row.id = row.id or self._next_id()
        self._fetched[row.name] = row
        self._names.add(row.name)
        values = (
            *(row.name, row.scope, row.at, row.rank, row.digest),
            *(row.retired_at, row.by_person, row.was_retired, row.is_local, row.version, row.id),
        )
        self._rows.add([values])
        if body is not None:
            self._bodies.add([(row.id, pack(body))])

    def body(self, subject: SubjectRow) -> StatementBody:
        self._bodies.flush()
        query = "SELECT body FROM statements WHERE subject = ?"
        return _decode_body(unpack(self._db.execute(query, [subject.id]).fetchone()[0]))

    def _next_id(self) -> int:
        if self._last_id is None:
            self._last_id = self._db.execute("SELECT max(id) FROM subjects").fetchone()[0] or 0
        self._last_id += 1
        return self._last_id

    def _subjects(self, condition: str, *values: object) -> list[SubjectRow]:
        self._rows.flush()
        rows = self._db.execute(f"SELECT {_SUBJECT}, id FROM subjects WHERE {condition}", values)
        return [SubjectRow(*row) for row in rows]

    def _scopes(self, condition: str, value: object) -> list[ScopeRow]:
        rows = self._db.execute(
            f"""SELECT id, name, origin, transformed, inventory_at FROM scopes
                WHERE {condition} ORDER BY id""",
            [value],
        )
        return [ScopeRow(*row) for row in rows]
