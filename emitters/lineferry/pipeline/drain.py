"""Takes the spool's entries into the store.

An entry leaves a local spool once it is recorded, and an S3 spool once DataHub has it.
A line that cannot be used is set aside and holds up nothing. Recording an entry again changes
nothing, so the process may die at any point.
"""

from collections.abc import Sequence
from pathlib import Path

from lineferry import clock
from lineferry.config.recipe import Recipe
from lineferry.model import MemoryRecord
from lineferry.naming import Namer, urns
from lineferry.pipeline.ingest import refuse_bad_files
from lineferry.pipeline.line_recorder import LineRecorder
from lineferry.pipeline.spooling import note_drained
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.spool import FolderSpool, Spool, SpoolError
from lineferry.spool.entries import SpoolLine, batches_of, lines_in, set_faulty_aside
from lineferry.spool.stored import StoredSpool
from lineferry.store.outbox import Outbox
from lineferry.summary import Notices

_TURN_SECONDS = 600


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


class Drain:
    """One pass over the entries that wait now: `take_in`, then deliver, then `release`."""

    def __init__(self, pipeline: Pipeline, spool: Spool) -> None:
        self._pipeline = pipeline
        self._spool = spool
        self._memory = pipeline.store.memory()
        self._receipts: dict[str, _Receipt] = {}
        self.notices = Notices()
        self._recorder = LineRecorder(pipeline, self.notices, self._submit_source)
        self.summary = self._recorder.summary

    def take_in(self) -> None:
        if self._spool.is_local:
            # Format 1 kept here what it had recorded while no server was set.
            self._take_from(FolderSpool(Path(self._spool.location, "awaiting-server")))
        self._take_from(self._spool)
        self._take_from(StoredSpool(self._pipeline.store))
        note_drained(self._pipeline.store)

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
            for batch in batches_of(spool, names, self.notices):
                self._take_batch(spool, batch)
                done += len(batch)
                self._pipeline.progress("Taking in the spool", done, len(names))

    def _take_batch(self, spool: Spool, batch: dict[str, bytes]) -> None:
        began = clock.now()
        entries = {name: lines_in(data, name) for name, data in batch.items()}
        self._recorder.record([line for lines in entries.values() for line in lines])
        for name, lines in entries.items():
            set_faulty_aside(spool, name, lines, self.notices)
        if spool.is_local:
            spool.delete(batch)
            return
        usable = {name: [e for e in lines if not e.fault] for name, lines in entries.items()}
        receipts = {name: _receipt(began, lines) for name, lines in usable.items() if lines}
        self._save_receipts(receipts)
        self._receipts |= receipts
        spool.delete(name for name in batch if name not in receipts)

    def _submit_source(self, recipe: Recipe) -> None:
        refuse_bad_files(self._recorder.submit(Submission.of(recipe, self.notices)))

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


def _receipt(at: int, lines: Sequence[SpoolLine]) -> _Receipt:
    known = [line.urns for line in lines if line.urns is not None]
    return _Receipt(at, set().union(*known) if len(known) == len(lines) else None)
