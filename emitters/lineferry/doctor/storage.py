"""Examines the store's file and the spool."""

from collections.abc import Iterator

from lineferry._util.text import counted
from lineferry.config.home import Home
from lineferry.doctor.diagnosis import Observation
from lineferry.errors import LineferryError, StoreError
from lineferry.spool import open_spool
from lineferry.store import Store


def store_fault(home: Home) -> Observation | None:
    """A store with a fault cannot be trusted to answer anything else."""
    try:
        with Store.snapshot(home) as store:
            store.check()
    except StoreError as error:
        return Observation("Store", "fault", str(error))
    return None


def examine_spool(home: Home) -> Iterator[Observation]:
    try:
        spool = open_spool(home=home)
        waiting, aside = len(spool.names()), len(spool.names_aside())
    except LineferryError as error:
        yield Observation("Spool", "fault", str(error))
        return
    if waiting:
        text = f"{counted(waiting, 'file')} waiting in {spool.location}; run `lineferry flush`"
        yield Observation("Spool", "note", text)
    if aside:
        text = f"{counted(aside, 'file')} set aside in {spool.location}; see `lineferry outbox`"
        yield Observation("Spool", "fault", text)
    if not (waiting or aside or spool.is_local):
        yield Observation("Spool", "good", f"{spool.location} can be listed, and is empty")
