"""Corrects the times in dbt's artifacts that lie in the future."""

from collections.abc import Iterable, Iterator
from typing import Any

from lineferry.sources.dbt.artifacts import CatalogFile, Manifest, RunResults, Sources
from lineferry.sources.files import Timestamp
from lineferry.sources.times import Times

Artifact = Manifest | CatalogFile | RunResults | Sources


def correct_times(artifacts: Iterable[tuple[str, Artifact]], times: Times) -> None:
    """Change them in place. Each artifact comes after the name that a warning gives it."""
    wrong = [
        (name, (run, at), part, field)
        for name, artifact in artifacts
        for run in [artifact.metadata.invocation_id or ""]
        for part, field in _dated_parts(artifact)
        if (at := getattr(part, field)) and times.is_wrong(run, int(at))
    ]
    corrected = times.corrections((name, (run, int(at))) for name, (run, at), _, _ in wrong)
    for _, moment, part, field in wrong:
        setattr(part, field, Timestamp(corrected[moment]))


def _dated_parts(artifact: Artifact) -> Iterator[tuple[Any, str]]:
    yield artifact.metadata, "generated_at"
    if isinstance(artifact, RunResults):
        for timing in (each for result in artifact.results for each in result.timing or ()):
            yield from ((timing, "started_at"), (timing, "completed_at"))
    elif isinstance(artifact, Sources):
        yield from ((result, "snapshotted_at") for result in artifact.results)
