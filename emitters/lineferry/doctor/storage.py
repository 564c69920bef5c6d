"""Examines the store's file and the spool."""

from collections.abc import Iterable, Iterator

from lineferry._util.text import counted
from lineferry.config.home import Home
from lineferry.doctor.diagnosis import Observation
from lineferry.errors import StoreError
from lineferry.pipeline.spool_backlog import SpoolBacklog
from lineferry.store import Store


def store_fault(home: Home) -> Observation | None:
    """What is wrong with the store, if anything. With a fault, it is asked nothing else."""
    try:
        with Store.snapshot(home) as store:
            store.check()
    except StoreError as error:
        return Observation("Store", "fault", str(error))
    return None


def examine_spools(backlogs: Iterable[SpoolBacklog]) -> Iterator[Observation]:
    for spool in backlogs:
        if spool.problem:
            yield Observation("Spool", "fault", spool.problem)
        if spool.waiting:
            files = counted(spool.waiting, "file")
            text = f"{files} waiting in {spool.location}; run `lineferry flush`"
            yield Observation("Spool", "note", text)
        if spool.set_aside:
            files = counted(len(spool.set_aside), "file")
            text = f"{files} set aside in {spool.location}; see `lineferry outbox`"
            yield Observation("Spool", "fault", text)
        if not spool.needs_attention and spool.location.startswith("s3://"):
            yield Observation("Spool", "good", f"{spool.location} can be listed, and is empty")
