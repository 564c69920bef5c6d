"""Downloads what new runs left: every step's results, and the newest manifest and catalog."""

import re
from collections.abc import Iterator, Sequence

from lineferry._util.text import counted, one_line
from lineferry.sources.dbt_cloud.api import ERROR, FINISHED, SUCCESS, CloudApi, CloudRun, RunStep
from lineferry.summary import Notices, Progress

_OVERRIDDEN = "it built into another schema than the job's own, as a CI run does"
_PREPARATION = re.compile(r"Clone |Create profile|Invoke dbt with `dbt deps\b", re.IGNORECASE)
# They are held in memory, and travel as one upload.
_MOST_BYTES_OF_RESULTS = 64 * 2**20


class RunArtifacts:
    """Holds the files of each kind by name."""

    def __init__(self, api: CloudApi, notices: Notices) -> None:
        self._api, self._notices = api, notices
        self.manifest: dict[str, bytes] = {}
        self.catalog: dict[str, bytes] = {}
        self.results: dict[str, bytes] = {}
        self.sources: dict[str, bytes] = {}

    def download(self, ids: Sequence[int], progress: Progress) -> list[int]:
        """Take the newest runs first, and return those for which there was no room."""
        runs, pending = [], sorted(ids)
        while pending and sum(map(len, self.results.values())) < _MOST_BYTES_OF_RESULTS:
            run = self._api.run(pending.pop())
            if run.trigger and run.trigger.schema_override:
                self._notices.skip(_name(run), _OVERRIDDEN)
            else:
                runs.append(run)
                self._take_results(run)
            progress("Reading dbt Cloud's runs", len(ids) - len(pending), len(ids))
        runs.sort(key=lambda run: (run.finished_at or 0, run.id), reverse=True)
        self.manifest = self._newest(runs, "manifest.json")
        self.catalog = self._newest(runs, "catalog.json") if self.manifest else {}
        if self.results and not self.manifest:
            for name in self.results:
                self._notices.skip(name, "its run has no manifest to say what the results are of")
        if pending:
            reason = f"{counted(len(pending), 'older run')} will be read by the next ingest"
            self._notices.warn("dbt Cloud", reason)
        return pending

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
            if _PREPARATION.match(step.name or ""):
                continue
            if (data := self._api.artifact(run.id, step.index, file)) is not None:
                yield f"{_name(run, step)}/{file}", data


def _finished_steps(run: CloudRun) -> list[RunStep]:
    if not run.run_steps:
        return [RunStep(None, run.status)]
    steps = (step for step in run.run_steps if step.status in FINISHED)
    return sorted(steps, key=lambda step: step.index or 0)


def _distinct(files: Iterator[tuple[str, bytes]]) -> dict[str, bytes]:
    """The files without repeats. A later step of a run may still hold an earlier one's."""
    first: dict[bytes, str] = {}
    for name, data in files:
        first.setdefault(data, name)
    return {name: data for data, name in first.items()}


def _name(run: CloudRun, step: RunStep | None = None) -> str:
    return f"dbt Cloud run {run.id}" + (f", step {step.index}" if step and step.index else "")
