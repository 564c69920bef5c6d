"""Retires what an earlier manifest had and this one lacks."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct

from lineferry.model import Fact, Retirement, Statement
from lineferry.sources.dbt.freshness import freshness_checks
from lineferry.sources.dbt.options import Stateful
from lineferry.sources.dbt.project import Project

_SHARED_NAME = (
    "it was last used for the project {}, so nothing was removed; "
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


class _Stated(Struct):
    """What a recipe has stated and not retired."""

    projects: list[str] = []
    nodes: dict[str, str] = {}
    """For each subject, the unique id of its node, if it has one."""
    has_removed: bool = False
    """Whether the recipe has ever run with removal on."""


def with_retirements(
    facts: Iterable[Fact], projects: Sequence[Project], origin: str
) -> Iterator[Fact]:
    """Subjects are remembered while removal is off too, so that turning it on catches up."""
    present: dict[str, str] = {}
    for fact in facts:
        if isinstance(fact, Statement) and fact.facts:
            properties = getattr(fact.facts[0], "properties", {})
            present[fact.subject] = properties.get("dbt_unique_id", "")
        yield fact
    yield from _Remover(projects, origin).retirements(present)


class _Remover:
    def __init__(self, projects: Sequence[Project], origin: str) -> None:
        self._projects = projects
        self._origin = origin
        self._context = projects[0].context
        self._memory = self._context.memory
        self._warn = self._context.notices.warn
        self._is_configured = projects[0].options.stateful_ingestion is not None
        self._options = projects[0].options.stateful_ingestion or Stateful(enabled=False)
        warehouse = f"{projects[0].names.platform} {projects[0].options.target_platform_instance}"
        self._nameless_key = f"nameless recipes {projects[0].urn} {warehouse}"

    def retirements(self, present: dict[str, str]) -> Iterator[Retirement]:
        options, names = self._options, [each.name for each in self._projects]
        removes = options.enabled and options.remove_stale_metadata
        before = _Stated() if options.ignore_old_state else self._recall(self._origin)
        # A freshness check stays even when this run has no result for it.
        for urn in set().union(*map(freshness_checks, self._projects)) & before.nodes.keys():
            present[urn] = before.nodes[urn]
        gone = {subject: node for subject, node in before.nodes.items() if subject not in present}
        share = _largest_share(gone, before.nodes)
        # A project that is only renamed keeps its datasets.
        if set(names).isdisjoint(before.projects) and _share_of_datasets(gone, before.nodes) > 50:
            self._warn("pipeline_name", _SHARED_NAME.format(", ".join(before.projects)))
            gone = {}
        elif removes and share <= options.fail_safe_threshold:
            yield from map(Retirement, gone)
            gone = {}
        elif removes:
            self._warn("stateful_ingestion", _TOO_MUCH.format(share))
        elif not self._is_configured:
            for node in filter(None, gone.values()):
                self._warn(node, _LEFT_OVER)
        if removes and not (before.has_removed or options.ignore_old_state):
            yield from self._inherited(present)
        if not options.ignore_new_state:
            self._remember(_Stated(names, present | gone, removes or before.has_removed))

    def _inherited(self, present: Collection[str]) -> Iterator[Retirement]:
        """An edit may give a recipe without a name a new origin, and the old one runs no more.

        Or that is another recipe with other filters, so only what left the manifest may go.
        """
        in_manifest = {node for each in self._projects for node in each.nodes} | {""}
        ours = {dataset.urn for each in self._projects for dataset in each.datasets}
        for origin in sorted(self._nameless_origins() - {self._origin}):
            theirs = self._recall(origin)
            if _share_of_datasets(theirs.nodes.keys() - ours, theirs.nodes) > 50:
                continue  # The same project, in another database.
            gone = [
                subject
                for subject, node in theirs.nodes.items()
                if node not in in_manifest and subject not in present
            ]
            if gone and _largest_share(gone, theirs.nodes) <= self._options.fail_safe_threshold:
                yield from (Retirement(subject, stated_by=origin) for subject in gone)
                for subject in gone:
                    del theirs.nodes[subject]
                self._memory.remember(f"subjects {origin}", theirs)

    def _recall(self, origin: str) -> _Stated:
        return self._memory.recall(f"subjects {origin}", _Stated) or _Stated()

    def _nameless_origins(self) -> set[str]:
        return self._memory.recall(self._nameless_key, set[str]) or set()

    def _remember(self, stated: _Stated) -> None:
        self._memory.remember(f"subjects {self._origin}", stated)
        if not self._context.pipeline_name:
            origins = self._nameless_origins() | {self._origin}
            self._memory.remember(self._nameless_key, sorted(origins))


def _largest_share(gone: Collection[str], before: Collection[str]) -> float:
    """Of everything, or of the datasets alone: their tests must not hide their loss."""
    return max(100 * len(gone) / max(len(before), 1), _share_of_datasets(gone, before))


def _share_of_datasets(gone: Collection[str], before: Collection[str]) -> float:
    lost, had = (sum(urn.startswith("urn:li:dataset:") for urn in each) for each in (gone, before))
    return 100 * lost / max(had, 1)
