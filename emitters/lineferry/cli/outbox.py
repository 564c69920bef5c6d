"""`lineferry outbox` and its subcommands."""

import sys
from typing import TYPE_CHECKING

import click

from lineferry._util.text import counted, plain
from lineferry.cli.options import home_option, json_option, server_recipe_option
from lineferry.cli.output import print_json, print_list, print_row
from lineferry.cli.summaries import (
    print_alerts,
    print_delivery,
    rejection_line,
)
from lineferry.errors import StoreUnavailableError

if TYPE_CHECKING:
    from lineferry.pipeline.spool_backlog import SpoolBacklog

_ids_argument = click.argument("ids", nargs=-1, type=int)
_set_aside_option = click.option(
    "--set-aside", is_flag=True, help="Act only on the entries that a spool has set aside."
)


@click.group(invoke_without_command=True)
@json_option
@home_option
@click.pass_context
def outbox(context: click.Context, as_json: bool, home: str | None) -> None:
    """See and mend what waits or was rejected."""
    if context.invoked_subcommand:
        return
    from lineferry.pipeline.backlog import list_alert_backlogs, list_backlogs
    from lineferry.pipeline.spool_backlog import in_total, own_backlog, spool_backlogs

    try:
        backlogs, channels = list_backlogs(home), list_alert_backlogs(home)
        spools = spool_backlogs(home)
    except StoreUnavailableError:
        # An outage is when this machine's spool fills up.
        if (own := own_backlog(home)).needs_attention and not as_json:
            _print_spool(own)
        raise
    if as_json:
        print_json({"servers": backlogs, "channels": channels, "spool": in_total(spools)})
        return
    spools = [each for each in spools if each.needs_attention]
    for spool in spools:
        _print_spool(spool)
    if not (spools or backlogs or channels):
        click.echo("The outbox is empty.")
    for server in backlogs:
        print_row("Server", server.server)
        _print_waiting(server.waiting, server.waiting_since, server.problem)
        if server.rejected:
            print_row("Rejected", f"{len(server.rejected):,}, by id:")
            print_list([rejection_line(each) for each in server.rejected])
    for channel in channels:
        print_row("Alerts", plain(f"{channel.name} (channel {channel.id})"))
        _print_waiting(channel.waiting, channel.waiting_since, channel.problem)
        if channel.rejected:
            print_row("Rejected", f"{len(channel.rejected):,}:")
            print_list(channel.rejected)


def _print_spool(spool: "SpoolBacklog") -> None:
    print_row("Spool", plain(spool.problem or spool.location))
    if spool.waiting:
        print_row("Waiting", f"{spool.waiting:,}, for `lineferry flush`")
    if spool.set_aside:
        advice = "for `lineferry outbox retry --set-aside` or `drop --set-aside`"
        print_row("Aside", f"{len(spool.set_aside):,} under set-aside/, {advice}:")
        print_list([f"{each.name}: {each.reason}" for each in spool.set_aside])


def _print_waiting(number: int, since: int | None, problem: str | None) -> None:
    from lineferry import clock

    if since is not None:
        print_row("Waiting", f"{number:,}, the oldest since {clock.to_text(since)}")
    if problem:
        print_row("Because", plain(problem))


@outbox.command()
@_ids_argument
@_set_aside_option
@server_recipe_option
@json_option
@home_option
def retry(
    ids: tuple[int, ...], set_aside: bool, recipe: str | None, as_json: bool, home: str | None
) -> None:
    """Send rejected proposals again: those with the given IDS, or all and any alerts."""
    from lineferry.pipeline import backlog

    if set_aside:
        _clear_set_aside(home, as_json, retry=True, has_more_options=bool(ids or recipe))
        return
    queued, summary = backlog.retry(ids, recipe, home)
    delivery = summary.delivery if summary.delivery.destination else None
    if as_json:
        print_json({"queued": queued, "delivery": delivery, "alerts": summary.alerts})
    else:
        print_row("Queued", counted(queued, "proposal"))
        if delivery:
            print_delivery(delivery)
        elif queued:
            print_row("", "`lineferry flush -c RECIPE` delivers them.")
        print_alerts(summary)
    sys.exit(delivery.exit_code if delivery else 0)


@outbox.command()
@_ids_argument
@_set_aside_option
@click.option("--waiting", is_flag=True, help="Also drop what waits, as for a server that is gone.")
@click.option("--server", metavar="URL", help="Drop only what is meant for this server.")
@click.option("--channel", type=int, metavar="N", help="Drop only the alerts for this channel.")
@json_option
@home_option
def drop(
    ids: tuple[int, ...],
    set_aside: bool,
    waiting: bool,
    server: str | None,
    channel: int | None,
    as_json: bool,
    home: str | None,
) -> None:
    """Give up on rejected proposals: those with the given IDS, or all and any alerts.

    Proposals are sent again when they change, or by `ingest --full`.
    """
    from lineferry.pipeline import backlog

    if set_aside:
        has_more = bool(ids or waiting or server) or channel is not None
        _clear_set_aside(home, as_json, retry=False, has_more_options=has_more)
        return
    if channel is not None and (ids or server):
        raise click.UsageError("Give --channel without IDS and without --server.")
    dropped = backlog.drop(ids, server, home, waiting_too=waiting) if channel is None else 0
    alerts = 0 if ids or server else backlog.drop_alerts(channel, home)
    if as_json:
        print_json({"dropped": dropped, "dropped_alerts": alerts})
    else:
        also = f" and {counted(alerts, 'alert')}" if alerts else ""
        print_row("Dropped", counted(dropped, "proposal") + also)


def _clear_set_aside(
    home: str | None, as_json: bool, *, retry: bool, has_more_options: bool
) -> None:
    from lineferry.pipeline.spool_backlog import clear_set_aside

    if has_more_options:
        raise click.UsageError("--set-aside goes only with --json and --home.")
    cleared = clear_set_aside(home, retry=retry)
    if as_json:
        print_json({"queued" if retry else "dropped": cleared})
    elif retry:
        print_row("Queued", f"{counted(cleared, 'file')}, for `lineferry flush`")
    else:
        print_row("Dropped", counted(cleared, "file"))
