"""The only way into the store. Commands, hooks, operators and the spool all call `submit`."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import msgspec

from lineferry._util.masking import masked
from lineferry.config.home import Home
from lineferry.config.recipe import FileSink
from lineferry.config.server import Server
from lineferry.config.settings import Settings
from lineferry.datahub.delivery import rest
from lineferry.datahub.delivery.client import load_sdk
from lineferry.datahub.delivery.file import write_file
from lineferry.datahub.projection import Projection, catch_up
from lineferry.pipeline import transformers
from lineferry.pipeline.ignoring import IgnoreFilter, apply_new_patterns
from lineferry.pipeline.masking import MaskingMemory, MaskingNamer, masked_facts, masked_notices
from lineferry.pipeline.monitoring import Monitoring
from lineferry.pipeline.name_changes import NameChanges
from lineferry.pipeline.recorded import RecordedStatements
from lineferry.pipeline.recorder import Recorder
from lineferry.pipeline.repeats import Repeats, UnchangedError
from lineferry.pipeline.submission import Submission
from lineferry.sources import Context, Reading
from lineferry.sources.times import Times
from lineferry.store import Store, upkeep
from lineferry.store.memory import StoredMemory
from lineferry.store.outbox import Outbox
from lineferry.summary import Delivery, Notices, Progress, Summary, no_progress

if TYPE_CHECKING:
    from lineferry.alerts.review import Review


@dataclass(frozen=True)
class Handover:
    """A sink that takes the proposals itself, as DataHub's own pipeline does."""

    address: str
    take: Callable[[Outbox], None]
    """Called within the transaction that queued them."""


Sink = Server | FileSink | Handover | None
"""None keeps everything in the store, until a server is set."""


