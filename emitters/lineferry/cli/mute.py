"""`lineferry mute` and `lineferry unmute`."""

from datetime import timedelta

import click

import lineferry
from lineferry._util.text import plain
from lineferry.cli.options import env_option, home_option, json_option, parse_age
from lineferry.cli.output import print_json, print_row
from lineferry.cli.summaries import (
    print_alerts,
    print_notices,
)

_check_option = click.option("--check", metavar="CHECK", help="Only this check of NAME.")


@click.command(short_help="Silence the alerts on a table, task or check for a while.")
@click.argument("name")
@_check_option
@click.option(
    "--for",
    "duration",
    required=True,
    callback=parse_age,
    metavar="AGE",
    help="How long: 90m, 36h, 2d.",
)
@click.option("--reason", required=True, metavar="TEXT", help="Why; `status` shows it.")
@env_option
@json_option
@home_option
def mute(
    name: str,
    check: str | None,
    duration: timedelta,
    reason: str,
    env: str | None,
    as_json: bool,
    home: str | None,
) -> None:
    """Send no alert on a table, task, DAG or check. What still fails afterwards is told then.

    Health, the gate, DataHub and the SQL log stay true.
    """
    from lineferry.queries.wording import moment

    muted = lineferry.mute(name, check=check, duration=duration, reason=reason, env=env, home=home)
    if as_json:
        print_json(muted)
    else:
        print_row("Muted", plain(f"{muted.kind} {muted.name}, until {moment(muted.until)}"))


@click.command(short_help="End a mute, and tell what still fails.")
@click.argument("name")
@_check_option
@env_option
@json_option
@home_option
def unmute(name: str, check: str | None, env: str | None, as_json: bool, home: str | None) -> None:
    """End the mute of a table, task, DAG or check. Those of a table's checks end with it."""
    from lineferry.summary import Summary

    unmuted = lineferry.unmute(name, check=check, env=env, home=home)
    if as_json:
        print_json(unmuted)
        return
    for each in unmuted.ended:
        print_row("Unmuted", plain(f"{each.kind} {each.name}"))
    if not unmuted.ended:
        click.echo(
            plain(f"`{check or name}` has no mute of its own; `lineferry status` shows all.")
        )
    print_notices(unmuted.notices)
    print_alerts(Summary(alerts=unmuted.alerts))
