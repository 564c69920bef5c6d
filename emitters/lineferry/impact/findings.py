"""What was found about one node, and the sentence that says why."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from lineferry.impact.differences import UNLISTED, Difference
from lineferry.impact.versions import name_of
from lineferry.queries import Effect
from lineferry.sql.symbolic.terms import ChangedInput, Flaw, SymbolicTable

_VERBS = {
    None: "reads",
    "filter": "filters on",
    "join": "joins on",
    "group": "groups by",
    "having": "filters groups on",
    "qualify": "filters on",
    "distinct": "takes distinct rows by",
    "window": "runs a window over",
    "limit": "sorts by",
    "set": "compares rows by",
}


@dataclass
class NodeFinding:
    id: str
    base: SymbolicTable | None
    head: SymbolicTable | None
    difference: Difference = field(default_factory=Difference)
    effect: Effect | None = None
    because: str = ""
    through: str | None = None
    """The parent from which the effect comes, unless it begins here."""

    @property
    def fails(self) -> bool:
        return self.effect in (Effect.BREAKS, Effect.BLOCKED)

    @property
    def matters(self) -> bool:
        """Whether its readers need a look."""
        return bool(self.effect or self.difference)

    def conclude(self, effect: Effect, clause: str, through: str | None = None) -> "NodeFinding":
        """Set the effect. `clause` follows the node's name, and may start with `.column`."""
        gap = "" if clause.startswith(".") else " "
        self.because = f"{name_of(self.id)}{gap}{clause}"
        self.effect, self.through = effect, through
        return self


Parents = Mapping[str, NodeFinding]


def flaw_clause(flaw: Flaw, parents: Parents) -> tuple[str, str | None]:
    """What is wrong, and the parent that is to blame, if one is."""
    verb, column = _VERBS[flaw.use], flaw.subject.split(".")[-1]
    if flaw.kind == "missing":
        if parent := _parent_with(column, parents, lost=True):
            return f"{verb} {name_of(parent)}.{column}, which is removed", parent
        return f"{verb} {flaw.subject}, which none of its tables has", None
    if flaw.kind == "ambiguous":
        parent = _parent_with(column, parents, lost=False)
        cause = f"now that {name_of(parent)} has it too" if parent else "in its tables"
        return f"{verb} {column}, which is ambiguous {cause}", parent
    for each in parents.values():
        if f" {name_of(each.id)}, which " in flaw.subject:
            return flaw.subject, each.id
    for each in parents.values():
        if each.difference.alters_data or each.difference.added:
            return f"{flaw.subject}, since {name_of(each.id)} {summary(each.difference)}", each.id
    return flaw.subject, None


def inherited_clause(difference: Difference, parents: Parents) -> tuple[str, str] | None:
    """How the difference comes from a parent, and that parent."""
    if difference.rows and (cause := _first_cause(difference.row_causes, parents)):
        return _cause_clause(cause, parents), cause.table
    for name in difference.lost:
        if parent := _parent_with(name, parents, lost=True):
            return f"passes on {name_of(parent)}.{name}, which is removed", parent
    for name, causes in difference.changed.items():
        if cause := _first_cause(causes, parents):
            clause = _cause_clause(cause, parents)
            return clause if name == UNLISTED else f".{name} {clause}", cause.table
    for name in () if difference.alters_data else difference.added:
        if parent := _parent_with(name, parents, lost=False):
            return f"passes on {name_of(parent)}.{name}, which is new", parent
    return None


def summary(difference: Difference) -> str:
    parts = ["has other rows"] if difference.rows else []
    groups = {"loses": difference.lost, "changes": difference.changed, "gains": difference.added}
    for verb, names in groups.items():
        if names and not (difference.rows and verb == "changes"):
            listed = ["other columns" if name == UNLISTED else name for name in names]
            more = f" and {len(listed) - 3} more" if len(listed) > 3 else ""
            parts.append(f"{verb} {', '.join(listed[:3])}{more}")
    return "; ".join(parts) or "has its columns or rows in another order"


def _cause_clause(cause: ChangedInput, parents: Parents) -> str:
    parent, difference = name_of(cause.table), parents[cause.table].difference
    if cause.column is None:
        return f"reads {parent}, whose {'rows change' if difference.rows else 'order changes'}"
    state = "is new" if cause.column in difference.added else "changes"
    return f"{_VERBS[cause.use]} {parent}.{cause.column}, which {state}"


def _first_cause(causes: Iterable[ChangedInput], parents: Parents) -> ChangedInput | None:
    known = [cause for cause in causes if cause.table in parents]
    return min(
        known, key=lambda cause: (cause.table, cause.column or "", cause.use or ""), default=None
    )


def _parent_with(column: str, parents: Parents, *, lost: bool) -> str | None:
    """The parent that loses the column or, unless `lost`, gains it."""
    for each in parents.values():
        names = each.difference.lost if lost else each.difference.added
        if column.lower() in map(str.lower, names):
            return each.id
    return None
