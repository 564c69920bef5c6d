"""Shows and mends the outbox."""

from collections.abc import Collection

from lineferry.client.operations import served
from lineferry.config.destination import chosen_server
from lineferry.config.documents import parse_options
from lineferry.config.home import Home
from lineferry.config.server import Server
from lineferry.config.settings import load_settings
from lineferry.errors import InputError
from lineferry.pipeline.submit import Pipeline
from lineferry.store import Store, backlog
from lineferry.store.channels import ChannelBacklog
from lineferry.summary import Summary


@served("/outbox/proposals", writes=False)
def list_backlogs(home: Home) -> list[backlog.Backlog]:
    """What waits for each DataHub server, and what it has rejected."""
    with Store.snapshot(home) as store:
        return backlog.backlogs(store)


@served("/outbox/alerts", writes=False)
def list_alert_backlogs(home: Home) -> list[ChannelBacklog]:
    """What waits for each alert channel, and what it has rejected."""
    with Store.snapshot(home) as store:
        return store.channels.backlogs()


@served("/outbox/retry", writes=True)
def retry(ids: Collection[int], recipe: str | None, home: Home) -> tuple[int, Summary]:
    """Queue the rejected proposals with these ids, or all and the rejected alerts, and deliver."""
    settings = load_settings()
    server = chosen_server(settings, recipe)
    only = server.address if server and recipe else None
    queued = _move(home, ids, only, among=("rejected",), to="waiting")
    if not (server or settings.alerts):
        return queued, Summary()
    with Pipeline.open(home, settings, server) as pipeline:
        if not ids:
            with pipeline.store.transaction():
                pipeline.store.channels.retry_rejected()
        return queued, pipeline.deliver(Summary())


@served("/outbox/drop", writes=True)
def drop(ids: Collection[int], server: str | None, home: Home, *, waiting_too: bool) -> int:
    """Give up on proposals until their value changes or a full run sends them again."""
    only = parse_options({"server": server}, Server, file="--server").address if server else None
    among = ("rejected", "waiting") if waiting_too else ("rejected",)
    return _move(home, ids, only, among=among, to="dropped")


@served("/outbox/drop_alerts", writes=True)
def drop_alerts(channel: int | None, home: Home) -> int:
    """Give up on all the alerts for one channel or, with none, on every rejected alert."""
    with Store.open(home, create=False) as store, store.transaction():
        dropped = store.channels.drop(channel)
    if channel is not None and not dropped:
        raise InputError(f"No alert waits for channel {channel}. `lineferry outbox` lists them.")
    return dropped


def _move(
    home: Home, ids: Collection[int], server: str | None, *, among: tuple[str, ...], to: str
) -> int:
    with Store.open(home, create=False) as store, store.transaction():
        chosen = backlog.select(store, among, server)
        if unknown := sorted(set(ids) - chosen):
            raise InputError(
                f"No {' or '.join(among)} proposal has the id {unknown[0]}. "
                "`lineferry outbox` lists the ids."
            )
        chosen = set(ids) or chosen
        backlog.move(store, chosen, to)
        return len(chosen)
