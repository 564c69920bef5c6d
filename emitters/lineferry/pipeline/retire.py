"""Takes back what was said of a table, a task, a check or an env, because a person says so."""

from msgspec import Struct, field

from lineferry.client.operations import served
from lineferry.config.destination import chosen_server
from lineferry.config.home import Home
from lineferry.config.recipe import RecipeSource
from lineferry.config.settings import load_settings
from lineferry.errors import InputError
from lineferry.pipeline.retirement_plan import RetiredCheck, RetirementPlan
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.queries.catalog import checked_env_option
from lineferry.queries.lookup import UnknownNameError, empty_store
from lineferry.queries.retirable import Retirable
from lineferry.store import Store
from lineferry.summary import EXIT_DONE, Delivery, Notice


class Retired(Struct, kw_only=True):
    """What went or, without `yes`, what would go. All but the checks are given as URNs."""

    done: bool
    tables: list[str]
    tasks: list[str]
    dashboards: list[str]
    checks: list[RetiredCheck]
    edges: int
    notices: list[Notice] = []
    delivery: Delivery = field(default_factory=Delivery)

    @property
    def exit_code(self) -> int:
        return self.delivery.exit_code if self.done else EXIT_DONE


@served("/retire", writes=True)
def retire(
    name: str | None = None,
    *,
    check: str | None = None,
    env: str | None = None,
    yes: bool = False,
    recipe: RecipeSource | None = None,
    home: Home = None,
) -> Retired:
    """Retire a table, task, DAG, dashboard or check; one `check` of a table or task; or an `env`.

    With a name, `env` only says which table is meant. Nothing changes without `yes`. What a source
    reports again, with a later time, comes back.
    """
    if name is None and (env is None or check is not None):
        raise InputError("Name a table, task or check to retire, or give an env with --env.")
    settings = load_settings()
    server, env = chosen_server(settings, recipe), checked_env_option(env)
    with Store.snapshot(home) as store:
        if store.entities.is_empty():
            raise UnknownNameError(empty_store(store.location))
        plan = _plan(store, name, check, env)
    retired = Retired(
        done=yes,
        tables=sorted(plan.tables),
        tasks=sorted(plan.tasks),
        dashboards=sorted(plan.dashboards),
        checks=plan.checks,
        edges=plan.edges,
    )
    if yes:
        with Pipeline.open(home, settings, server) as pipeline:
            submission = Submission(lambda c: plan.reading(c, pipeline.store), subscribes=False)
            summary = pipeline.deliver(pipeline.submit(submission))
        retired.notices, retired.delivery = summary.notices, summary.delivery
    return retired


def _plan(store: Store, name: str | None, check: str | None, env: str | None) -> RetirementPlan:
    retirable = Retirable(store, env)
    if name is None:
        return RetirementPlan(store, retirable.tables_of_env(), env=env)
    urn = retirable.resolve(name)
    return RetirementPlan(store, [retirable.check_of(urn, check) if check else urn])
