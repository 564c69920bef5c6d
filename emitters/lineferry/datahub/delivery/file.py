"""Writes proposals to a file that DataHub's `file` source can read."""

from collections.abc import Mapping
from typing import BinaryIO

import msgspec

from lineferry import clock
from lineferry._util.paths import expanded
from lineferry.datahub.aspects import Json, Mode, to_ascii_json
from lineferry.datahub.delivery import releases
from lineferry.datahub.delivery.changes import changes_for, fault_in, next_batch
from lineferry.datahub.delivery.client import Change
from lineferry.datahub.delivery.sender import MAX_BATCH_BYTES, MAX_BATCH_PROPOSALS
from lineferry.errors import InputError
from lineferry.naming import urns
from lineferry.store.outbox import Outbox, Proposal
from lineferry.summary import Delivery, Notices

_DESCRIPTIONS = ("schemaMetadata", "datasetProperties", "subTypes")


class NoAspectReader:
    """A file or Kafka cannot be asked what DataHub holds, nor which version it is."""

    can_read = False
    release = releases.UNKNOWN

    def read(self, wanted: Mapping[str, set[str]]) -> dict[tuple[str, str], Json]:
        return {}


def write_file(outbox: Outbox, filename: str, notices: Notices) -> Delivery:
    """Replace the file with all that waits. This belongs in the transaction that queued it."""
    path = expanded(filename)
    # Renaming over a device or a pipe, such as /dev/null, would destroy it.
    in_place = path.exists() and not path.is_file()
    draft = path if in_place else path.resolve().with_name(f".{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as stream:
            written = _write(outbox, stream, notices)
        if not in_place:
            draft.replace(path.resolve())
    except OSError as error:
        if not in_place and draft.is_file():
            draft.unlink()
        raise InputError(f"{filename}: {error.strerror}. Check the sink's `filename`.") from error
    return Delivery(destination=filename, sent=written)


def _write(outbox: Outbox, stream: BinaryIO, notices: Notices) -> int:
    last, written = outbox.last_waiting(), 0
    metadata = {"lastObserved": clock.now(), "runId": "lineferry"}
    stream.write(b"[")
    while batch := next_batch(
        outbox, up_to=last, limit=MAX_BATCH_PROPOSALS, max_bytes=MAX_BATCH_BYTES
    ):
        wanted = [proposal for proposal in batch if can_hand_over(proposal, notices, blind=True)]
        for change in changes_for(wanted, NoAspectReader()):
            stream.write((b",\n" if written else b"\n") + _record(change, metadata))
            written += 1
        outbox.acknowledge(batch)
    stream.write(b"\n]\n")
    return written


def can_hand_over(proposal: Proposal, notices: Notices, *, blind: bool) -> bool:
    """Whether a sink that never answers may have it. A `blind` one cannot be read first either."""
    reason = fault_in(proposal)
    if blind and proposal.mode is Mode.FILL and proposal.aspect in _DESCRIPTIONS:
        reason = "its description is left out: with no server to ask, it could overwrite another"
    if blind and proposal.mode is Mode.REMOVE:
        reason = "it is not soft-deleted: with no server to ask, it could be another source's"
    if reason:
        notices.skip(urns.readable_name(proposal.urn), reason)
    return not reason


def _record(change: Change, metadata: Json) -> bytes:
    record = change.to_wire(metadata)
    # The readable form has no content type, which a patch needs when the file is replayed.
    if change.type == "UPSERT":
        record.aspect = {"json": msgspec.Raw(change.json)}
    return to_ascii_json(record)
