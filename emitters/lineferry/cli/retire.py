"""`lineferry retire`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

import lineferry
from lineferry._util.text import counted
from lineferry.cli.options import home_option, json_option, server_recipe_option
from lineferry.cli.output import print_json, print_list, print_row
from lineferry.cli.summaries import (
    print_delivery,
    print_notices,
)

if TYPE_CHECKING:
    from lineferry.pipeline.retire import Retired


@click.command(short_help="Take back a table, task, check or env that is gone.")
@click.argument("name", required=False)
@click.option("--check", metavar="CHECK", help="Retire only this check of the table or task.")
@click.option("--env", metavar="ENV", help="Without NAME, all of this env. With it, where NAME is.")
@click.option("--yes", is_flag=True, help="Do it. Without this, it only shows what would go.")
@server_recipe_option
@json_option
@home_option
def retire(
    name: str | None,
    check: str | None,
    env: str | None,
    yes: bool,
    recipe: str | None,
    as_json: bool,
    home: str | None,
) -> None:
    """Take back what lineferry said of a table, task, DAG or check, here and in DataHub.

    Its incidents are resolved. It comes back if a source reports it again.
    """
    retired = lineferry.retire(name, check=check, env=env, yes=yes, recipe=recipe, home=home)
    (print_json if as_json else _print_retired)(retired)
    sys.exit(retired.exit_code)


def _print_retired(retired: Retired) -> None:
    from lineferry.naming import urns

    def with_env(table: str) -> str:
        platform, _, env = urns.dataset_parts(table)
        return f"{urns.readable_name(table)}  {platform} {env}"

    lists = {
        "table": list(map(with_env, retired.tables)),
        "task": list(map(urns.readable_name, retired.tasks)),
        "dashboard": list(map(urns.readable_name, retired.dashboards)),
        "check": [f"{each.name}  on {urns.readable_name(each.table)}" for each in retired.checks],
    }
    label = "Retired" if retired.done else "Affects"
    for noun, names in lists.items():
        if names:
            print_row(label, f"{counted(len(names), noun)}:")
            print_list(names)
    if retired.edges:
        print_row(label, counted(retired.edges, "edge"))
    if not retired.done:
        click.echo("Nothing has changed. Add --yes to retire this.")
        return
    print_notices(retired.notices)
    print_delivery(retired.delivery)
