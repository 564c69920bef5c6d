"""Checks that DataHub still has what it accepted."""

from contextlib import closing

from msgspec import Struct

from lineferry.client.operations import served
from lineferry.config.destination import NO_SERVER, chosen_server
from lineferry.config.home import Home
from lineferry.config.recipe import RecipeSource
from lineferry.config.server import Server
from lineferry.config.settings import load_settings
from lineferry.config.store import where
from lineferry.datahub.delivery import failures
from lineferry.datahub.delivery.audit import missing_from
from lineferry.datahub.delivery.backoff import Backoff
from lineferry.datahub.delivery.client import Client, load_sdk
from lineferry.errors import InputError
from lineferry.pipeline.submit import Pipeline
from lineferry.store.outbox import Outbox, Proposal
from lineferry.summary import EXIT_NO, EXIT_WAITING, Delivery, Progress, Summary, no_progress

_PAGE_SIZE = 200


class Missing(Struct, frozen=True):
    urn: str
    aspect: str


class Verification(Struct, kw_only=True):
    checked: int = 0
    missing: list[Missing] = []
    """What DataHub lacked or held differently. It was queued again."""
    problem: str | None = None
    """Why not everything could be read back."""
    delivery: Delivery

    @property
    def exit_code(self) -> int:
        if self.problem:
            return EXIT_WAITING
        return self.delivery.exit_code or (EXIT_NO if self.missing else 0)


@served("/verify", writes=True)
def verify(
    recipe: RecipeSource | None = None, *, home: Home = None, progress: Progress = no_progress
) -> Verification:
    """Read back all that the store holds for the server, and send again what is missing."""
    settings = load_settings()
    if (server := chosen_server(settings, recipe)) is None:
        raise InputError(NO_SERVER)
    with Pipeline.open(home, settings, server, progress=progress) as pipeline:
        if (destination := pipeline.store.destination(server.address)) is None:
            raise InputError(
                f"The store in {where(pipeline.store.location)} holds nothing for "
                f"{server.address}. Ingest first, or name the right store with --home."
            )
        outbox = Outbox(pipeline.store, destination)
        report = Verification(delivery=Delivery(destination=server.address))
        try:
            _compare(pipeline, outbox, server, report)
        except failures.RequestError as failure:
            report.problem = str(failure)
            report.delivery.waiting = outbox.count("waiting")
        else:
            report.delivery = pipeline.deliver(Summary()).delivery
    return report


def _compare(pipeline: Pipeline, outbox: Outbox, server: Server, report: Verification) -> None:
    load_sdk()
    total = outbox.count_delivered()
    with closing(Client(server)) as client:
        for page in outbox.delivered(page_size=_PAGE_SIZE):
            backoff = Backoff(pipeline.settings.retry_seconds, server.timeout_sec)
            missing = _missing_with_retries(client, page, backoff)
            with pipeline.store.transaction():
                outbox.requeue(proposal.id for proposal in missing)
            report.missing += [Missing(proposal.urn, proposal.aspect) for proposal in missing]
            report.checked += len(page)
            pipeline.progress("Reading back", min(report.checked, total), total)


def _missing_with_retries(client: Client, page: list[Proposal], backoff: Backoff) -> list[Proposal]:
    while True:
        try:
            return list(missing_from(client, page))
        except failures.UnavailableError as failure:
            backoff.wait(failure)
