"""Tells which nodes would be described just as the last run described them.

Those are not described again, so a run costs little more than reading the files and what changed.
A run notes a digest of all that each description came from. The next one trusts a note only if
the digest is the same, and the store still holds that run's statement.

A node gets no note if its description depends on more than itself and its declared parents, or
if there was something to say about it.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct

from lineferry._util.revision import revision
from lineferry.model import MemoryRecord, Restatement, Statement, tables_in
from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.columns import column_names, has_fixed_columns
from lineferry.sources.dbt.lookup import cte_names
from lineferry.sources.dbt.project import DbtDataset, Project
from lineferry.sources.reported_tests import tables_with_twins

_encode = msgspec.msgpack.Encoder().encode


class CheckPlace(Struct, array_like=True, gc=False):
    """All that a result needs to know of its check."""

    urn: str
    table: str
    column: str | None


class DatasetNote(Struct, array_like=True, gc=False):
    digest: bytes
    inputs: tuple[str, ...]
    columns: int


class _TestNote(Struct, array_like=True, gc=False):
    digest: bytes
    checks: list[CheckPlace]


class ResultsNote(Struct):
    """What came of the results files that the recipe names."""

    digest: bytes
    """Of the files, and of the graph that they were read against."""
    skipped: set[str]
    checks: bytes = b""
    """A digest of the checks to which the results went."""
    outcomes: dict[str, int] = {}
    runs: int = 0


class RunNotes(MemoryRecord):
    """The key is a scope."""

    stored_as = "dbt run notes"

    setup: bytes = b""
    at: int = 0
    datasets: dict[str, DatasetNote] = {}
    tests: dict[str, _TestNote] = {}
    results: ResultsNote | None = None

    def quoted_text(self) -> object:
        return None


class UnchangedNodes:
    """Compares one run of a project with the last one of its scope, and notes it for the next."""

    def __init__(self, project: Project, origin: str, scope: str) -> None:
        self._project = project
        self._origin = origin
        self._scope = scope
        self._now = RunNotes(_setup_of(project), project.at)
        self._shapes: dict[DbtDataset, bytes] = {}
        self._restated: list[str] = []
        self._last_run = project.context.recorded.last_run(origin)
        self._before = self._recall()
        self._standing = self._still_standing()
        self._with_twins: set[str] = set()
        self.datasets: dict[DbtDataset, DatasetNote] = {}
        for dataset in project.datasets if self._standing else ():
            if note := self._valid_note(dataset):
                self.datasets[dataset] = note

    def confirm(self) -> bool:
        """Call this within the transaction. If another run came between, all counts as changed."""
        recorded = self._project.context.recorded
        if not self._standing:
            return True
        if (recorded.last_run(self._origin), self._still_standing()) != (
            self._last_run,
            self._standing,
        ):
            self._before, self._standing, self.datasets = RunNotes(), set(), {}
            return False
        tables = [each.table for each in self._project.datasets if each.table]
        self._with_twins = tables_with_twins(tables, recorded)
        return True

    def keep_dataset(self, dataset: DbtDataset) -> DatasetNote | None:
        """If the dataset is unchanged, restate it and return its note."""
        if note := self.datasets.get(dataset):
            self._now.datasets[dataset.id] = note
            self._restated.append(dataset.urn)
        return note

    def note_dataset(
        self, dataset: DbtDataset, statement: Statement, inputs: tuple[str, ...], columns: int
    ) -> None:
        node = dataset.node
        declared = {urn for each in (dataset, *dataset.parents) for urn in (each.urn, each.table)}
        # Without compiled SQL, or with versions, it depends on what earlier runs have shown.
        is_complete = (node.compiled or not node.sql) and node.version is None
        if is_complete and all(declared.issuperset(tables_in(each)) for each in statement.facts):
            self._now.datasets[dataset.id] = DatasetNote(self._of_dataset(dataset), inputs, columns)

    def keep_test(self, test: ManifestNode, parents: list[DbtDataset]) -> list[CheckPlace] | None:
        """If the test is unchanged, restate its checks and return them."""
        note = self._before.tests.get(test.unique_id)
        if note is None or not all(each.urn in self._standing for each in note.checks):
            return None
        # The checks that events have made of the same tests must be taken over.
        if self._with_twins and any(each.table in self._with_twins for each in parents):
            return None
        if not self._have_their_columns(parents) or note.digest != self._of_test(test, parents):
            return None
        self._now.tests[test.unique_id] = note
        self._restated += [each.urn for each in note.checks]
        return note.checks

    def note_test(
        self, test: ManifestNode, parents: list[DbtDataset], checks: list[CheckPlace]
    ) -> None:
        is_singular = test.kind == "test" and test.test_metadata is None
        if parents and not is_singular:
            self._now.tests[test.unique_id] = _TestNote(self._of_test(test, parents), checks)

    def results_digest(self, files: object) -> bytes:
        graph = [
            (name, e.relation_name, e.original_file_path, e.depends_on, bool(e.compiled) or e.sql)
            for name, e in self._project.nodes.items()
        ]
        names = [(each.urn, each.table, each.filtered) for each in self._project.datasets]
        return digest_of((files, graph, names))

    def earlier_results(self, digest: bytes) -> ResultsNote | None:
        note = self._before.results
        return note if note and note.digest == digest and self._standing else None

    def are_standing(self, checks: Iterable[CheckPlace]) -> bool:
        return all(each.urn in self._standing for each in checks)

    def conclude(self, results: ResultsNote | None, *, results_kept: bool) -> Iterator[Restatement]:
        """Remember this run, and say what it has left out."""
        self._now.results = results
        self._project.context.memory.remember(self._scope, self._now)
        if results and results_kept:
            yield Restatement(self._project.at, self._restated, results.outcomes, results.runs)
        elif self._restated:
            yield Restatement(self._project.at, self._restated)

    def _recall(self) -> RunNotes:
        context = self._project.context
        # What `ignore` leaves out is found, and counted, only in whole statements.
        if self._last_run and not (context.read_again or context.settings.ignore):
            notes = context.memory.recall(RunNotes, self._scope)
            if notes and notes.setup == self._now.setup and notes.at <= self._now.at:
                return notes
        return RunNotes()

    def _still_standing(self) -> set[str]:
        """The subjects whose statements are those of the noted run."""
        if not self._before.setup:
            return set()
        times = self._project.context.recorded.subjects_in(self._scope)
        return {subject for subject, at in times.items() if at == self._before.at}

    def _valid_note(self, dataset: DbtDataset) -> DatasetNote | None:
        note = self._before.datasets.get(dataset.id)
        if note and dataset.urn in self._standing and self._have_their_columns(dataset.parents):
            return note if note.digest == self._of_dataset(dataset) else None
        return None

    def _have_their_columns(self, parents: Sequence[DbtDataset]) -> bool:
        """Columns that come from a parent's SQL are the same only if all of the parent is."""
        return all(each in self.datasets or has_fixed_columns(each) for each in parents)

    def _of_dataset(self, dataset: DbtDataset) -> bytes:
        project, node = self._project, dataset.node
        catalog = dataset.catalog or project.catalog is None
        loaded_at = project.known.last_loaded(node)
        shapes = list(map(self._shape, (dataset, *dataset.parents)))
        return digest_of((node, catalog, loaded_at, shapes))

    def _of_test(self, test: ManifestNode, parents: list[DbtDataset]) -> bytes:
        project = self._project
        compiled = None if test.compiled else project.known.compiled(test)
        is_attached = test.attached_node in project.by_id
        return digest_of((test, compiled, is_attached, list(map(self._shape, parents))))

    def _shape(self, dataset: DbtDataset) -> bytes:
        """A digest of all that a node's readers and tests take from it."""
        if dataset not in self._shapes:
            names = self._project.names
            parts = names.stored_parts(dataset.node) if dataset.table else cte_names(dataset)
            columns = column_names(dataset, None) if has_fixed_columns(dataset) else None
            is_listed = bool(dataset.catalog and dataset.catalog.names)
            self._shapes[dataset] = digest_of(
                (
                    dataset.id,
                    dataset.urn,
                    dataset.table,
                    dataset.filtered,
                    parts,
                    columns,
                    is_listed,
                )
            )
        return self._shapes[dataset]


def digest_of(value: object) -> bytes:
    try:
        encoded = _encode(value)
    except OverflowError:  # MessagePack is quicker than JSON, but ends at 64 bits.
        encoded = msgspec.json.encode(value)
    return hashlib.sha256(encoded).digest()[:12]


def _setup_of(project: Project) -> bytes:
    """A digest of all that every description depends on."""
    about, names = project.manifest.metadata, project.names
    versions = (about.adapter_type, about.dbt_schema_version, about.dbt_version)
    return digest_of(
        (
            (revision(), project.context.setup, project.options.apart_from_paths()),
            (versions, project.known.catalog and project.known.catalog[1:]),
            (project.urn, names.platform, names.assertion("")),
        )
    )
