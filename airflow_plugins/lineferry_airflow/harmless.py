"""Keeps lineferry's errors from failing the task or the scheduler that it runs in."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from lineferry.errors import LineferryError

log = logging.getLogger("lineferry_airflow")


@contextmanager
def harmless(what: str) -> Iterator[None]:
    """Log a failure to `what` and carry on. Airflow's time-outs and kills pass through."""
    try:
        yield
    except LineferryError as error:
        log.warning("lineferry could not %s. %s", what, error)
    except Exception:
        log.warning("lineferry could not %s.", what, exc_info=True)
