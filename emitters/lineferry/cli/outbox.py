"""`lineferry outbox` and its subcommands."""

import sys
from typing import TYPE_CHECKING

import click

from lineferry._util.text import counted, plain
from lineferry.cli import output
from lineferry.cli.options import home_option, json_option, server_recipe_option

if TYPE_CHECKING:
    from lineferry.pipeline.backlog import SpoolBacklog

_ids_argument = click.argument("ids", nargs=-1, type=int)


@click.group(invoke_without_command=True)
@json_option
@home_option
@click.pass_context
def outbox(context: click.Context, as_json: bool, home: str | None) -> None:
    """See and mend what waits or was rejected."""
    if context.invoked_subcommand:
        return
    from lineferry.pipeline.backlog import list_alert_backlogs, list_backlogs, spool_backlog

    backlogs, channels = list_backlogs(home), list_alert_backlogs(home)
    spool = spool_backlog(home)
    if as_json:
        output.print_json({"servers": backlogs, "channels": channels, "spool": spool})
        return
    if spool.waiting or spool.set_aside or spool.problem:
        _print_spool(spool)
    elif not (backlogs or channels):
        click.echo("The outbox is empty.")
    for server in backlogs:
        output.print_row("Server", server.server)
        _print_waiting(server.waiting, server.waiting_since, server.problem)
        if server.rejected:
            output.print_row("Rejected", f"{len(server.rejected):,}, by id:")
            output.print_list([output.rejection_line(each) for each in server.rejected])
    for channel in channels:
        output.print_row("Alerts", plain(f"{channel.name} (channel {channel.id})"))
        _print_waiting(channel.waiting, channel.waiting_since, channel.problem)
        if channel.rejected:
            output.print_row("Rejected", f"{len(channel.rejected):,}:")
            output.print_list(channel.rejected)


def _print_spool(spool: "SpoolBacklog") -> None:
    output.print_row("Spool", plain(spool.problem or spool.location))
    if spool.waiting:
        output.print_row("Waiting", f"{spool.waiting:,}, for `lineferry flush`")
    if spool.set_aside:
        advice = "mend each and move it back, or delete it"
        output.print_row("Aside", f"{len(spool.set_aside):,} in its folder set-aside; {advice}:")
        output.print_list([f"{each.name}: {each.reason}" for each in spool.set_aside])


def _print_waiting(number: int, since: int | None, problem: str | None) -> None:
    from lineferry import clock

    if since is not None:
        output.print_row("Waiting", f"{number:,}, the oldest since {clock.to_text(since)}")
    if problem:
        output.print_row("Because", plain(problem))


@outbox.command()
@_ids_argument
@server_recipe_option
@json_option
@home_option
def retry(ids: tuple[int, ...], recipe: str | None, as_json: bool, home: str | None) -> None:
    """Send rejected proposals again: those with the given IDS, or all and any alerts."""
    from lineferry.pipeline import backlog

    queued, summary = backlog.retry(ids, recipe, home)
    delivery = summary.delivery if summary.delivery.destination else None
    if as_json:
        output.print_json({"queued": queued, "delivery": delivery, "alerts": summary.alerts})
    else:
        output.print_row("Queued", counted(queued, "proposal"))
        if delivery:
            output.print_delivery(delivery)
        elif queued:
            output.print_row("", "`lineferry flush -c RECIPE` delivers them.")
        output.print_alerts(summary)
    sys.exit(delivery.exit_code if delivery else 0)


@outbox.command()
@_ids_argument
@click.option("--waiting", is_flag=True, help="Also drop what waits, as for a server that is gone.")
@click.option("--server", metavar="URL", help="Drop only what is meant for this server.")
@click.option("--channel", type=int, metavar="N", help="Drop only the alerts for this channel.")
@json_option
@home_option
def drop(
    ids: tuple[int, ...],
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

    if channel is not None and (ids or server):
        raise click.UsageError("Give --channel without IDS and without --server.")
    dropped = backlog.drop(ids, server, home, waiting_too=waiting) if channel is None else 0
    alerts = 0 if ids or server else backlog.drop_alerts(channel, home)
    if as_json:
        output.print_json({"dropped": dropped, "dropped_alerts": alerts})
    else:
        also = f" and {counted(alerts, 'alert')}" if alerts else ""
        output.print_row("Dropped", counted(dropped, "proposal") + also)
