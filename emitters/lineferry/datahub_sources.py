"""lineferry's sources as plugins of DataHub's own ingestion, and so for any of its sinks.

Each run emits all that its files say, so the next run makes up for a failed one. That would not
hold for what is taken back, such as a retired check or an edge, and a source never learns whether
the sink succeeded. So those proposals stay in the outbox and are emitted for `refresh_days`.
"""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from datahub.emitter.mcp import MetadataChangeProposalWrapper
from datahub.ingestion.api.common import PipelineContext
from datahub.ingestion.api.source import MetadataWorkUnitProcessor, Source, SourceReport
from datahub.ingestion.api.workunit import MetadataWorkUnit
from datahub.metadata.schema_classes import GenericAspectClass, MetadataChangeProposalClass

from lineferry import clock
from lineferry._util.summary_log import alert_lines
from lineferry.config.home import find_home
from lineferry.config.recipe import Block, FileSink
from lineferry.config.server import Server
from lineferry.config.settings import load_settings
from lineferry.datahub.delivery.changes import AspectReader, changes_for, next_batch
from lineferry.datahub.delivery.client import Change, Client
from lineferry.datahub.delivery.failures import RequestError
from lineferry.datahub.delivery.file import NoAspectReader, can_hand_over
from lineferry.datahub.delivery.sender import MAX_BATCH_PROPOSALS
from lineferry.errors import LineferryError
from lineferry.naming import urns
from lineferry.pipeline.ingest import reader_for
from lineferry.pipeline.submit import Pipeline
from lineferry.store import Store, upkeep
from lineferry.store.feed import Feed
from lineferry.store.memory import StoredMemory
from lineferry.store.outbox import Outbox, Proposal
from lineferry.summary import Notice, Notices, Summary

__all__ = ["DbtSource", "OpenLineageSource", "SodaSource"]

_ALL = 2**62
_TAKEN_BACK = "taken back"


@dataclass(frozen=True)
class _HandoverPipeline(Pipeline):
    """Hands the outbox to DataHub's pipeline instead of writing it to a file."""

    destination: str = ""
    handed_over: list[Proposal] = field(default_factory=list)

    @property
    def address(self) -> str:
        return self.destination

    def _conclude(self, feed: Feed, summary: Summary, *, full: bool) -> Summary:
        outbox = Outbox(self.store, feed.destination)
        self.handed_over.extend(next_batch(outbox, up_to=_ALL, limit=_ALL, max_bytes=_ALL))
        outbox.acknowledge(self._done_with(feed.destination))
        upkeep.expire(self.store, self.settings.retention_days)
        return summary

    def _done_with(self, destination: int) -> list[Proposal]:
        memory, now = StoredMemory(self.store, self.address), clock.now()
        earlier = memory.recall(_TAKEN_BACK, dict[str, int]) or {}
        done, repeated_since = [], {}
        for proposal in self.handed_over:
            change = urns.guid({"id": proposal.id, "paths": sorted(proposal.removals)})
            since = earlier.get(change, now)
            if _takes_back(proposal) and now - since < self.settings.refresh_days * clock.DAY:
                repeated_since[change] = since
            else:
                done.append(proposal)
        memory.remember(_TAKEN_BACK, repeated_since)
        memory.save(destination)
        return done


def _takes_back(proposal: Proposal) -> bool:
    """A status is that of a retirement, or of the return from one."""
    return bool(proposal.removals) or proposal.aspect == "status"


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
        with Store.open(find_home(), create=not trial) as store:
            pipeline = _HandoverPipeline(
                store, load_settings(), FileSink(filename=""), dry_run=trial, destination=address
            )
            read = reader_for(self._source)
            summary = pipeline.record(read, pipeline_name=ctx.pipeline_name)
            # With no server of its own, the pipeline delivers only the alerts.
            pipeline.deliver(summary)
        self._warn(summary.notices)
        for level, line in alert_lines(summary):
            if level > logging.INFO:
                self._report.warning("An alert was not delivered", context=line)
        return pipeline.handed_over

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
