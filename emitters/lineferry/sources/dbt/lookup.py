"""Finds the node, if there is one, behind a table's name in SQL."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from lineferry.naming import IncompleteNameError
from lineferry.naming.platforms import rule_of
from lineferry.sources.dbt.names import CONNECTION
from lineferry.sources.dbt.project import DbtDataset, Project
from lineferry.sql import Name

# The CTE in which dbt, or one of a few adapters in its own way, inlines an ephemeral model.
_EPHEMERAL_CTES = ("__dbt__cte__{}", "tmp__dbt__cte__{}", "dbt__cte__{}", "dbt__cte__{}__")
_CASE_SENSITIVE = (
    *("bigquery", "clickhouse", "cockroachdb", "doris", "mariadb", "mysql", "postgres"),
    *("starrocks", "timescaledb"),
)
_STORAGE = re.compile(r"(?:s3[an]?|gc?s)://[^/]", re.IGNORECASE)


class NodeLookup:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._parts: dict[DbtDataset, Name] = {}
        self._by_last_part: dict[str, list[DbtDataset]] = defaultdict(list)
        for dataset in sorted(project.datasets, key=lambda each: each.is_source):
            if dataset.table:
                self._parts[dataset] = project.names.stored_parts(dataset.node)
            for last_part in self.last_parts(dataset):
                self._by_last_part[last_part].append(dataset)
        # The connection's database is that of the nodes that do not ask for another.
        databases = Counter(
            node.database
            for node in project.nodes.values()
            if node.sql and node.database and not node.config.database
        )
        self._database = databases.most_common(1)[0][0] if databases else None
        self._case_matters = project.names.platform in _CASE_SENSITIVE
        self._has_two_parts = len(rule_of(project.names.platform).levels) == 1

    def last_parts(self, dataset: DbtDataset) -> list[str]:
        """How the names end, in lower case, by which SQL can read the dataset."""
        return [self._parts[dataset][-1].lower()] if dataset.table else cte_names(dataset)

    def dataset(self, name: Name, declared: Sequence[DbtDataset] = ()) -> DbtDataset | None:
        """A declared parent matches by the end of its name; any other node only in full."""
        candidates = self._by_last_part.get(name[-1].lower(), ())
        if len(candidates) == 1 and self._parts.get(candidates[0]) == name:
            return candidates[0]
        near = [each for each in candidates if each in declared and self._ends_with(each, name)]
        if near:
            return next((each for each in near if self._parts.get(each) == name), near[0])
        for candidate in candidates:
            if self._is_named(candidate, name):
                return candidate
        return None

    def urn(self, name: Name | str, subject: str) -> str | None:
        """The URN of a warehouse table or storage URI that `subject` reads or writes."""
        names, notices = self._project.names, self._project.notices
        if isinstance(name, str):
            return names.location(name) if is_storage(name) else None
        if dataset := self.dataset(name):
            return dataset.table or dataset.urn
        try:
            return names.table_in_sql(name, self._database)
        except IncompleteNameError as error:
            notices.skip(f"{error.name}, in {subject}", error.reason(CONNECTION))
            return None

    def _ends_with(self, dataset: DbtDataset, name: Name) -> bool:
        if dataset.table is None:
            return len(name) == 1
        pairs = zip(reversed(self._parts[dataset]), reversed(name), strict=False)
        return all(ours.lower() == theirs.lower() for ours, theirs in pairs)

    def _is_named(self, dataset: DbtDataset, name: Name) -> bool:
        if dataset.table is None:
            return len(name) == 1
        parts = self._parts[dataset]
        if len(name) == 2 and len(parts) == 3 and self._database:
            name = (self._database, *name)
        elif len(name) == 2 and self._has_two_parts:
            parts = parts[-2:]
        return parts == name or (not self._case_matters and str(parts).lower() == str(name).lower())


def cte_names(dataset: DbtDataset) -> list[str]:
    if dataset.node.config.materialized != "ephemeral":
        return []
    names = dict.fromkeys([dataset.node.alias or dataset.node.name, dataset.node.name])
    return [pattern.format(name.lower()) for name in names for pattern in _EPHEMERAL_CTES]


def is_storage(location: object) -> bool:
    return isinstance(location, str) and _STORAGE.match(location) is not None
