"""Finds the measurements in a submission, and answers with the facts of their monitors."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

import msgspec

from lineferry import clock
from lineferry.config.documents import listed
from lineferry.config.monitors import MonitorOptions
from lineferry.config.settings import Settings
from lineferry.model import (
    Check,
    Event,
    MemoryRecord,
    Profile,
    Result,
    Retirement,
    Run,
    Statement,
    Update,
)
from lineferry.monitors.judging import SeriesJudge
from lineferry.monitors.series import LARGEST_VALUE, Past
from lineferry.monitors.wording import MonitorResults, check_of
from lineferry.naming.patterns import fits_any
from lineferry.queries.graph import Graph, is_table
from lineferry.queries.metrics import Metric, Quantity, Sample, samples_in, stored_samples
from lineferry.sources import ScopedFact, within
from lineferry.store import Store
from lineferry.store.monitors import MonitorRow
from lineferry.store.results import env_of


class MonitorUpkeep(MemoryRecord):
    """When the monitors were last tidied, and under which options."""

    stored_as = "monitor upkeep"

    at: int = 0
    options: str = ""


class Monitors:
    """Runs the monitors in one transaction. With `monitors` off, it only retires them."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._options = settings.monitor_options
        self._retention = round(settings.retention_days * clock.DAY)
        self._checks: dict[str, Check] = {}
        self._events: list[Event] = []
        self._watches = cache(self._is_watched)

    def noting(self, facts: Iterable[ScopedFact]) -> Iterator[ScopedFact]:
        """Pass a source's facts on, and keep those that may hold a measurement."""
        for scope, fact in facts:
            if isinstance(fact, Statement):
                self._checks.update((e.urn, e) for e in fact.facts if isinstance(e, Check))
            elif isinstance(fact, Result | Run | Update | Profile):
                self._events.append(fact)
            yield scope, fact

    def verdicts(self, origin: str, *, repeat: bool) -> list[ScopedFact]:
        """The monitors' checks and results for what was noted, which must be recorded by now.

        With `repeat`, measurements that were judged before have their results again.
        """
        if not (self._options and self._events):
            return []
        saved, graph = self._store.monitors, Graph(self._store)
        metrics, samples = self._by_monitor(self._noted_samples(graph))
        known = {each.check_urn: each for each in saved.named(metrics)}
        # A new monitor starts from all that the store already has of its series.
        new = {urn: metric for urn, metric in metrics.items() if urn not in known}
        for urn, earlier in self._stored_samples(new.values(), graph).items():
            if urn in new:
                samples[urn] = earlier | samples[urn]

        monitors = known | {urn: _monitor(urn, metric, origin) for urn, metric in new.items()}
        # What a person retired comes back only with a later measurement, as any check does.
        live = {u for u, e in monitors.items() if e.is_current or max(samples[u]) > e.last_at}
        for urn, monitor in monitors.items():
            if (latest := max(samples[urn])) >= monitor.last_at:
                monitor.reporter = samples[urn][latest].reporter or monitor.reporter
                monitor.source = metrics[urn].source
        judged = list(self._judge(monitors, samples, self._options, repeat=repeat))
        saved.save(monitors.values())
        saved.save_points((e.monitor.check_urn, point) for e in judged for point in e.points)

        live -= {each.check_urn for each in saved.unreported()}
        facts: list[ScopedFact] = []
        for each in judged:
            if (urn := each.monitor.check_urn) in live:
                # A weekday that it has not seen yet does not undo the verdicts on the others.
                is_learning = each.is_learning and not self._store.results.check(urn)
                check = check_of(each.monitor, metrics[urn], is_learning=is_learning)
                facts += within(each.monitor.scope, [Statement(urn, (check,)), *each.results])
        return facts

    def overdue(self) -> list[ScopedFact]:
        """A result for each table whose update is late by now, unless it already has one."""
        if not self._options:
            return []
        late, facts = self._store.monitors.newly_overdue(clock.now()), list[ScopedFact]()
        for monitor in late:
            assert monitor.due_at is not None
            results_of = MonitorResults(monitor, fail=self._options.fail)
            facts.append((monitor.scope, results_of.overdue(monitor.last_at, monitor.due_at)))
            monitor.is_overdue = 1
        self._store.monitors.save(late)
        return facts

    def retirements(self) -> list[ScopedFact]:
        """Retire the monitors that the settings no longer ask for, or that nothing reports to."""
        saved, memory, now = self._store.monitors, self._store.memory(), clock.now()
        gone = saved.unreported()
        options = msgspec.json.encode(self._options).decode()
        last = memory.recall(MonitorUpkeep, "") or MonitorUpkeep()
        if options != last.options or not 0 <= now - last.at < min(self._retention, clock.DAY):
            unwanted = [e for e in saved.all() if not self._watches(e.table_urn, e.quantity)]
            gone += unwanted
            saved.delete([each.check_urn for each in unwanted])
            # If they are wanted again, an unchanged input must be read again.
            self._store.origins.forget_runs({each.scope.split(" ", 2)[2] for each in unwanted})
            saved.expire(now - self._retention)
            memory.remember("", MonitorUpkeep(now, options))
            memory.save()
        return [(each.scope, Retirement(each.check_urn)) for each in gone if each.is_current]

    def _is_watched(self, table: str, quantity: str) -> bool:
        options = self._options
        if options is None or quantity not in options.watch or not is_table(table):
            return False
        if options.exclude and fits_any(table, listed(options.exclude)):
            return False
        return not options.tables or fits_any(table, listed(options.tables))

    def _noted_samples(self, graph: Graph) -> Iterator[tuple[Metric, Sample]]:
        # A late result comes without its check, which a later statement describes.
        named = {each.check for each in self._events if isinstance(each, Result)}
        others = self._store.results.checks(named - self._checks.keys())
        return samples_in(self._events, [*self._checks.values(), *others], graph, self._wanted)

    def _stored_samples(
        self, metrics: Iterable[Metric], graph: Graph
    ) -> dict[str, dict[int, Sample]]:
        if not (tables := {each.table for each in metrics}):
            return {}
        return self._by_monitor(stored_samples(self._store, graph, tables, self._wanted))[1]

    @property
    def _wanted(self) -> set[Quantity]:
        return set(map(Quantity, self._options.watch if self._options else ()))

    def _by_monitor(
        self, found: Iterable[tuple[Metric, Sample]]
    ) -> tuple[dict[str, Metric], dict[str, dict[int, Sample]]]:
        """The metric and the samples of each wanted monitor, by its URN."""
        by_metric: dict[Metric, dict[int, Sample]] = defaultdict(dict)
        for metric, sample in found:
            if abs(sample.value) < LARGEST_VALUE:  # NaN fails this comparison too.
                by_metric[metric][sample.at] = sample
        metrics: dict[str, Metric] = {}
        samples: dict[str, dict[int, Sample]] = {}
        for metric, own in sorted(by_metric.items(), key=lambda each: max(each[1])):
            if self._watches(metric.table, metric.quantity):
                urn = metric.urn
                metrics[urn], samples[urn] = metric, samples.get(urn, {}) | own
        return metrics, samples

    def _judge(
        self,
        monitors: dict[str, MonitorRow],
        samples: dict[str, dict[int, Sample]],
        options: MonitorOptions,
        *,
        repeat: bool,
    ) -> Iterator[SeriesJudge]:
        in_order = {urn for urn, each in monitors.items() if min(samples[urn]) > each.last_at}
        needed = self._store.monitors.needed_points(in_order)
        whole = self._store.monitors.points(monitors.keys() - in_order)
        for urn, monitor in monitors.items():
            judging = SeriesJudge(monitor, options)
            if urn in whole:
                judging.merge(whole[urn], samples[urn], repeat=repeat)
            else:
                judging.append(Past(*needed.get(urn, ())), samples[urn])
            yield judging


def _monitor(urn: str, metric: Metric, origin: str) -> MonitorRow:
    # A scope decides which servers get its facts, and each env or recipe may have its own.
    scope = f"monitors {env_of(metric.table)} {origin}"
    return MonitorRow(urn, metric.table, metric.quantity.value, metric.name, metric.source, scope)
