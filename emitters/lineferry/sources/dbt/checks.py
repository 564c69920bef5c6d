"""dbt's data tests and unit tests, as checks on each table that they test."""

from collections.abc import Iterator

from lineferry._util.text import one_line
from lineferry.model import Category, Check, Model, Statement
from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.columns import column_names, has_fixed_columns
from lineferry.sources.dbt.lineage import LineageFinder
from lineferry.sources.dbt.project import DbtDataset, Project, meta_of, tags_of
from lineferry.sources.dbt.unchanged import CheckPlace, UnchangedNodes
from lineferry.sources.titles import category_of, title_of


class CheckBuilder:
    def __init__(
        self, project: Project, finder: LineageFinder, unchanged: UnchangedNodes | None = None
    ) -> None:
        self._project = project
        self._finder = finder
        self._unchanged = unchanged
        self._spellings: dict[DbtDataset, dict[str, str]] = {}
        self._has_described_project = False
        self.of_test: dict[str, list[CheckPlace]] = {}
        """Complete once all `statements` are drawn."""

    def statements(self) -> Iterator[Statement]:
        project, unchanged = self._project, self._unchanged
        for test in project.of_kind("test", "unit_test"):
            # dbt keeps a test on a disabled model in the manifest, and never runs it.
            if test.config.enabled is False:
                project.notices.skip(test.unique_id, "it is disabled")
                continue
            parents = project.parents_of(test)
            if test.kind == "unit_test":
                parents = parents[:1]  # The model under test; its inputs are mocked.
            if unchanged and (places := unchanged.keep_test(test, parents)):
                self.of_test[test.unique_id] = places
                continue
            checks = list(self._checks(test, parents))
            places = [CheckPlace(each.urn, each.table, each.column) for each in checks]
            self.of_test[test.unique_id] = places
            if project.options.entities_enabled.test_definitions:
                if unchanged:
                    unchanged.note_test(test, parents, places)
                yield from self._statements_of(checks)

    def _statements_of(self, checks: list[Check]) -> Iterator[Statement]:
        for check in checks:
            if check.table == self._project.urn and not self._has_described_project:
                self._has_described_project, name = True, self._project.name
                about = "The dbt project. It holds the tests that read no table."
                project = Model(self._project.urn, name, name, "Project", description=about)
                yield Statement(project.urn, (project,), rank=1)
            yield Statement(check.urn, (check,))

    def _checks(self, test: ManifestNode, parents: list[DbtDataset]) -> Iterator[Check]:
        project = self._project
        for parent in parents:
            urn = project.names.assertion(test.unique_id, parent.id if len(parents) > 1 else None)
            yield self._check(test, urn, parent.urn, self._column(test, parent, parents))
        undeclared = self._finder.read_by(test)
        for dataset in _with_inlined(parents) if undeclared else ():
            undeclared.pop(dataset.table or dataset.urn, None)
        for table, name in undeclared.items():
            several = len(parents) + len(undeclared) > 1
            urn = project.names.assertion(test.unique_id, name if several else None)
            yield self._check(test, urn, table, None)
        if not parents and not undeclared:
            project.notices.warn(
                test.unique_id,
                f"it reads no table, so it is kept under the project, `{project.name}`; "
                "a line `-- depends_on: {{ ref(...) }}` in it would put it on that table",
            )
            yield self._check(
                test, project.names.assertion(test.unique_id), self._project.urn, None
            )

    def _check(self, test: ManifestNode, urn: str, table: str, column: str | None) -> Check:
        generic = test.test_metadata
        properties = {
            "dbt_unique_id": test.unique_id,
            "test": generic.name if generic else None,
            "severity": str(test.config.severity or "").lower(),
            "where": test.config.where,
            "description": test.description,
            "tags": ", ".join(tags_of(test)),
            "url": self._project.link(test),
        }
        arguments = (generic.kwargs if generic else None) or {}
        merged = meta_of(test) | arguments | {key: text for key, text in properties.items() if text}
        merged.pop("model", None)
        project = self._project
        compiled = project.options.include_compiled_code and project.known.compiled(test)
        return Check(
            urn,
            table,
            tool="dbt",
            kind="dbt unit test" if test.kind == "unit_test" else "dbt",
            name=test.name,
            column=column,
            logic=(compiled or test.sql or "").strip() or None,
            pipeline=self._project.name,
            properties={key: str(value) for key, value in merged.items()},
            title=_title(test),
            category=_category(test, column),
        )

    def _column(
        self, test: ManifestNode, parent: DbtDataset, parents: list[DbtDataset]
    ) -> str | None:
        """The column of `parent` that is tested: the test's own, or `field` on the other table."""
        arguments = (test.test_metadata.kwargs if test.test_metadata else None) or {}
        attached = self._project.by_id.get(test.attached_node or "")
        if attached is None:
            # A test under a source names no node, and dbt lists sources before models.
            on_source = "source(" in str(arguments.get("model"))
            sources = [each for each in parents if each.is_source and on_source]
            attached = (sources or parents)[-1]
        own = test.column_name or arguments.get("column_name")
        name = own if parent is attached else arguments.get("field")
        if not isinstance(name, str):
            return None
        if parent not in self._spellings:
            traced = None if has_fixed_columns(parent) else self._finder.tracer.query(parent)
            known = column_names(parent, traced)
            self._spellings[parent] = {each.lower(): each for each in known}
        name = name.strip('"`')
        spelt = self._spellings[parent].get(name.lower())
        # A test may be given an expression in a column's place.
        return self._project.names.column(spelt or name) if spelt or name.isidentifier() else None


def _title(test: ManifestNode) -> str:
    if test.kind == "unit_test":
        return f"The unit test {test.name} passes"
    generic = test.test_metadata
    if generic is None or not generic.name:
        return one_line(test.description or "", 200) or f"{test.name} finds no failing rows"
    arguments = generic.kwargs or {}
    # As it is written, since a relationship's other table has the same sentence.
    written = test.column_name or arguments.get("column_name")
    column = written.strip('"`') if isinstance(written, str) else None
    title = title_of(generic.name, column, arguments) or (
        f"{column or 'The table'} passes {generic.name}"
    )
    title += f" where {one_line(str(test.config.where), 200)}" if test.config.where else ""
    # The name that dbt makes up has the generic test's in it. Any other is the author's.
    return title if f"{generic.name}_" in test.name else f"{title} ({test.name})"


def _category(test: ManifestNode, column: str | None) -> Category:
    if test.test_metadata:
        return category_of(test.test_metadata.name or "", column)
    return "CUSTOM" if test.kind == "unit_test" else "SQL"


def _with_inlined(parents: list[DbtDataset]) -> set[DbtDataset]:
    """The parents, and all that their ephemeral models bring into a test's compiled SQL."""
    found, pending = set(), list(parents)
    while pending:
        if (dataset := pending.pop()) not in found:
            found.add(dataset)
            pending += dataset.parents if dataset.table is None else ()
    return found
