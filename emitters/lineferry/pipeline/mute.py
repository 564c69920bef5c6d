"""Silences the alerts on a table, a task or a check for a while, and nothing else."""

from datetime import timedelta

from msgspec import Struct, structs

from lineferry import clock
from lineferry._util.masking import masked
from lineferry._util.text import one_line
from lineferry.client.operations import served
from lineferry.config.home import Home
from lineferry.errors import InputError
from lineferry.naming import urns
from lineferry.pipeline.live import usable_settings
from lineferry.pipeline.submit import Pipeline
from lineferry.queries.catalog import checked_env_option
from lineferry.queries.graph import Graph
from lineferry.queries.lookup import UnknownNameError, empty_store
from lineferry.queries.retirable import Retirable
from lineferry.store import Store
from lineferry.store.mutes import Mute, MuteKind
from lineferry.summary import ChannelReport, Notice, Notices, Summary

_LONGEST = timedelta(days=3650)
_KINDS: dict[str, MuteKind] = {"dataset": "table", "dataJob": "task", "dataFlow": "dag"}


class Unmuted(Struct, kw_only=True):
    ended: list[Mute]
    """Empty if nothing of that name was muted."""
    alerts: list[ChannelReport] = []
    """What was sent of the failures that last."""
    notices: list[Notice] = []


@served("/mute", writes=True)
def mute(
    name: str,
    *,
    duration: timedelta,
    reason: str,
    check: str | None = None,
    env: str | None = None,
    home: Home = None,
) -> Mute:
    """Send no alert on a table, task, DAG or check, or on one `check` of a table or task.

    It replaces an earlier mute of the same thing. What still fails when it ends is told.
    """
    if not timedelta(0) < duration <= _LONGEST:
        raise InputError("A mute must last more than no time and at most ten years, such as 2h.")
    if not (reason := one_line(masked(reason), 1000)):
        raise InputError("A mute needs a reason. `lineferry status` shows it to the others.")
    with Store.snapshot(home) as store:
        urn, now = _resolve(store, name, check, env), clock.now()
        definition = store.results.check(urn)
        table = Graph(store).node(definition.table) if definition else None
    kind = "check" if definition else _KINDS.get(urns.entity_type(urn))
    if kind is None:
        raise InputError(
            f"`{name}` is a dashboard, which has no alerts. Mute a table that it reads."
        )
    muted = Mute(
        urn=urn,
        kind=kind,
        name=definition.name if definition else urns.readable_name(urn),
        table=table,
        reason=reason,
        at=now,
        until=now + duration // timedelta(milliseconds=1),
    )
    with Store.open(home) as store, store.transaction():
        store.mutes.save([muted])
    return muted


@served("/unmute", writes=True)
def unmute(
    name: str, *, check: str | None = None, env: str | None = None, home: Home = None
) -> Unmuted:
    """End a mute now, and tell the channels what still fails. A table's checks end with it."""
    with Store.snapshot(home) as store:
        urn = _resolve(store, name, check, env)
    notices = Notices()
    settings = usable_settings(notices)
    summary = Summary(notices=notices.all())
    with Pipeline.open(home, settings, None) as pipeline:
        with (store := pipeline.store).transaction():
            now = clock.now()
            own = [e for e in store.mutes.in_force(now) if urn in (e.urn, e.table)]
            ended = [structs.replace(each, until=now) for each in own]
            store.mutes.save(ended)
            if ended and settings.alerts:
                from lineferry.alerts.review import Review

                summary.notices += Review(store, settings, None).conclude()
        if ended:
            pipeline.deliver(summary)
    return Unmuted(ended=ended, alerts=summary.alerts, notices=summary.notices)


def _resolve(store: Store, name: str, check: str | None, env: str | None) -> str:
    if store.entities.is_empty():
        raise UnknownNameError(empty_store(store.location))
    names = Retirable(store, checked_env_option(env))
    urn = names.resolve(name)
    return urn if check is None else names.check_of(urn, check)
