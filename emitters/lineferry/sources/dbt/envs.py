"""Keeps the assertions of one project's envs apart."""

from lineferry.sources import Context
from lineferry.sources.dbt.options import DbtOptions


def env_in_assertions(
    project: str, instance: str | None, env: str, options: DbtOptions, context: Context
) -> str | None:
    """The env that goes into the URNs of this run's assertions, if one does."""
    memory, key = context.memory, f"dbt envs {project} {instance}"
    others = (memory.recall(key, set[str]) or set()) - {env}
    memory.remember(key, sorted(others | {env}))
    chosen = options.include_env_in_assertion_guid
    if chosen is None and others and env != "PROD":
        context.notices.warn(
            project,
            f"it also runs as {', '.join(sorted(others))}, so its assertions' URNs hold the "
            "env; `include_env_in_assertion_guid: true` says so and ends this notice",
        )
    return env if (others if chosen is None else chosen) and env != "PROD" else None
