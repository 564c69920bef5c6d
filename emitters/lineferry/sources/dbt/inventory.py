"""Dates the statements of each project, and says which subjects it has now.

Removal is off unless the recipe asks for it, and a manifest that looks partial gives no inventory.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from lineferry.model import Check, Fact, Inventory, MemoryRecord, Restatement, Statement
from lineferry.sources import ScopedFact
from lineferry.sources.dbt.freshness import freshness_checks
from lineferry.sources.dbt.options import Stateful
from lineferry.sources.dbt.project import Project

# Exposures and saved queries have one URN in every env, and it should show production's.
_PRODUCTION_RANK = 2

_LATE = (
    "its manifest is older than one that is already recorded, so it gives only results "
    "and what the newer one left unknown"
)
_SHARED_NAME = (
    "it was last used for the project {}, of which nothing was removed; "
    "give each project's recipe a name of its own"
)
_TOO_MUCH = (
    "nothing was removed: {:.0f}% of what was there is missing, which looks like "
    "a partial manifest; if it is right, raise `fail_safe_threshold` for one run"
)
_LEFT_OVER = (
    "deleted or renamed in dbt, but still shown as it last was; "
    "`stateful_ingestion: {remove_stale_metadata: true}` would retire it"
)


class ProjectRecipes(MemoryRecord):
    """The origins that have read one project for one warehouse."""

    stored_as = "dbt recipes"

    nameless: set[str] = set()
    removing: set[str] = set()
    """Those that have run with removal on."""


def scope_of(project: Project, origin: str) -> str:
    return f"{origin} {project.name}"


def origin_of_excerpts(project: Project) -> str:
    """That of all that the Cosmos callback hands over of the project."""
    return f"dbt excerpts of {project.urn} {project.options.target_platform_instance}"


def dated(facts: Iterable[Fact], project: Project) -> Iterator[Fact]:
    """The facts, each statement with the time of the project's manifest."""
    bonus = _PRODUCTION_RANK if project.names.env == "PROD" else 0
    for fact in facts:
        if isinstance(fact, Statement):
            fact = Statement(fact.subject, fact.facts, project.at, fact.rank + bonus)
        yield fact


def with_inventories(
    streams: Sequence[tuple[Project, Iterable[Fact]]], origin: str
) -> Iterator[ScopedFact]:
    inventories = _Inventories([project for project, _ in streams], origin)
    for project, facts in streams:
        scope = scope_of(project, origin)
        present = inventories.present[scope]
        for fact in dated(facts, project):
            if isinstance(fact, Statement):
                present.add(fact.subject)
            elif isinstance(fact, Restatement):
                present.update(fact.subjects)
            yield scope, fact
    yield from inventories.facts()


