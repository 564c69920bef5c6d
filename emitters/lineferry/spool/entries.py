"""Reads a spool's entries in batches, and sets aside the lines that cannot be used."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from lineferry.spool.base import Spool, SpoolError
from lineferry.summary import Notices

_BATCH_BYTES = 16 * 2**20
_BATCH_ENTRIES = 2000
_DOWNLOADS_AT_ONCE = 8


@dataclass(eq=False)
class SpoolLine:
    number: int
    place: str
    text: bytes = field(repr=False)
    fault: str | None = None
    urns: set[str] | None = None
    """What it speaks of. None where that may be anything."""


def lines_in(data: bytes, name: str) -> list[SpoolLine]:
    numbered = enumerate(data.splitlines(), 1)
    return [SpoolLine(n, f"{name}, line {n}", text) for n, text in numbered if text.strip()]


def batches_of(spool: Spool, names: Sequence[str], notices: Notices) -> Iterator[dict[str, bytes]]:
    """The entries' contents in batches of bounded size. A large entry is a batch of its own."""
    batch: dict[str, bytes] = {}
    size = 0
    for name, data in _contents(spool, names):
        if isinstance(data, SpoolError):
            spool.names(1)  # This raises if the fault is the whole spool's.
            notices.skip(name, f"left in the spool. {data}")
        elif data is not None:
            if batch and (size + len(data) > _BATCH_BYTES or len(batch) >= _BATCH_ENTRIES):
                yield batch
                batch, size = {}, 0
            batch[name] = data
            size += len(data)
    if batch:
        yield batch


def set_faulty_aside(spool: Spool, name: str, lines: Sequence[SpoolLine], notices: Notices) -> None:
    if faulty := [line for line in lines if line.fault]:
        reasons = [_with_place(line.fault or "", line.place) for line in faulty]
        spool.copy_aside(name, b"".join(line.text + b"\n" for line in faulty), "\n".join(reasons))
        where = f"{len(faulty):,} of {len(lines):,} lines set aside in {spool.location}"
        notices.skip(name, f"{where}. {reasons[0]}")


def _with_place(fault: str, place: str) -> str:
    return fault if place in fault else f"{place}, {fault}"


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
