"""The way of the data for every entry point: read, record, deliver."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lineferry.config.home import Home, find_home
from lineferry.config.recipe import Block, FileSink
from lineferry.config.server import Server
from lineferry.config.settings import Settings
from lineferry.datahub.aspects import AspectBuilder
from lineferry.datahub.delivery import rest
from lineferry.datahub.delivery.client import load_sdk
from lineferry.datahub.delivery.file import write_file
from lineferry.naming import Namer
from lineferry.pipeline import transformers
from lineferry.pipeline.recorder import Recorder
from lineferry.pipeline.repeats import Repeats, UnchangedError
from lineferry.sources import Context, Reading
from lineferry.store import Store, upkeep
from lineferry.store.facts import FactWriter
from lineferry.store.feed import Feed
from lineferry.store.memory import StoredMemory
from lineferry.store.outbox import Outbox
from lineferry.summary import Delivery, Notices, Progress, Summary, no_progress

if TYPE_CHECKING:
    from lineferry.alerts.review import Review

Sink = Server | FileSink | None
"""None keeps everything local."""


@dataclass(frozen=True)
class Pipeline:
    """One store and one destination."""

    store: Store
    settings: Settings
    sink: Sink
    progress: Progress = no_progress
    dry_run: bool = False

    @classmethod
    @contextmanager
    def open(
        cls,
        home: Home,
        settings: Settings,
        sink: Sink,
        *,
        progress: Progress = no_progress,
        dry_run: bool = False,
    ) -> Iterator["Pipeline"]:
        with Store.open(find_home(home), create=not dry_run) as store:
            yield cls(store, settings, sink, progress, dry_run)

    @property
    def address(self) -> str:
        """The destination's name in the store. All files share one history."""
        if isinstance(self.sink, Server):
            return self.sink.address
        return "file" if self.sink else "local"

    def record(
        self,
        read: Callable[[Context], Reading],
        *,
        notices: Notices | None = None,
        pipeline_name: str | None = None,
        transformer_blocks: Sequence[Block] = (),
        full: bool = False,
    ) -> Summary:
        """Put all that `read` finds on disk, or none of it. No server is asked or told."""
        notices = notices or Notices()
        chain = transformers.load(transformer_blocks, self.sink, pipeline_name)
        namer, memory = Namer(self.settings), StoredMemory(self.store, self.address)
        # A file is replaced, so it must get everything each time.
        resend = full or isinstance(self.sink, FileSink)
        setup = (self.settings.naming, pipeline_name, chain.added, notices.all())
        repeats = Repeats(self.store, self.address, setup, enabled=not (resend or chain.theirs))
        context = Context(
            self.settings,
            namer,
            memory,
            notices,
            self.progress,
            pipeline_name,
            read_again=resend,
            stop_if_unchanged=repeats.stop_if_unchanged,
        )
        try:
            reading = read(context)
        except UnchangedError as unchanged:
            with self.store.transaction(keep=not self.dry_run):
                feed = Feed(self.store, self.address, unchanged.origin, resend=False)
                if review := self._review():
                    unchanged.summary.notices += review.conclude()
                return self._conclude(feed, unchanged.summary, full=False)

        def prepare_delivery() -> None:
            if summary.delivery.waiting:
                load_sdk()

        with self.store.transaction(keep=not self.dry_run, meanwhile=prepare_delivery):
            feed = Feed(self.store, self.address, reading.origin, resend=resend)
            builder = AspectBuilder(namer, reading.keyless) if self.sink else None
            facts, rewrite = FactWriter(self.store), chain.rewrite(reading)
            recorder = Recorder(facts, feed, builder, resend=resend, rewrite=rewrite)
            review = self._review()
            summary = recorder.record(chain.apply(reading), reading.keyless)
            if self.settings.aliases:
                facts.forget_renamed(namer.aliased)
            summary.notices = notices.all()
            memory.save(feed.destination)
            feed.note_inputs(repeats.fingerprint, summary)
            if review:
                summary.notices += review.conclude(full=full)
            return self._conclude(feed, summary, full=full)

    def review(self, notices: Notices) -> None:
        """Queue the alerts that no new result causes, such as those on checks that went silent."""
        if review := self._review():
            with self.store.transaction():
                for notice in review.conclude(silence=True):
                    notices.warn(notice.subject, notice.reason)

    def deliver(self, summary: Summary) -> Summary:
        """Send what waits for the server and the channels, and say in `summary` how far it got."""
        if self.dry_run:
            return summary
        with self._sending_alerts(summary):
            if isinstance(self.sink, Server):
                patience = self.settings.retry_seconds
                summary.delivery = rest.deliver(self.store, self.sink, patience, self.progress)
        return summary

    def _review(self) -> "Review | None":
        server = self.address if isinstance(self.sink, Server) else None
        if self.dry_run or not (self.settings.alerts or (self.settings.incidents and server)):
            return None
        from lineferry.alerts.review import Review

        return Review(self.store, self.settings, server)

    @contextmanager
    def _sending_alerts(self, summary: Summary) -> Iterator[None]:
        if not self.settings.alerts:
            yield
            return
        from lineferry.alerts.sending import Dispatch

        dispatch = Dispatch(self.store, self.settings)
        try:
            yield
        except Exception:
            dispatch.finish()
            raise
        summary.alerts, notices = dispatch.finish()
        summary.notices += notices

    def _conclude(self, feed: Feed, summary: Summary, *, full: bool) -> Summary:
        """The end of a recording's transaction: upkeep, and the file if that is the sink."""
        outbox = Outbox(self.store, feed.destination)
        summary.dry_run = self.dry_run
        if isinstance(self.sink, Server):
            if full:
                upkeep.resend_all(self.store, feed.id)
            upkeep.refresh(self.store, feed.destination, self.settings.refresh_days, feed.id)
            summary.delivery = Delivery(destination=self.address, waiting=outbox.count("waiting"))
        elif self.sink and self.dry_run:
            waiting = outbox.count("waiting")
            summary.delivery = Delivery(destination=self.sink.filename, waiting=waiting)
        elif self.sink:
            left_out = Notices()
            summary.delivery = write_file(outbox, self.sink.filename, left_out)
            summary.notices += left_out.all()
        upkeep.expire(self.store, self.settings.retention_days)
        return summary
