"""Runs pure work on the machine's spare cores, where forking is safe."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK = 25
_MAX_WORKERS = 3


class Workers:
    def __init__(self, pool: ProcessPoolExecutor) -> None:
        self._pool = pool

    def map_ahead(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        item_type: type[Item],
        result_type: type[Result],
    ) -> Iterator[Result]:
        """Like `map`, but the work starts at once and runs ahead of whoever uses the results.

        If a worker is killed, as by a machine short of memory, this process does what is left.
        """
        pending = iter(items)
        chunks = map(msgspec.msgpack.encode, iter(lambda: list(islice(pending, _CHUNK)), []))
        run = partial(_run_chunk, function, item_type)
        done = _results(run, deque((chunk, self._submit(run, chunk)) for chunk in chunks))
        return (result for chunk in done for result in _decode(chunk, result_type))

    def _submit(self, run: Callable[[bytes], bytes], chunk: bytes) -> Future[bytes] | None:
        from concurrent.futures import BrokenExecutor

        try:
            return self._pool.submit(run, chunk)
        except BrokenExecutor:
            return None


def _results(
    run: Callable[[bytes], bytes], begun: deque[tuple[bytes, Future[bytes] | None]]
) -> Iterator[bytes]:
    from concurrent.futures import BrokenExecutor

    try:
        while begun:
            chunk, future = begun.popleft()
            if future is None or isinstance(future.exception(), BrokenExecutor):
                yield run(chunk)
            else:
                yield future.result()
    finally:
        for _, future in begun:
            if future:
                future.cancel()


@contextmanager
def spare_cores(
    *, wanted: bool, preload: str, most: int = _MAX_WORKERS
) -> Iterator[Workers | None]:
    """Workers that have imported the module `preload`, and that leave when their work is done.

    Enter this before loading much: a fork soon has its own copy of all that its parent held.
    """
    if not (count := min(_count_spare(), most) if wanted else 0):
        yield None
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(
        count, multiprocessing.get_context("fork"), _start_worker, (preload,)
    )
    gc.freeze()  # A collection on either side would copy every page that the two share.
    try:
        pool.submit(int)  # The first task makes the pool fork.
        yield Workers(pool)
    except (KeyboardInterrupt, SystemExit):
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(wait=False)
        gc.unfreeze()


def _count_spare() -> int:
    """How many workers may be forked now.

    A fork beside other threads can deadlock, and Python forbids it in a daemon process.
    """
    if sys.platform != "linux" or threading.active_count() > 1:
        return 0
    import multiprocessing

    if multiprocessing.current_process().daemon:
        return 0
    return len(os.sched_getaffinity(0)) - 1


def _start_worker(preload: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # The parent's handler is for the parent.
    try:
        threading.Thread(target=_leave_with_parent, daemon=True).start()
        import_module(preload)
    except Exception:
        os._exit(1)  # The parent then does the work, and explains the fault if it meets it too.


def _leave_with_parent() -> None:
    """End this worker when its parent ends, even if that was killed."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _run_chunk(function: Callable[[Any], object], item_type: type, chunk: bytes) -> bytes:
    return msgspec.msgpack.encode([function(item) for item in _decode(chunk, item_type)])


def _decode(chunk: bytes, kind: type) -> list[Any]:
    return msgspec.msgpack.decode(chunk, type=list[kind])  # type: ignore[valid-type]
