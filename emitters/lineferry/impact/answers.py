"""What `assess_impact` returns. `--json` prints these fields."""

from msgspec import Struct

from lineferry.queries import Consequence, Effect


class ModelImpact(Struct, frozen=True, kw_only=True):
    """What the change does to a model, seed or snapshot."""

    name: str
    id: str
    urn: str
    effect: Effect
    because: str
    columns: tuple[str, ...] = ()
    """Those that change, are lost or are new. With other rows, that is all of them."""
    rows: bool = False
    """Whether its rows may differ."""
    lost: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    """The names from an edited node to this one."""
    owners: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    """The URNs of the affected models that it reads."""


class Impact(Struct, frozen=True, kw_only=True):
    """Each list has the worst first, and leaves out what is not affected."""

    project: str
    models: tuple[ModelImpact, ...] = ()
    checks: tuple[Consequence, ...] = ()
    tasks: tuple[Consequence, ...] = ()
    tables: tuple[Consequence, ...] = ()
    """Those outside the project, such as the models of another."""
    dashboards: tuple[Consequence, ...] = ()
    owners: tuple[str, ...] = ()
    selector: str = ""
    """For `dbt build --select`. It is empty if there is nothing to build."""
    notices: tuple[str, ...] = ()

    def reaches(self, effect: Effect) -> bool:
        """Whether anything is affected that badly, or worse."""
        groups = (self.models, self.checks, self.tasks, self.tables, self.dashboards)
        return any(rank(each.effect) <= rank(effect) for group in groups for each in group)


def rank(effect: Effect) -> int:
    """A key that sorts the worst effect first."""
    return list(Effect).index(effect)
