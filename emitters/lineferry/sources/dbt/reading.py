"""The facts of one project, from its manifest and the files that came with it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from lineferry._util.parallel import Workers
from lineferry.model import Fact, Result, Run
from lineferry.sources.dbt.artifacts import Sources
from lineferry.sources.dbt.checks import CheckBuilder
from lineferry.sources.dbt.contracts import Contracts
from lineferry.sources.dbt.freshness import freshness_facts
from lineferry.sources.dbt.history import read_history
from lineferry.sources.dbt.inventory import scope_of
from lineferry.sources.dbt.lineage import LineageFinder
from lineferry.sources.dbt.models import Describer
from lineferry.sources.dbt.project import Project
from lineferry.sources.dbt.results import Execution, model_runs, test_results
from lineferry.sources.dbt.tracing import Tracer
from lineferry.sources.dbt.unchanged import ResultsNote, UnchangedNodes, digest_of
from lineferry.sources.history import FoundFiles


class ProjectReading:
    """Does the slow work at once, and gives the facts within the store's transaction."""

    def __init__(
        self,
        project: Project,
        origin: str,
        results: FoundFiles,
        sources: Sequence[Sources],
        workers: Workers | None,
    ) -> None:
        self._project = project
        self._origin = origin
        self._results = results
        self._sources = sources
        self._unchanged = UnchangedNodes(project, origin, scope_of(project, origin))
        tracer = Tracer(project, workers, unchanged=self._unchanged.datasets)
        self._digest = self._unchanged.results_digest(results.fingerprint())
        self._note = self._unchanged.earlier_results(self._digest)
        self._executions = None if self._note else self._read_results()
        """None while the results that the last run recorded seem to do."""
        self._finder = LineageFinder(project, tracer, self._skipped())

    def facts(self) -> Iterator[Fact]:
        project, unchanged = self._project, self._unchanged
        enabled = project.options.entities_enabled
        if not unchanged.confirm():
            self._finder = LineageFinder(project, Tracer(project), self._skipped())
        # The checks go first, which gives the SQL tracer's workers a head start on the models.
        # Small facts are made in one stretch, since recording in between evicts the CPU's cache.
        checks = CheckBuilder(project, self._finder, unchanged)
        yield from list(checks.statements())
        executions = self._executions_for(checks)
        if enabled.test_results:
            yield from list(self._counting(test_results(executions, checks.of_test, project)))
        describer = Describer(project, self._finder, unchanged)
        yield from describer.datasets()
        yield from describer.hooks(self._origin)
        yield from describer.exposures()
        yield from freshness_facts(self._sources, project)
        if project.options.ingest_contracts:
            yield from Contracts(project, self._finder, checks.of_test).facts(executions)
        yield from list(self._counting(model_runs(executions, describer.inputs, project)))
        yield from unchanged.conclude(self._note, results_kept=self._executions is None)

    def _skipped(self) -> set[str]:
        if self._executions is None:
            return self._note.skipped if self._note else set()
        return _skipped_in(self._executions)

    def _read_results(self) -> list[Execution]:
        project, (named, matched) = self._project, self._results
        said = project.notices.count
        executions = read_history(named, matched, project, self._origin)
        # A glob's files are read once anyway. Contracts have results, and no notes.
        is_plain = not (matched or project.options.ingest_contracts)
        is_noted = is_plain and project.notices.count == said
        self._note = ResultsNote(self._digest, _skipped_in(executions)) if is_noted else None
        return executions

    def _executions_for(self, checks: CheckBuilder) -> list[Execution]:
        """None at all if the last run recorded the same results, for the same checks."""
        places = digest_of(checks.of_test)
        if self._executions is None:
            are_standing = self._unchanged.are_standing(chain(*checks.of_test.values()))
            if self._note and self._note.checks == places and are_standing:
                return []
            self._executions = self._read_results()
        if self._note:
            self._note.checks = places
        return self._executions

    def _counting(self, events: Iterable[Result | Run]) -> Iterator[Result | Run]:
        """Note how many they are, for the summary of a run that leaves them out."""
        results, runs = set(), set()
        for event in events:
            if isinstance(event, Result):
                results.add((event.check, event.at, event.run, event.outcome.value))
            elif not event.unsent:
                runs.add(event.urn)
            yield event
        if self._note and self._executions is not None:
            self._note.outcomes.update(Counter(outcome for *_, outcome in results))
            self._note.runs += len(runs)


def described_again(project: Project, origin: str) -> Iterator[Fact]:
    """The statements of a manifest that was read before, with what has become known since."""
    finder = LineageFinder(project, Tracer(project), ())
    checks, describer = CheckBuilder(project, finder), Describer(project, finder)
    yield from checks.statements()
    yield from describer.datasets()
    yield from describer.hooks(origin)
    yield from describer.exposures()
    if project.options.ingest_contracts:
        yield from Contracts(project, finder, checks.of_test).facts([])


def _skipped_in(executions: Iterable[Execution]) -> set[str]:
    return {each.node for each in executions if each.status == "skipped"}
