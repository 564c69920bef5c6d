"""lineferry's sources as plugins of DataHub's own ingestion, and so for any of its sinks.

Each run emits all that its files say, so the next run makes up for a failed one. That would not
hold for what is taken back, such as a retired check or an edge, and a source never learns whether
the sink succeeded. So those proposals stay in the outbox and are emitted for `refresh_days`.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

from datahub.emitter.mcp import MetadataChangeProposalWrapper
from datahub.ingestion.api.common import PipelineContext
from datahub.ingestion.api.source import MetadataWorkUnitProcessor, Source, SourceReport
from datahub.ingestion.api.workunit import MetadataWorkUnit
from datahub.metadata.schema_classes import GenericAspectClass, MetadataChangeProposalClass

from lineferry import clock
from lineferry._util.summary_log import alert_lines
from lineferry.config.recipe import Block, Recipe
from lineferry.config.server import Server
from lineferry.config.settings import load_settings
from lineferry.datahub.delivery.changes import AspectReader, changes_for, next_batch
from lineferry.datahub.delivery.client import Change, Client
from lineferry.datahub.delivery.failures import RequestError
from lineferry.datahub.delivery.file import NoAspectReader, can_hand_over
from lineferry.datahub.delivery.sender import MAX_BATCH_PROPOSALS
from lineferry.errors import LineferryError
from lineferry.model import MemoryRecord
from lineferry.naming import urns
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Handover, Pipeline
from lineferry.store import Store
from lineferry.store.outbox import Outbox, Proposal
from lineferry.summary import Notice, Notices

__all__ = ["DbtSource", "OpenLineageSource", "SodaSource"]

_ALL = 2**62


class _RepeatedRemovals(MemoryRecord):
    """For each removal that one pipeline still emits, when it first did."""

    stored_as = "repeated removals"

    since: dict[str, int] = {}


class _Collector:
    """Takes the outbox's proposals for DataHub's pipeline to emit."""

    def __init__(self, store: Store, address: str, refresh_days: float) -> None:
        self.proposals: list[Proposal] = []
        self._memory = store.memory()
        self._address = address
        self._repeat_for = refresh_days * clock.DAY

    def take(self, outbox: Outbox) -> None:
        self.proposals = next_batch(outbox, up_to=_ALL, limit=_ALL, max_bytes=_ALL)
        earlier = self._memory.recall(_RepeatedRemovals, self._address) or _RepeatedRemovals()
        done, repeated, now = [], _RepeatedRemovals(), clock.now()
        for proposal in self.proposals:
            change = urns.guid({"id": proposal.id, "paths": sorted(proposal.removals)})
            since = earlier.since.get(change, now)
            if _takes_back(proposal) and now - since < self._repeat_for:
                repeated.since[change] = since
            else:
                done.append(proposal)
        outbox.acknowledge(done)
        self._memory.remember(self._address, repeated)
        self._memory.save()


def _takes_back(proposal: Proposal) -> bool:
    """Whether it removes something: a patch with removals, a status, or a retired check."""
    is_unlinked = proposal.aspect == "assertionInfo" and b'"customAssertion":' not in proposal.json
    return bool(proposal.removals) or proposal.aspect == "status" or is_unlinked


class _LineferrySource(Source):
    platform: ClassVar[str]
    """The recipe's source type in lineferry, and the name in DataHub's report."""

    def __init__(self, options: dict[str, Any], ctx: PipelineContext) -> None:
        super().__init__(ctx)
        given = {name: value for name, value in options.items() if value is not None}
        self._source = Block(self.platform, given, "the recipe", "source")
        self._report = SourceReport()

    @classmethod
    def create(cls, config_dict: dict[str, Any], ctx: PipelineContext) -> Any:
        return cls(config_dict, ctx)

    def get_report(self) -> SourceReport:
        return self._report

    def get_workunit_processors(self) -> list[MetadataWorkUnitProcessor | None]:
        # The usual ones would add `status` and browse paths to tables that are not ours.
        return [self._counted]

    def get_workunits_internal(self) -> Iterator[MetadataWorkUnit]:
        notices = Notices()
        try:
            yield from map(_work_unit, self._changes(self._record(), notices))
        except (LineferryError, RequestError) as error:
            self._report.failure("lineferry could not finish", context=str(error))
        self._warn(notices.all())

    def _warn(self, notices: Iterable[Notice]) -> None:
        for notice in notices:
            self._report.warning(notice.reason, context=notice.subject, title=notice.kind.title())

    def _counted(self, units: Iterable[MetadataWorkUnit]) -> Iterator[MetadataWorkUnit]:
        for unit in units:
            self._report.report_workunit(unit)
            yield unit

    def _record(self) -> list[Proposal]:
        ctx = self.ctx
        trial = ctx.dry_run_mode or ctx.preview_mode
        server = self._server()
        # What was taken back from one DataHub must still be taken back from another.
        address = f"ingestion {ctx.pipeline_name or self.platform}"
        address += f" to {server.address}" if server else ""
        settings = load_settings()
        submission = Submission.of(Recipe(self._source, None, None, ctx.pipeline_name))
        with Store.open(None, create=not trial) as store:
            collector = _Collector(store, address, settings.refresh_days)
            pipeline = Pipeline(store, settings, Handover(address, collector.take), dry_run=trial)
            # With no server of its own, it delivers only the alerts.
            summary = pipeline.deliver(pipeline.submit(submission))
        self._warn(summary.notices)
        for error in summary.bad_files.values():
            self._report.failure("A file could not be read", context=error)
        for level, line in alert_lines(summary):
            if level > logging.INFO:
                self._report.warning("An alert was not delivered", context=line)
        return collector.proposals

    def _changes(self, proposals: list[Proposal], notices: Notices) -> Iterator[Change]:
        catalog = self._catalog()
        blind = isinstance(catalog, NoAspectReader)
        wanted = [each for each in proposals if can_hand_over(each, notices, blind=blind)]
        for start in range(0, len(wanted), MAX_BATCH_PROPOSALS):
            yield from changes_for(wanted[start : start + MAX_BATCH_PROPOSALS], catalog)

    def _server(self) -> Server | None:
        graph = self.ctx.graph
        return Server(server=graph.config.server, token=graph.config.token) if graph else None

    def _catalog(self) -> AspectReader:
        server = self._server()
        if server is None or self.ctx.graph is None:
            return NoAspectReader()
        client = Client(server)
        # The pipeline's own connection has its certificates, headers and retries.
        client.emitter = self.ctx.graph
        return client


class SodaSource(_LineferrySource):
    """Soda scan results as assertions. The options are those of lineferry's `soda` source."""

    platform = "soda"


class OpenLineageSource(_LineferrySource):
    """OpenLineage run events as flows, jobs, runs and lineage."""

    platform = "openlineage"


class DbtSource(_LineferrySource):
    """dbt artifacts as models, lineage and assertions."""

    platform = "dbt"


def _work_unit(change: Change) -> MetadataWorkUnit:
    raw = MetadataChangeProposalClass(
        entityType=urns.entity_type(change.urn),
        entityUrn=change.urn,
        changeType=change.type,
        aspectName=change.aspect,
        aspect=GenericAspectClass(value=change.json, contentType=change.content_type),
    )
    # DataHub's transformers pass over anything that is not typed.
    if typed := MetadataChangeProposalWrapper.try_from_mcpc(raw):
        return typed.as_workunit()
    return MetadataWorkUnit(id=f"{change.urn}-{change.aspect}", mcp_raw=raw)
