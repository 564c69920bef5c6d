"""Reads run_results files, and each file of a history only once."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import msgspec

from lineferry.model import MemoryRecord
from lineferry.naming import urns
from lineferry.sources.dbt import artifacts
from lineferry.sources.dbt.dates import correct_times
from lineferry.sources.dbt.project import Project
from lineferry.sources.dbt.results import NOT_IN_MANIFEST, Execution, executions_in
from lineferry.sources.dbt.targets import RunLocation, run_location
from lineferry.sources.files import File

_MEND_A_HISTORY = "Replace or remove that file, or narrow the glob."


class _Read(msgspec.Struct, array_like=True):
    version: str
    unknown: list[str]
    """Nodes that the manifest lacked. If one turns up, the file has more to give."""


class ReadResults(MemoryRecord):
    """The files of a glob that one recipe has read for one project."""

    stored_as = "dbt results files"

    setup: str = ""
    files: dict[str, _Read] = {}


class BuildsInPlace(MemoryRecord):
    """A recipe has lately had results for the very tables of its manifest."""

    stored_as = "dbt builds in place"
    lasting = False


class _Invocation(NamedTuple):
    file: File
    artifact: artifacts.RunResults
    ran: RunLocation


def read_history(
    named: Sequence[File], matched: Sequence[File], project: Project, origin: str
) -> list[Execution]:
    """Executions in order of time. Of the files that a glob `matched`, only new ones are read."""
    context, notices = project.context, project.notices
    key, setup = f"{origin} {project.name}", _setup(project)
    before = context.memory.recall(ReadResults, key) or ReadResults()
    earlier = before.files if before.setup == setup and not context.read_again else {}
    done = {
        file.name: read
        for file in matched
        if (read := earlier.get(file.name))
        and read.version == file.version
        and project.nodes.keys().isdisjoint(read.unknown)
    }
    for name in done:
        notices.skip(name, "read in an earlier run")
    files = list({file.name: file for file in (*named, *matched) if file.name not in done}.values())
    invocations = _decode(files, {file.name for file in named}, project)
    correct_times(((each.file.name, each.artifact) for each in invocations), context.times)
    found_in = [list(executions_in(each.artifact, each.file.name, notices)) for each in invocations]
    executed = [each.ran for each, found in zip(invocations, found_in, strict=True) if found]
    builds_in_place = _builds_in_place(executed, project, origin)
    executions: list[Execution] = []
    for number, ((file, _, ran), found) in enumerate(zip(invocations, found_in, strict=True), 1):
        if found and ran.elsewhere:
            found = _about_our_tables(found, file, ran, project, strictly=builds_in_place)
        absent = (each.node for each in found if each.node not in project.nodes)
        unknown = [node for node in absent if node not in project.relays]
        for node in unknown:
            notices.skip(node or f"a nameless result in {file.name}", NOT_IN_MANIFEST)
        done[file.name] = _Read(file.version, unknown)
        executions += found
        context.progress("Reading run results", number, len(files))
    if matched:
        context.memory.remember(key, ReadResults(setup, done))
    return sorted(executions, key=lambda each: each.at)


def _builds_in_place(executed: list[RunLocation], project: Project, origin: str) -> bool:
    """Not so for a team that builds and tests in a staging database, and then swaps it in."""
    memory, key = project.context.memory, f"{origin} {project.name}"
    if any(ran.here and not ran.is_another_target for ran in executed):
        memory.remember(key, BuildsInPlace())
    return memory.recall(BuildsInPlace, key) is not None


def _about_our_tables(
    found: list[Execution], file: File, ran: RunLocation, project: Project, *, strictly: bool
) -> list[Execution]:
    notices, example = project.notices, min(ran.elsewhere.values())
    cause = f"ran on other tables than the manifest's, such as {example}"
    if not strictly:
        reason = f"it {cause}; it counts for them only because no run on them is known"
        notices.warn(file.name, f"{reason}. Unless those were swapped in, leave it out")
        return found
    if ran.is_another_target:
        notices.skip(file.name, f"it {cause}, so it is of another dbt target")
        return []
    notices.skip(file.name, f"those of its nodes that {cause}")
    return [each for each in found if each.node not in ran.elsewhere]


def _setup(project: Project) -> str:
    """Whatever, once changed, gives old results another URN, table, verdict or destination."""
    options = project.options.apart_from_paths()
    return urns.guid({"options": options, "setup": project.context.setup})


def _decode(files: Sequence[File], named: set[str], project: Project) -> list[_Invocation]:
    decode = partial(_decode_one, named=named, project=project)
    if len(files) < 2:
        return [decode(file) for file in files]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(project.options.artifact_read_concurrency) as pool:
        return list(pool.map(decode, files))


def _decode_one(file: File, named: set[str], project: Project) -> _Invocation:
    remedy = None if file.name in named else _MEND_A_HISTORY
    artifact = artifacts.decode(file, artifacts.RunResults, remedy)
    ran = run_location(artifact.results, project)
    for result in artifact.results:
        result.compiled_code = None  # It is most of a long history's memory.
    return _Invocation(file, artifact, ran)
