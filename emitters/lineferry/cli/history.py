"""`lineferry history` and `lineferry why`."""

from datetime import timedelta

import click

from lineferry.cli.options import env_option, home_option, json_option, parse_age
from lineferry.cli.output import print_json


@click.command(short_help="Show a table's results, runs, changes and measurements.")
@click.argument("table")
@click.option(
    "--since",
    callback=parse_age,
    default="30d",
    show_default=True,
    metavar="AGE",
    help="How far to look back: 90m, 36h, 2d.",
)
@env_option
@json_option
@home_option
def history(table: str, since: timedelta, env: str | None, as_json: bool, home: str | None) -> None:
    """Show what happened to TABLE, the oldest first, with a sparkline for each measurement."""
    from lineferry.cli.rendering.history import print_history
    from lineferry.queries import open_catalog

    with open_catalog(home, env=env) as catalog:
        entries = catalog.history(table, since=since)
        if as_json:
            print_json(entries)
        else:
            print_history(catalog.node(table), entries, since, with_env=len(catalog.envs) > 1)


@click.command(short_help="Show where a table's trouble began, and what changed.")
@click.argument("table")
@env_option
@json_option
@home_option
def why(table: str, env: str | None, as_json: bool, home: str | None) -> None:
    """Name each first failure at or upstream of TABLE, which may also be a task or a dashboard.

    Each comes with its start, its errors or values, the changes and failed runs just before, and
    what is at risk.
    """
    from lineferry.cli.rendering.causes import print_explanation
    from lineferry.queries import open_catalog

    with open_catalog(home, env=env) as catalog:
        explanation = catalog.why(table)
        if as_json:
            print_json(explanation)
        else:
            print_explanation(explanation, with_env=len(catalog.envs) > 1)