class _Inventories:
    """Make it before the statements are recorded, as it compares them with what was there."""

    def __init__(self, projects: Sequence[Project], origin: str) -> None:
        first = projects[0]
        self._projects = {scope_of(project, origin): project for project in projects}
        self._origin = origin
        self._options = first.options
        self._context = first.context
        self._recorded = first.context.recorded
        self._removal = first.options.stateful_ingestion or Stateful(enabled=False)
        self._at = max(project.at for project in projects)
        self._key = f"{first.urn} {first.names.platform} {first.options.target_platform_instance}"
        scopes = self._recorded.scopes_of(origin)
        self._before = {scope: self._recorded.subjects_in(scope) for scope in scopes}
        # A freshness check stays even when this run has no result for it.
        self.present = {scope: freshness_checks(each) for scope, each in self._projects.items()}

    def facts(self) -> Iterator[ScopedFact]:
        removal, context = self._removal, self._context
        removes = removal.enabled and removal.remove_stale_metadata
        recipes = context.memory.recall(ProjectRecipes, self._key) or ProjectRecipes()
        if not removal.ignore_old_state:
            yield from self._own(removes)
            if removes:
                yield from self._inherited(set(map(origin_of_excerpts, self._projects.values())))
            if removes and self._origin not in recipes.removing:
                yield from self._inherited(recipes.nameless - {self._origin})
        if not removal.ignore_new_state:
            recipes.nameless.update([] if context.pipeline_name else [self._origin])
            recipes.removing.update([self._origin] if removes else [])
            context.memory.remember(self._key, recipes)

    def _own(self, removes: bool) -> Iterator[ScopedFact]:
        warn, everything = self._context.notices.warn, set().union(*self.present.values())
        times = {scope: project.at for scope, project in self._projects.items()}
        for scope, at in times.items():
            if max(self._before.get(scope, {}).values(), default=at) > at:
                warn(self._projects[scope].name, _LATE)
        times |= dict.fromkeys(self._former_scopes(everything), self._at)
        before = {name for scope in times for name in self._before.get(scope, ())}
        before.update(*map(self._recorded.inventory_of, times))
        gone = [
            subject
            for scope, at in times.items()
            for subject, stated_at in self._before.get(scope, {}).items()
            if stated_at <= at and subject not in everything
        ]
        share = _largest_share(gone, before)
        if removes and share <= self._removal.fail_safe_threshold:
            for scope, at in times.items():
                yield scope, Inventory(at, self.present.get(scope, ()))
        elif removes:
            warn("stateful_ingestion", _TOO_MUCH.format(share))
        elif self._options.stateful_ingestion is None:
            for node in filter(None, map(self._node_of, filter(_is_entity, gone))):
                warn(node, _LEFT_OVER)

    def _former_scopes(self, present: Collection[str]) -> Iterator[str]:
        """Those of projects that were renamed, or that a glob no longer matches."""
        if self._context.bad_files:
            return  # A project that could not be read is not gone.
        for scope, subjects in self._before.items():
            if scope in self._projects or not subjects:
                continue
            # A project that is only renamed keeps its datasets.
            lost = _share_of_datasets(subjects.keys() - present, subjects)
            if self._options.many_projects or lost <= 50:
                yield scope
            else:
                other = scope.removeprefix(self._origin).strip()
                self._context.notices.warn("pipeline_name", _SHARED_NAME.format(other))

    def _inherited(self, origins: set[str]) -> Iterator[ScopedFact]:
        """Retire what other origins said of nodes that have left the manifest.

        An edit may give a recipe without a name a new origin, and the old one runs no more.

        Or that is another recipe with other filters, so only what left the manifest may go.
        """
        projects, present = self._projects.values(), set().union(*self.present.values())
        in_manifest = {node for project in projects for node in project.nodes}
        ours = {dataset.urn for project in projects for dataset in project.datasets}
        for scope in (e for origin in sorted(origins) for e in self._recorded.scopes_of(origin)):
            nodes = {name: self._node_of(name) for name in self._recorded.subjects_in(scope)}
            kept = {name for name, node in nodes.items() if not node or node in in_manifest}
            if _share_of_datasets(kept - ours, kept) > 50:
                continue  # The same project, in another database.
            kept.update(name for name in nodes if self._is_on_another_model(name, ours, nodes))
            gone = nodes.keys() - kept
            share = _largest_share(gone, present.union(nodes))
            if gone and share <= self._removal.fail_safe_threshold:
                yield scope, Inventory(self._at, kept)

    def _is_on_another_model(self, subject: str, *known: Collection[str]) -> bool:
        """Whether it is a check on a current model that is none of the `known` ones."""
        checks = (each for each in self._recorded.facts_of(subject) if isinstance(each, Check))
        tables = (each.table for each in checks if not any(each.table in e for e in known))
        return any(map(self._recorded.scope_of, tables))

    def _node_of(self, subject: str) -> str:
        first = next(iter(self._recorded.facts_of(subject)), None)
        return str(getattr(first, "properties", {}).get("dbt_unique_id", ""))


def _is_entity(subject: str) -> bool:
    return subject.startswith("urn:")


def _largest_share(gone: Collection[str], before: Collection[str]) -> float:
    """Of all entities, or of the datasets alone: their tests must not hide their loss."""
    lost, had = (sum(map(_is_entity, each)) for each in (gone, before))
    return max(100 * lost / max(had, 1), _share_of_datasets(gone, before))


def _share_of_datasets(gone: Collection[str], before: Collection[str]) -> float:
    lost, had = (sum(urn.startswith("urn:li:dataset:") for urn in each) for each in (gone, before))
    return 100 * lost / max(had, 1)