@dataclass(frozen=True)
class Pipeline:
    """One store and one destination."""

    store: Store
    settings: Settings
    sink: Sink
    progress: Progress = no_progress
    dry_run: bool = False
    queued: rest.QueueingTime = field(default_factory=rest.QueueingTime)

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
        with Store.open(home, create=not dry_run) as store:
            yield cls(store, settings, sink, progress, dry_run)

    @property
    def address(self) -> str | None:
        """The destination's name in the store. All files share one history."""
        if isinstance(self.sink, FileSink):
            return "file"
        return self.sink.address if self.sink else None

    def submit(self, submission: Submission, *, full: bool = False) -> Summary:
        """Record a source, let the alerts react and queue its proposals: all of that, or nothing.

        Secrets are masked on the way in. No server is asked or told. With `full`, what has not
        changed is queued too.
        """
        notices, memory = submission.notices, self.store.memory()
        chain = transformers.load(submission.transformers, self._server, submission.pipeline_name)
        # A file is replaced, and another pipeline may have failed, so they get all each time.
        resend = full or isinstance(self.sink, FileSink | Handover)
        # As text, since the options of a transformer may be any objects.
        blocks = repr([(each.name, each.config) for each in submission.transformers or ()])
        # What was ignored in a file is to be had only by reading it again.
        shaping = (self.settings.naming, self.settings.monitor_options, *self.settings.ignore)
        setup = (shaping, submission.pipeline_name, chain.added, blocks, self.address)
        repeats = Repeats(
            self.store.origins, (setup, notices.all()), enabled=not (resend or chain.theirs)
        )
        recorded = RecordedStatements(self.store)
        context = self._context(submission, memory, recorded, repeats, setup, read_again=resend)
        try:
            reading = submission.read(context)
        except UnchangedError as unchanged:
            return self._repeat(unchanged.origin, unchanged.summary)

        def prepare_delivery() -> None:
            if summary.delivery.waiting:
                load_sdk()

        with (
            self.store.transaction(keep=not self.dry_run, meanwhile=prepare_delivery),
            self.queued.noted(),
        ):
            memory.read_anew()
            review = self._review()
            taken_back = apply_new_patterns(self.store, self.settings)
            projection = self._projection(reading, chain, resend) if submission.subscribes else None
            names = NameChanges(self.store, context, is_dbt=reading.has_models)
            summary = self._record(names.watching(reading), context, recorded, chain, projection)
            summary.notices = masked_notices(notices.all())
            summary.bad_files = {name: masked(why) for name, why in context.bad_files.items()}
            memory.save()
            if not summary.bad_files:  # Those may be readable next time, though they look the same.
                repeats.note(reading.origin, summary)
            # After the summary is noted, so that a repeat of this run does not say it again.
            summary.notices = summary.notices + masked_notices(names.conclude())
            summary.ignored = max(summary.ignored, taken_back)
            return self._conclude(summary, review, projection, full=full)

    def keep_up(self, summary: Summary, notices: Notices) -> None:
        """Queue what no new input causes: missed changes, refreshes, late tables, silent checks."""
        with self.store.transaction():
            review = self._review()
            summary.ignored += apply_new_patterns(self.store, self.settings)
            Monitoring(self.store, self.settings).keep_up()
            if self._server:
                destination = self.store.destinations.add(self._server.address)
                catch_up(self.store, destination)
                upkeep.refresh(self.store, destination, self.settings.refresh_days)
            if review:
                for notice in review.conclude(silence=True):
                    notices.warn(notice.subject, notice.reason)
            upkeep.expire(self.store, self.settings.retention_days)

    def deliver(self, summary: Summary) -> Summary:
        """Send what waits for the server and the channels, and say in `summary` how far it got."""
        if self.dry_run:
            return summary
        with self._sending_alerts(summary):
            if self._server:
                patience = self.settings.retry_seconds
                summary.delivery = rest.deliver(
                    self.store, self._server, patience, self.progress, self.queued
                )
        upkeep.shrink(self.store)
        return summary

    @property
    def _server(self) -> Server | None:
        return self.sink if isinstance(self.sink, Server) else None

    def _context(
        self,
        submission: Submission,
        memory: StoredMemory,
        recorded: RecordedStatements,
        repeats: Repeats,
        setup: object,
        *,
        read_again: bool,
    ) -> Context:
        return Context(
            self.settings,
            MaskingNamer(self.settings),
            MaskingMemory(memory),
            recorded,
            Times(memory, submission.notices),
            submission.notices,
            self.progress,
            submission.pipeline_name,
            setup=hashlib.sha256(msgspec.json.encode(setup)).hexdigest()[:32],
            read_again=read_again,
            stop_if_unchanged=repeats.stop_if_unchanged,
            destination=self.address,
        )

    def _projection(
        self, reading: Reading, chain: transformers.Chain, resend: bool
    ) -> Projection | None:
        if self.address is None:
            return None
        destination, rewrite = self.store.destinations.add(self.address), chain.rewrite(reading)
        return Projection(self.store, destination, reading.origin, resend=resend, rewrite=rewrite)

    def _record(
        self,
        reading: Reading,
        context: Context,
        recorded: RecordedStatements,
        chain: transformers.Chain,
        projection: Projection | None,
    ) -> Summary:
        transformed = chain.theirs is not None
        recorder = Recorder(self.store, reading, context.namer, projection, transformed=transformed)
        recorded.before_reading = recorder.record_pending
        monitoring = Monitoring(self.store, self.settings)
        ignoring = IgnoreFilter(self.store, self.settings.ignore, reading, context.namer)
        facts = monitoring.noting(ignoring.apply(masked_facts(chain.apply(reading, recorded))))
        with projection.running() if projection else nullcontext():
            summary = recorder.record(facts)
        summary.ignored = ignoring.count
        monitoring.react(reading, projection, resend=context.read_again)
        if self.settings.aliases:
            self.store.index.remove_renamed(context.namer.aliased)
        return summary

    def _repeat(self, origin: str, summary: Summary) -> Summary:
        """Conclude a run whose source has nothing new to say."""
        with self.store.transaction(keep=not self.dry_run), self.queued.noted():
            apply_new_patterns(self.store, self.settings)
            projection = self._projection(Reading(origin, ()), transformers.Chain(), resend=False)
            return self._conclude(summary, self._review(), projection, full=False)

    def _conclude(
        self,
        summary: Summary,
        review: "Review | None",
        projection: Projection | None,
        *,
        full: bool,
    ) -> Summary:
        """The end of a submission's transaction."""
        summary.dry_run = self.dry_run
        destination = self.store.destinations.add(self.address) if self.address else None
        if destination and self._server:
            catch_up(self.store, destination)
        if review:
            summary.notices += review.conclude(full=full)
        if projection and self._server:
            feed = projection.feed
            if full:
                upkeep.resend_all(self.store, feed.id)
            upkeep.refresh(self.store, feed.destination, self.settings.refresh_days, feed.id)
        if destination:
            self._hand_over(Outbox(self.store, destination), summary)
        upkeep.expire(self.store, self.settings.retention_days)
        return summary

    def _hand_over(self, outbox: Outbox, summary: Summary) -> None:
        """A server gets its proposals after the commit, and any other sink before."""
        if isinstance(self.sink, Handover):
            self.sink.take(outbox)
        elif isinstance(self.sink, FileSink) and not self.dry_run:
            left_out = Notices()
            summary.delivery = write_file(outbox, self.sink.filename, left_out)
            summary.notices += left_out.all()
        else:
            name = self.sink.filename if isinstance(self.sink, FileSink) else self.address
            self.queued.waiting = outbox.count("waiting")
            summary.delivery = Delivery(destination=name, waiting=self.queued.waiting)

    def _review(self) -> "Review | None":
        server = self._server.address if self._server else None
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
