"""Merges the checks that events report: their results, and which of them crashed or are gone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec.structs import replace

from lineferry.model import Inventory, Statement
from lineferry.sources import Context, ScopedFact, within
from lineferry.sources.memory import RecordCache
from lineferry.sources.openlineage.checks import check_facts, check_urn
from lineferry.sources.openlineage.dbt_tests import DbtTestResults
from lineferry.sources.openlineage.instances import InstanceFindings
from lineferry.sources.openlineage.job_checks import JobChecks
from lineferry.sources.openlineage.merging_tables import table_subject
from lineferry.sources.openlineage.records import EventFacts, ReportedCheck, RunIdentity
from lineferry.sources.openlineage.state import JobState, RunState, key_in_env


class CheckMerger:
    """Serves one merge: add each event's findings, and then draw the `facts`."""

    def __init__(self, context: Context, job_state: Callable[[str], JobState | None]) -> None:
        self._context = context
        self._instances = RecordCache(context.memory, InstanceFindings)
        self._job_checks = RecordCache(context.memory, JobChecks)
        self._checks_of: dict[str, set[str]] = defaultdict(set)
        """For each job with a run among the observations, its keys in `_job_checks`."""
        self._findings: list[tuple[ReportedCheck, str]] = []
        """Each with its job."""
        self._dbt = DbtTestResults(context, job_state)
        self._dbt_jobs: set[str] = set()

    def take_dbt_tests(self, seen: EventFacts) -> EventFacts:
        """Add dbt's tests, which go to their project and not to the job, and return the rest."""
        tests = [each for each in seen.findings if self._dbt.takes(each)]
        if not (tests or seen.cosmos):
            return seen
        job = seen.place.job if seen.place else ""
        self._dbt_jobs.add(job)
        # dbt-ol repeats a run's results in its START event.
        self._dbt.add([] if seen.starts else tests, job, seen.cosmos, seen.env)
        return replace(seen, findings=[each for each in seen.findings if not self._dbt.takes(each)])

    def add_without_run(self, findings: Iterable[ReportedCheck], job: str) -> None:
        self._findings += [(finding, job) for finding in findings]

    def add_in_run(self, seen: EventFacts, place: RunIdentity, run: RunState) -> None:
        """Add the event's findings. Those of a START event wait in the run for its end."""
        for finding in seen.findings:
            check = check_urn(finding, place.job)
            if not seen.starts:
                run.reported.add(check)
                run.early_findings.pop(check, None)
                self._add_finding(finding, place)
                if checks := self._checks_in(run.env, place):
                    checks.add_report(check, finding, place.run, declared=seen.declared)
            elif check not in run.reported:
                run.early_findings[check] = finding

    def facts(self, runs: list[RunState], jobs: Mapping[str, JobState]) -> Iterator[ScopedFact]:
        """`runs` and `jobs` are those that the merge has touched, in their final state."""
        for run in runs:
            self._add_run(run)
        for key, instances in self._instances.edited.items():
            self.add_without_run(instances.verdicts(), key.partition("\n")[0])
        errors = [(job, error) for job in self._checks_of for error in self._crash_errors(job)]
        for finding, job in sorted(self._findings, key=lambda each: each[0].at):
            yield from within(job or table_subject(finding.table), check_facts(finding, job))
        for job, error in errors:
            # The check is known, and a run that lacks it says nothing new of its definition.
            yield from ((job, e) for e in check_facts(error, job) if not isinstance(e, Statement))
        yield from self._inventories(jobs)
        yield from self._dbt.facts(runs)
        self._instances.save()
        self._job_checks.save()

    def _add_run(self, run: RunState) -> None:
        for finding in run.early_findings.values() if run.producer_ended else ():
            self._add_finding(finding, run.place)
        if checks := self._checks_in(run.env, run.place):
            checks.add_run(run)

    def _add_finding(self, finding: ReportedCheck, place: RunIdentity) -> None:
        if place.map_index < 0:
            self._findings.append((finding, place.job))
        else:
            key = f"{place.job}\n{place.round} {check_urn(finding, place.job)}"
            self._instances.edit(key, InstanceFindings).add(place.map_index, finding)

    def _checks_in(self, env: str, place: RunIdentity) -> JobChecks | None:
        """The record of the job's checks. A mapped task has none: its work differs each day."""
        if not place.job or place.map_index >= 0:
            return None
        key = key_in_env(env, place.job, self._job_checks.get)
        self._checks_of[place.job].add(key)
        checks = self._job_checks.edit(key, JobChecks)
        checks.env = checks.env or env
        return checks

    def _crash_errors(self, job: str) -> Iterator[ReportedCheck]:
        for key in sorted(self._checks_of[job]):
            checks = self._job_checks.edited[key]
            checks.forget_renamed(self._context.namer.aliased)
            if job in self._dbt_jobs:  # The first release kept dbt's tests here.
                checks.forget_undeclared()
            yield from checks.settle()

    def _inventories(self, jobs: Mapping[str, JobState]) -> Iterator[ScopedFact]:
        """Each job's inventory: all the checks it ever reported, less those seen to be gone."""
        reported = defaultdict(set)
        for finding, job in self._findings:
            reported[job].add(check_urn(finding, job))
        for job, state in jobs.items():
            records = [self._job_checks.edited[key] for key in self._checks_of.get(job, ())]
            if known := reported[job].union(*(record.checks for record in records)):
                known.update(self._context.recorded.subjects_in(job))
                yield job, Inventory(state.at, known.difference(*(e.gone() for e in records)))
