"""Which mutes bear on a table, a check or a run."""

from collections.abc import Iterable, Sequence

from lineferry.naming import urns
from lineferry.queries.answers import CheckStatus
from lineferry.store.mutes import Mute


def covers(mute: Mute, table: str, urn: str, pipeline: str | None = None) -> bool:
    """Whether it silences a check, model or task, given by its `urn`, on that table.

    A task's mute covers the checks whose pipeline names it, and a DAG's all that its tasks' would.
    """
    if mute.urn in (table, urn):
        return True
    if urns.entity_type(urn) == "dataJob":
        return mute.urn == urns.job_parts(urn)[0]
    if mute.kind == "dag" and pipeline:
        return f"{pipeline}.".startswith(f"{mute.name}.")
    return mute.kind == "task" and pipeline == mute.name


def bearing_on(
    mutes: Sequence[Mute], table: str, checks: Iterable[CheckStatus], writers: Iterable[str]
) -> tuple[Mute, ...]:
    """Those that cover the table, one of its checks, or a task that writes it."""
    if not mutes:
        return ()
    everything: list[tuple[str, str | None]] = [(urn, None) for urn in (table, *writers)]
    everything += [(each.urn, each.pipeline) for each in checks]
    return tuple(mute for mute in mutes if any(covers(mute, table, *each) for each in everything))
