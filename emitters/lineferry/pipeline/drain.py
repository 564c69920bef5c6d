"""Takes the spool's entries into the store.

An entry leaves a local spool once it is recorded, and an S3 spool once DataHub has it.
A line that cannot be used is set aside and holds up nothing. Recording an entry again changes
nothing, so the process may die at any point.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lineferry import clock
from lineferry.errors import InputError, StoreError
from lineferry.model import MemoryRecord
from lineferry.naming import Namer, urns
from lineferry.pipeline.ingest import refuse_bad_files
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.sources import Context, Reading, openlineage
from lineferry.sources.openlineage.events import Event
from lineferry.sources.openlineage.records import EventFacts
from lineferry.spool import FolderSpool, Spool, SpoolError
from lineferry.spool.lines import SpooledSource, decode_line
from lineferry.spool.stored import StoredSpool
from lineferry.store import Store
from lineferry.store.outbox import Outbox
from lineferry.summary import Notices, Summary

_BATCH_BYTES = 16 * 2**20
_BATCH_ENTRIES = 2000
_DOWNLOADS_AT_ONCE = 8
_TURN_SECONDS = 600
_COUNTS = ("tables", "edges", "column_edges", "jobs", "runs", "checks", "retired")


class _Receipt(MemoryRecord):
    """Of an S3 object that is recorded and not yet delivered to one destination."""

    stored_as = "spool receipt"
    lasting = False

    at: int
    urns: set[str] | None
    """What it speaks of. None where that may be anything."""

    def covers(self, urn: str) -> bool:
        # A check's URN is a digest, which an event does not show before it is merged.
        return self.urns is None or urn in self.urns or urns.entity_type(urn) in self.urns


@dataclass(eq=False)
class _SpoolLine:
    place: str
    text: bytes = field(repr=False)
    fault: str | None = None
    urns: set[str] | None = None


class Drain:
    """One pass over the entries that wait now: `take_in`, then deliver, then `release`."""

    def __init__(self, pipeline: Pipeline, spool: Spool) -> None:
        self._pipeline = pipeline
        self._spool = spool
        self._memory = pipeline.store.memory()
        self._receipts: dict[str, _Receipt] = {}
        self.notices = Notices()
        self.summary = Summary()

    def take_in(self) -> None:
        if self._spool.is_local:
            # Format 1 kept here what it had recorded while no server was set.
            self._take_from(FolderSpool(Path(self._spool.location, "awaiting-server")))
        self._take_from(self._spool)
        self._take_from(StoredSpool(self._pipeline.store))

    def release(self) -> None:
        """Delete the S3 objects that DataHub now has, and set aside those that it refused."""
        address = self._pipeline.address
        destination = self._pipeline.store.destination(address) if address else None
        if not destination or self.summary.delivery.waiting:
            return
        outbox = Outbox(self._pipeline.store, destination)
        rejected = {at: outbox.rejected_since(at) for at in {r.at for r in self._receipts.values()}}
        delivered = []
        for name, receipt in self._receipts.items():
            if fault := next((e for e in rejected[receipt.at] if receipt.covers(e.urn)), None):
                reason = f"DataHub rejected {fault.aspect} of {fault.urn}: {fault.reason}"
                self._spool.set_aside(name, reason)
                self.notices.warn(name, f"set aside in {self._spool.location}, after a rejection")
            else:
                delivered.append(name)
        self._spool.delete(delivered)
        # A mended object that is moved back under its old name must be read again.
        self._save_receipts(dict.fromkeys(self._receipts, _Receipt(0, None)))

    def _take_from(self, spool: Spool) -> None:
        if not (names := spool.names()):
            return
        # Bad settings must stop the pass, and not be blamed on every line.
        Namer(self._pipeline.settings)
        # A flush that finds another at work waits, so that its end means the spool is taken in.
        with self._pipeline.store.turn("spool", _TURN_SECONDS) as is_ours:
            if not is_ours:
                raise SpoolError("Another flush is still taking in the spool. Run again later.")
            if not spool.is_local:
                found = {name: self._receipt_of(name) for name in names}
                self._receipts = {name: receipt for name, receipt in found.items() if receipt}
                names = [name for name in names if name not in self._receipts]
            done = 0
            for batch in self._batches(spool, names):
                self._take_batch(spool, batch)
                done += len(batch)
                self._pipeline.progress("Taking in the spool", done, len(names))

    def _batches(self, spool: Spool, names: Sequence[str]) -> Iterator[dict[str, bytes]]:
        batch: dict[str, bytes] = {}
        size = 0
        for name, data in _contents(spool, names):
            if isinstance(data, SpoolError):
                spool.names(1)  # This raises if the fault is the whole spool's.
                self.notices.skip(name, f"left in the spool. {data}")
            elif data is not None:
                batch[name] = data
                size += len(data)
            if size >= _BATCH_BYTES or len(batch) >= _BATCH_ENTRIES:
                yield batch
                batch, size = {}, 0
        if batch:
            yield batch

    def _take_batch(self, spool: Spool, batch: dict[str, bytes]) -> None:
        began = clock.now()
        entries = {
            name: [
                _SpoolLine(f"{name}, line {number}", text)
                for number, text in enumerate(data.splitlines(), 1)
                if text.strip()
            ]
            for name, data in batch.items()
        }
        self._record([line for lines in entries.values() for line in lines])
        for name, lines in entries.items():
            if faulty := [line for line in lines if line.fault]:
                text = b"".join(line.text + b"\n" for line in faulty)
                spool.copy_aside(name, text, "\n".join(line.fault or "" for line in faulty))
                where = f"{len(faulty):,} of {len(lines):,} lines set aside in {spool.location}"
                self.notices.skip(name, f"{where}. {faulty[0].fault}")
        if spool.is_local:
            spool.delete(batch)
            return
        usable = {name: [e for e in lines if not e.fault] for name, lines in entries.items()}
        receipts = {name: _receipt(began, lines) for name, lines in usable.items() if lines}
        self._save_receipts(receipts)
        self._receipts |= receipts
        spool.delete(name for name in batch if name not in receipts)

    def _record(self, lines: Sequence[_SpoolLine]) -> None:
        events: list[tuple[_SpoolLine, Event]] = []
        for line in lines:
            with _blaming(line):
                content = decode_line(line.text, line.place)
                if isinstance(content, SpooledSource):
                    with content.unpacked(line.place) as recipe:
                        refuse_bad_files(self._submit(Submission.of(recipe, self.notices)))
                else:
                    events.append((line, content))
        if events:
            self._record_events(events)

    def _record_events(self, events: Sequence[tuple[_SpoolLine, Event]]) -> None:
        def read(context: Context) -> Reading:
            found = openlineage.observe_spooled([event for _, event in events], context)
            for (line, _), seen in zip(events, found, strict=True):
                line.urns = _urns_in(seen)
            return openlineage.read_observations(found, context)

        if len(events) == 1:
            with _blaming(events[0][0]):
                self._submit(Submission(read, self.notices))
            return
        try:
            self._submit(Submission(read, self.notices))
        except Exception as error:
            if not _may_be_the_lines_fault(error):
                raise
            self._record_events(events[: len(events) // 2])
            self._record_events(events[len(events) // 2 :])

    def _submit(self, submission: Submission) -> Summary:
        more = self._pipeline.submit(submission)
        for name in _COUNTS:
            setattr(self.summary, name, getattr(self.summary, name) + getattr(more, name))
        for outcome, number in more.results.items():
            self.summary.results[outcome] = self.summary.results.get(outcome, 0) + number
        return more

    def _save_receipts(self, receipts: dict[str, _Receipt]) -> None:
        if receipts:
            for name, receipt in receipts.items():
                self._memory.remember(self._key(name), receipt)
            with self._pipeline.store.transaction(durable=False):
                self._memory.save()

    def _receipt_of(self, name: str) -> _Receipt | None:
        receipt = self._memory.recall(_Receipt, self._key(name))
        return receipt if receipt and receipt.at else None

    def _key(self, name: str) -> str:
        return f"{self._pipeline.address} {self._spool.location}/{name}"


def _may_be_the_lines_fault(error: Exception) -> bool:
    of_the_machine = isinstance(error, StoreError | OSError | MemoryError | ImportError)
    return not (of_the_machine or Store.is_own_fault(error))


@contextmanager
def _blaming(line: _SpoolLine) -> Iterator[None]:
    """Even a line that meets a bug of ours must not hold up those behind it."""
    try:
        yield
    except InputError as error:
        line.fault = str(error)
    except Exception as error:
        if not _may_be_the_lines_fault(error):
            raise
        line.fault = f"{line.place}: lineferry failed on it ({type(error).__name__}). Report this."


def _contents(
    spool: Spool, names: Sequence[str]
) -> Iterator[tuple[str, bytes | SpoolError | None]]:
    def read(name: str) -> tuple[str, bytes | SpoolError | None]:
        try:
            return name, spool.read(name)
        except SpoolError as error:
            return name, error

    if spool.is_local:
        yield from map(read, names)
        return
    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
        for start in range(0, len(names), _DOWNLOADS_AT_ONCE):
            yield from pool.map(read, names[start : start + _DOWNLOADS_AT_ONCE])


def _urns_in(seen: EventFacts) -> set[str] | None:
    if seen.awaits_start or seen.outline:
        return None
    place = [seen.place.flow, seen.place.job, seen.place.run] if seen.place else []
    return {*place, *seen.tables, *seen.edges.after, *(["assertion"] if seen.findings else [])}


def _receipt(at: int, lines: Sequence[_SpoolLine]) -> _Receipt:
    known = [line.urns for line in lines if line.urns is not None]
    return _Receipt(at, set().union(*known) if len(known) == len(lines) else None)
