"""The data of the page, as the scripts in `page/` read it. It may change with each release.

The overview is loaded first, and holds every node and edge. The other records are loaded for one
node at a time, and name other nodes by their URN. Times are milliseconds since 1970.
"""

from typing import Literal

from msgspec import Raw, Struct

from lineferry.model import RunOutcome
from lineferry.queries import ChangeEntry, Consequence, Effect, Health, Mute, RunEntry
from lineferry.queries.answers import Kind
from lineferry.queries.columns import ColumnFields
from lineferry.store.recent import RangedPoint


class PageRecord(Struct, omit_defaults=True, rename="camel", gc=False):
    pass


class PageNode(PageRecord):
    urn: str
    name: str
    kind: Kind
    platform: str
    env: str | None = None
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    url: str | None = None
    children: list[int] = []
    """The positions of what lies directly downstream."""
    health: Health | None = None
    last_run: RunOutcome | Literal["unfinished"] | None = None
    failed: Literal["model", "task"] | None = None
    """Whose failed run stands against it."""
    in_several_envs: bool = False
    effect: Effect | None = None
    because: str = ""
    columns: dict[str, tuple[str, ...]] = {}
    """With an `effect`: the names of the `changed`, `lost` and `added` ones."""
    checks: list[Consequence] = []
    """With an `effect`: those that the change reaches."""


class PageCause(PageRecord):
    """Where a failure begins. A failed task stands for the tables that fail only through it."""

    node: int
    tables: list[int]


class PageMute(PageRecord):
    mute: Mute
    nodes: list[int]


class PageChange(PageRecord):
    project: str
    selector: str
    notices: tuple[str, ...]


class PageOverview(PageRecord):
    at: int
    nodes: list[PageNode]
    causes: list[PageCause] = []
    mutes: list[PageMute] = []
    datahub: str | None = None
    notices: list[str] = []
    change: PageChange | None = None
    """Only on the page of `impact --html`."""


class PageSchema(PageRecord):
    description: str = ""
    columns: list[ColumnFields] = []


class PageCode(PageRecord):
    """Apart from the schema, which a search loads for every node."""

    sql: str | None = None


class ColumnLinks(PageRecord):
    """Each pair of columns is kept once, with the table that it leads to."""

    sources: list[tuple[str, str | None, Raw]] = []
    """A table, the task that carries its columns, and pairs of a column there and one here."""
    targets: list[str] = []
    decides: list[tuple[str, Raw]] = []
    """A reader whose use is known in full, and pairs of a column and how it decides rows there."""
    untraced: list[str] = []


PageFinding = Raw
"""The verdict, the measured value, the evidence, and the address of the run, as a JSON list.

Many results share one, which is encoded only once.
"""
PageResult = tuple[int, PageFinding]


class PageCheck(PageRecord):
    name: str
    tool: str = ""
    health: Health | None = None
    """None if the check was removed."""
    results: list[PageResult] = []
    """The oldest first."""
    is_cut: bool = False
    """The store may have earlier results."""
    description: str | None = None
    column: str | None = None
    pipeline: str | None = None
    logic: str | None = None
    failing_since: int | None = None
    usual_interval: int | None = None
    """Only if it is silent."""
    advice: str | None = None
    muted: bool = False


class PageMonitor(PageRecord):
    metric: str
    source: str
    in_seconds: bool
    points: list[RangedPoint]


class PageRun(PageRecord):
    at: int
    task: str | None = None
    """The URN of the task. None for a dbt build."""
    outcome: RunOutcome | None = None
    started_at: int | None = None
    attempt: int | None = None
    map_index: str | None = None
    env: str = ""
    error: str | None = None
    url: str | None = None
    failing_since: int | None = None
    """Only if its failure stands."""


class PageDetails(PageRecord):
    checks: list[PageCheck] = []
    monitors: list[PageMonitor] = []
    failed_runs: list[PageRun] = []
    runs: list[PageRun] = []
    """The oldest first, like `changes`."""
    changes: list[ChangeEntry] = []
    mutes: list[Mute] = []


class PageExplanation(PageRecord):
    """What `why` says of a place where a failure begins."""

    since: int
    last_good: int | None = None
    checks: list[PageCheck] = []
    failed_runs: list[PageRun] = []
    changes: list[ChangeEntry] = []
    runs_before: list[RunEntry] = []
