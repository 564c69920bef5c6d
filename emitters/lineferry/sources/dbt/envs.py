"""Keeps the assertions of one project's envs apart.

DataHub's dbt source leaves the env out of an assertion's URN, so two envs would share each one.
Here the first env that a store sees keeps those URNs, and every later one gets its own.
"""

from lineferry.model import MemoryRecord
from lineferry.sources import Context


class FirstEnv(MemoryRecord):
    """The env whose assertions have no env in their URNs, for one project and instance."""

    stored_as = "dbt first env"

    env: str


def env_in_assertions(
    project: str, instance: str | None, env: str, chosen: bool | None, context: Context
) -> str | None:
    """The env that goes into the URNs of this run's assertions, if one does.

    `chosen` is the option `include_env_in_assertion_guid`.
    """
    key = f"{project} {instance}"
    if chosen and env != "PROD":
        return env
    first = context.memory.recall(FirstEnv, key)
    if first is None:
        context.memory.remember(key, FirstEnv(env))
    if first is None or first.env == env or chosen is False:
        return None
    if chosen is None:
        context.notices.warn(
            project,
            f"it also runs as {first.env}, so its assertions' URNs hold the env; "
            "`include_env_in_assertion_guid: true` says so and ends this notice",
        )
    return env
