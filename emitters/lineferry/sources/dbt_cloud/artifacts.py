"""Downloads what new runs left: every step's results, and the newest manifest and catalog."""

from collections.abc import Iterator, Sequence

from lineferry._util.text import one_line
from lineferry.sources.dbt_cloud.api import ERROR, FINISHED, SUCCESS, CloudApi, CloudRun, RunStep
from lineferry.summary import Notices, Progress

_OVERRIDDEN = "it built into another schema than the job's own, as a CI run does"


class RunArtifacts:
    """Each of the four holds files by name. Runs share few bytes, but a run's steps share many."""

    def __init__(self, api: CloudApi, notices: Notices) -> None:
        self._api, self._notices = api, notices
        self.manifest: dict[str, bytes] = {}
        self.catalog: dict[str, bytes] = {}
        self.results: dict[str, bytes] = {}
        self.sources: dict[str, bytes] = {}

    def download(self, ids: Sequence[int], progress: Progress) -> None:
        runs = []
        for number, run in enumerate(map(self._api.run, ids), 1):
            if run.trigger and run.trigger.schema_override:
                self._notices.skip(_name(run), _OVERRIDDEN)
            else:
                runs.append(run)
                self._take_results(run)
            progress("Reading dbt Cloud's runs", number, len(ids))
        runs.sort(key=lambda run: (run.finished_at or 0, run.id), reverse=True)
        self.manifest = self._newest(runs, "manifest.json")
        self.catalog = self._newest(runs, "catalog.json") if self.manifest else {}
        if self.results and not self.manifest:
            for name in self.results:
                self._notices.skip(name, "its run has no manifest to say what the results are of")

    def _take_results(self, run: CloudRun) -> None:
        steps = _finished_steps(run)
        # `dbt docs generate` only compiles, and its successes are no results.
        executing = [
            e for e in steps if e.status != SUCCESS or "docs generate" not in (e.name or "")
        ]
        results = _distinct(self._found(run, executing, "run_results.json"))
        sources = _distinct(self._found(run, steps, "sources.json"))
        self.results |= results
        self.sources |= sources
        failed = [step for step in steps if step.status == ERROR]
        explained = {name.rpartition("/")[0] for name in (*results, *sources)}
        silent = [step for step in failed if _name(run, step) not in explained]
        if silent or (run.status != SUCCESS and not (results or sources)):
            what = "failed" if run.status == ERROR or silent else "was cancelled"
            cause = one_line((silent and silent[0].name) or run.status_message or "no cause given")
            self._notices.warn(_name(run), f"it {what} where dbt wrote no results: {cause}")

    def _newest(self, runs: Sequence[CloudRun], file: str) -> dict[str, bytes]:
        for run in runs:
            for name, data in self._found(run, _finished_steps(run)[::-1], file):
                return {name: data}
        return {}

    def _found(
        self, run: CloudRun, steps: Sequence[RunStep], file: str
    ) -> Iterator[tuple[str, bytes]]:
        for step in steps:
            if (data := self._api.artifact(run.id, step.index, file)) is not None:
                yield f"{_name(run, step)}/{file}", data


def _finished_steps(run: CloudRun) -> list[RunStep]:
    steps = (step for step in run.run_steps or () if step.status in FINISHED)
    return sorted(steps, key=lambda step: step.index)


def _distinct(files: Iterator[tuple[str, bytes]]) -> dict[str, bytes]:
    """The steps of a run share a folder, so a later one may still hold an earlier one's file."""
    first: dict[bytes, str] = {}
    for name, data in files:
        first.setdefault(data, name)
    return {name: data for data, name in first.items()}


def _name(run: CloudRun, step: RunStep | None = None) -> str:
    return f"dbt Cloud run {run.id}" + (f", step {step.index}" if step else "")
