"""Reads run_results files, and each file of a history only once."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from lineferry.model import MemoryRecord
from lineferry.sources.dbt import artifacts
from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.dates import correct_times
from lineferry.sources.dbt.inlined import inlined_in
from lineferry.sources.dbt.project import Project
from lineferry.sources.dbt.results import NOT_IN_MANIFEST, Execution, executions_in
from lineferry.sources.dbt.side_tables import note_flags
from lineferry.sources.dbt.targets import RunLocation, run_location
from lineferry.sources.files import File
from lineferry.sources.history import FileHistory, FoundFiles, read_each, skip_known

_MEND_A_HISTORY = "Replace or remove that file, or narrow the glob."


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
    options = project.options
    history = FileHistory.of(context, f"{origin} {project.name}", options.apart_from_paths())
    # A node that the manifest lacked may have turned up since.
    files = history.unread(FoundFiles([*named], [*matched]), project.nodes.__contains__)
    decode = partial(_decode, named={file.name for file in named}, project=project)
    # Among several projects, one's bad results must not stop the others.
    others = skip_known(history, context) + options.many_projects
    threads = options.artifact_read_concurrency
    decoded = read_each(files, decode, context, others=others, threads=threads)
    invocations = [invocation for _, invocation in decoded]
    correct_times(((each.file.name, each.artifact) for each in invocations), context.times)
    for each in invocations:
        note_flags(each.artifact, project)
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
        history.note(file, unknown)
        executions += found
        context.progress("Reading run results", number, len(files))
    history.save()
    _learn_compiled_sql(executions, project)
    return sorted(executions, key=lambda each: each.at)


def _learn_compiled_sql(executions: list[Execution], project: Project) -> None:
    """Take the SQL in the results, most of which one Cosmos task's manifest lacks."""
    for each in executions:
        if code := each.result.compiled_code:
            for node, sql in _nodes_in(code, each.node, project):
                project.known.learn_sql(node, sql, each.at, project.at)


def _nodes_in(sql: str, unique_id: str, project: Project) -> Iterator[tuple[ManifestNode, str]]:
    yield project.nodes[unique_id], sql
    if reader := project.by_id.get(unique_id):
        yield from (
            (each.node, own) for each, own in inlined_in(reader, sql) if not each.node.compiled
        )


def _builds_in_place(executed: list[RunLocation], project: Project, origin: str) -> bool:
    """Whether the recipe has lately had results for its manifest's own tables.

    Not so for a team that builds and tests in a staging database, and then swaps it in.
    """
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


def _decode(file: File, named: set[str], project: Project) -> _Invocation:
    remedy = None if file.name in named else _MEND_A_HISTORY
    artifact = artifacts.decode(file, artifacts.RunResults, remedy)
    ran = run_location(artifact.results, project)
    for result in artifact.results:
        # It is most of a long history's memory, and is needed only where the manifest has none.
        node, code = project.nodes.get(result.unique_id), result.compiled_code
        result.compiled_code = sys.intern(code) if code and node and not node.compiled else None
    return _Invocation(file, artifact, ran)
