"""What one source has told one destination: its statements, and the proposals they caused."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import msgspec

from lineferry import clock
from lineferry.datahub.aspects import Aspect, Mode, patches, to_ascii_json
from lineferry.datahub.aspects.labels import SHARED_MODES
from lineferry.store.batches import Batch
from lineferry.store.database import Store
from lineferry.store.packing import pack, unpack
from lineferry.summary import Summary

_SHARED = (Mode.PATCH, Mode.MERGE)
_NO_OPERATIONS = b"[]"

# Setting `mode` fires the trigger that queues a proposal.
_PROPOSE = """
    INSERT INTO proposals (destination, urn, aspect, key, mode, feed, subject, recorded_at, value)
    VALUES {rows}
    ON CONFLICT (destination, urn, aspect, key) DO UPDATE
    SET mode = excluded.mode, feed = excluded.feed, value = excluded.value
"""
_IF_CHANGED = "WHERE value != excluded.value OR mode != excluded.mode"


class Standing(NamedTuple):
    """Where a subject stands with the destination."""

    subject: int
    is_new: bool = False
    feed: int | None = None
    digest: bytes | None = None
    at: int | None = None
    retired: bool = False


class _Claim(NamedTuple):
    """The items that one statement has put into one shared aspect."""

    id: int
    value: bytes

    def paths(self) -> set[str]:
        return patches.paths_in(unpack(self.value))


def last_run_with(store: Store, address: str, fingerprint: str) -> tuple[str, Summary] | None:
    """The origin and summary of a source whose last run had these very inputs."""
    row = store.db.execute(
        "SELECT origin, summary FROM feeds WHERE destination = ? AND fingerprint = ?",
        (store.destination(address), fingerprint),
    ).fetchone()
    return (row[0], msgspec.json.decode(row[1], type=Summary)) if row else None


class Feed:
    """All of its methods belong in one transaction."""

    def __init__(self, store: Store, address: str, origin: str, *, resend: bool) -> None:
        """With `resend`, a proposal is queued even if it has not changed."""
        self._db = db = store.db
        self._now = clock.now()
        self._proposals = Batch(db, _PROPOSE if resend else _PROPOSE + _IF_CHANGED)
        db.execute("INSERT OR IGNORE INTO destinations (address) VALUES (?)", [address])
        self.destination = store.destination(address) or 0
        self.id = self.id_of(origin)

    def id_of(self, origin: str) -> int:
        key = (self.destination, origin)
        self._db.execute(
            "INSERT OR IGNORE INTO feeds (destination, origin, refreshed_at) VALUES (?,?,?)",
            (*key, self._now),
        )
        query = "SELECT id FROM feeds WHERE destination = ? AND origin = ?"
        return int(self._db.execute(query, key).fetchone()[0])

    def note_inputs(self, fingerprint: str | None, summary: Summary) -> None:
        self._db.execute(
            "UPDATE feeds SET fingerprint = ?, summary = ? WHERE id = ?",
            (fingerprint, msgspec.json.encode(summary) if fingerprint else None, self.id),
        )

    def standing(self, subject: str) -> Standing:
        row = self._db.execute(
            """SELECT id, 0, feed, digest, at, retired FROM subjects
               LEFT JOIN statements ON subject = id AND destination = ? WHERE name = ?""",
            (self.destination, subject),
        ).fetchone()
        if row:
            return Standing(*row)
        added = self._db.execute("INSERT INTO subjects (name) VALUES (?)", [subject])
        return Standing(added.lastrowid or 0, is_new=True)

    def note(self, standing: Standing, digest: bytes | None, at: int | None) -> None:
        """Record a statement or, with no digest, a retirement."""
        if not standing.is_new:
            # The facts are shared, so what another feed noted no longer vouches for them.
            self._db.execute(
                """UPDATE feeds SET fingerprint = NULL
                   WHERE id IN (SELECT feed FROM statements WHERE subject = ?)""",
                [standing.subject],
            )
            self._db.execute(
                "UPDATE statements SET digest = NULL WHERE subject = ?", [standing.subject]
            )
        self._db.execute(
            "INSERT OR REPLACE INTO statements VALUES (?,?,?,?,?,?)",
            (standing.subject, self.destination, self.id, digest, at, digest is None),
        )

    def state(self, standing: Standing, aspects: Sequence[Aspect]) -> None:
        """Propose a statement's aspects, and take back the items that it no longer has."""
        subject = standing.subject
        earlier = {} if standing.is_new else self._claims_of(subject)
        rows, shrunk = [], []
        for aspect in aspects:
            if aspect.mode not in _SHARED and aspect.name not in SHARED_MODES:
                rows.append(self._row(aspect, aspect.value))
                continue
            key = f"{subject} {aspect.key}"
            before = earlier.pop((aspect.urn, aspect.name, key), None)
            items = patches.additions(aspect.value)
            if items or before:
                value = items if aspect.mode in _SHARED else aspect.value
                rows.append(self._row(aspect, value, key, subject))
            if before and before.value != rows[-1][-1]:
                shrunk.append((before.id, before.paths() - patches.paths(items)))
        self._proposals.add(rows)
        if shrunk or earlier:
            self._proposals.flush()
        for (_, name, _), before in earlier.items():
            if before.value != _NO_OPERATIONS:
                self._db.execute(
                    "UPDATE proposals SET mode = ?, value = ? WHERE id = ?",
                    (SHARED_MODES.get(name, Mode.PATCH), _NO_OPERATIONS, before.id),
                )
                shrunk.append((before.id, before.paths()))
        for proposal, paths in shrunk:
            self._take_back(proposal, paths)

    def add_history(self, aspects: Iterable[Aspect]) -> None:
        """Propose aspects that are kept only for the retention period."""
        rows = [self._row(each, each.value, since=self._now) for each in aspects]
        self._proposals.add(rows)

    def in_batches(self) -> AbstractContextManager[None]:
        return self._proposals.held()

    def repeat(self, urn: str) -> None:
        """Queue again what was last said of one entity."""
        self._proposals.flush()
        self._db.execute(
            "UPDATE proposals SET mode = mode WHERE destination = ? AND urn = ? AND mode != ?",
            (self.destination, urn, Mode.EVENT),
        )

    def _row(
        self,
        aspect: Aspect,
        value: object,
        key: str | None = None,
        subject: int | None = None,
        since: int | None = None,
    ) -> tuple[object, ...]:
        # What merely fills a gap must not take the place of a whole aspect of ours.
        key = key or ("fill" if aspect.mode is Mode.FILL else aspect.key)
        identity = (self.destination, aspect.urn, aspect.name, key)
        return (*identity, int(aspect.mode), self.id, subject, since, pack(to_ascii_json(value)))

    def _claims_of(self, subject: int) -> dict[tuple[str, str, str], _Claim]:
        self._proposals.flush()
        rows = self._db.execute(
            """SELECT urn, aspect, key, id, value FROM proposals INDEXED BY claims_by_subject
               WHERE subject = ? AND destination = ?""",
            (subject, self.destination),
        )
        return {(urn, aspect, key): _Claim(row, value) for urn, aspect, key, row, value in rows}

    def _take_back(self, proposal: int, paths: set[str]) -> None:
        if not paths:
            return
        query = "SELECT removals FROM outbox WHERE proposal = ?"
        pending = msgspec.json.decode(self._db.execute(query, [proposal]).fetchone()[0] or b"[]")
        self._db.execute(
            "UPDATE outbox SET removals = ? WHERE proposal = ?",
            (msgspec.json.encode(sorted(paths.union(pending))), proposal),
        )
