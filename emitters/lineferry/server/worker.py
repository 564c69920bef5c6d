"""A process that does the server's work on the store, one job at a time.

It reads the settings anew for each, and connects again after a restart of PostgreSQL.
It ends when its input closes, which that does even if the server is killed.
"""

import gc
import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from lineferry import clock
from lineferry._util.masking import masked, masked_name
from lineferry.client.messages import ErrorReply
from lineferry.client.operations import Operation
from lineferry.config.destination import chosen_server
from lineferry.config.settings import load_settings
from lineferry.errors import InputError, LineferryError, StoreUnavailableError
from lineferry.naming import Namer
from lineferry.pipeline.drain import Drain
from lineferry.pipeline.live import problem_in
from lineferry.pipeline.submit import Pipeline
from lineferry.pipeline.uploads import record_upload
from lineferry.queries import Catalog
from lineferry.report.parts import PageParts
from lineferry.server import jobs
from lineferry.server.bodies import RefusalError, plain_body
from lineferry.server.gauges import read_gauges
from lineferry.server.jobs import JobResult
from lineferry.server.paging import page_of
from lineferry.server.routes import OPERATIONS
from lineferry.sources.files import decode_json
from lineferry.spool import Spool, open_spool
from lineferry.spool.stored import StoredSpool
from lineferry.store.snapshots import Snapshots
from lineferry.summary import Notice

_GATE = "/catalog/gate"
_decode_job = msgspec.msgpack.Decoder(jobs.WorkerJob).decode


class SpoolAheadError(Exception):
    """The spool holds what the store has not seen, and that may be a failure."""


class JobRunner:
    def __init__(self, home: str | None, recipe: str | None) -> None:
        self._home = home
        self._recipe = recipe
        self._snapshots = Snapshots(home)

    def run(self, job: jobs.WorkerJob) -> JobResult:
        began = time.monotonic()
        try:
            return JobResult(200, msgspec.json.encode(self._do(job)), time.monotonic() - began)
        except SpoolAheadError:
            return JobResult(jobs.BEHIND)
        except RefusalError as refusal:
            return _failure(refusal.status, str(refusal))
        except InputError as error:
            return _failure(400, str(error), type(error).__name__, vars(error).get("candidates"))
        except LineferryError as error:
            return _failure(503, str(error))
        except Exception as error:
            print(masked(traceback.format_exc()), file=sys.stderr, flush=True)
            return _failure(
                500, f"lineferry failed ({type(error).__name__}). See the server's log."
            )

    def _do(self, job: jobs.WorkerJob) -> object:
        match job:
            case jobs.OperationJob():
                operation = OPERATIONS[job.path]
                result = self._call(operation, job)
                return page_of(operation, result, job.options.page_size, job.options.cursor)
            case jobs.UploadJob():
                return self._upload(job)
            case jobs.TakeInJob():
                with self._pipeline() as pipeline:
                    Drain(pipeline, self._spool).take_in()
                return None
            case jobs.GaugesJob():
                with self._snapshots.take() as store:
                    return read_gauges(store)
            case _:
                return self._for_the_page(job)

    def _for_the_page(self, job: jobs.PageJob) -> object:
        with self._snapshots.take() as store:
            parts = PageParts(store, clock.now())
            match job:
                case jobs.OverviewJob():
                    return parts.overview(load_settings(with_alerts=False).datahub_ui)
                case jobs.SearchJob():
                    return parts.by_urn("schemas", None)
                case jobs.PartJob():
                    return parts.by_urn(job.part, job.urns)

    def _call(self, operation: Operation, job: jobs.OperationJob) -> Any:
        request = decode_json(
            plain_body(job.body, job.encoding, job.limit).strip() or b"{}",
            operation.arguments,
            name="The body",
            expected="the arguments of this route",
            remedy="/api/v1/openapi.json lists them.",
        )
        arguments = msgspec.structs.asdict(request)
        if not operation.is_query:
            ours = {"home": self._home, "recipe": self._recipe}
            wanted = {name: ours[name] for name in ours if name in operation.signature.parameters}
            return operation.function(**arguments, **wanted)
        must_be_current = job.path == _GATE and not job.caught_up
        # Before the snapshot, which would miss an entry that is recorded and deleted meanwhile.
        if must_be_current and self._spool.names(1):
            raise SpoolAheadError
        with self._snapshots.take() as store:
            if must_be_current and StoredSpool(store).names(1):
                raise SpoolAheadError
            return operation.function(Catalog(store, env=job.options.env), **arguments)

    def _upload(self, job: jobs.UploadJob) -> object:
        body = plain_body(Path(job.file).read_bytes(), job.encoding, job.limit)
        with self._pipeline(dry_run=job.options.dry_run) as pipeline:
            reply = record_upload(pipeline, body, full=job.options.full)
            del body
            summary, delivery = reply.summary, reply.summary.delivery
            delivery.destination = pipeline.address
            if job.leave_delivery:
                delivery.left_to_others, delivery.waiting = delivery.waiting, 0
            elif job.options.deliver:
                try:
                    pipeline.deliver(summary)
                except StoreUnavailableError:
                    raise
                except Exception as error:
                    cause = problem_in(error)
                    summary.notices.append(Notice("warning", "recorded, but not delivered", cause))
        return reply

    @cached_property
    def _spool(self) -> Spool:
        return open_spool(home=self._home)

    @contextmanager
    def _pipeline(self, *, dry_run: bool = False) -> Iterator[Pipeline]:
        """Bad settings are the server's fault. Blaming the input would have it set aside."""
        try:
            settings = load_settings()
            server = chosen_server(settings, self._recipe)
            Namer(settings)
        except InputError as error:
            raise RefusalError(503, f"The server's settings cannot be used. {error}") from None
        with Pipeline.open(self._home, settings, server, dry_run=dry_run) as pipeline:
            yield pipeline


def _failure(
    status: int, message: str, kind: str | None = None, candidates: tuple[str, ...] | None = None
) -> JobResult:
    text = masked_name(message).encode(errors="backslashreplace").decode()
    return JobResult(status, msgspec.json.encode(ErrorReply(text, kind, candidates)))


def main() -> None:
    home, recipe = sys.argv[1:]
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)
    runner, requests = JobRunner(home or None, recipe or None), sys.stdin.buffer
    with suppress(BrokenPipeError), os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)  # Whatever a library prints must not pass for a result.
        while header := requests.read(jobs.LENGTH.size):
            message = requests.read(*jobs.LENGTH.unpack(header))
            job = _decode_job(message)
            result = msgspec.msgpack.encode(runner.run(job))
            results.write(jobs.LENGTH.pack(len(result)) + result)
            results.flush()


if __name__ == "__main__":
    main()
