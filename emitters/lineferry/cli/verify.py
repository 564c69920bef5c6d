"""`lineferry verify`."""

import sys

import click

import lineferry
from lineferry._util.text import counted, plain
from lineferry.cli.options import home_option, json_option, server_recipe_option
from lineferry.cli.output import print_json, print_list, print_row
from lineferry.cli.progress import showing_progress
from lineferry.cli.summaries import (
    print_delivery,
)


@click.command()
@server_recipe_option
@json_option
@home_option
def verify(recipe: str | None, as_json: bool, home: str | None) -> None:
    """Read back from DataHub, and resend what is missing."""
    with showing_progress() as progress:
        report = lineferry.verify(recipe, home=home, progress=progress)
    if as_json:
        print_json(report)
        sys.exit(report.exit_code)
    print_row("Checked", counted(report.checked, "proposal"))
    if report.missing or not report.problem:
        print_row("Missing", f"{len(report.missing):,}")
        print_list([f"{each.aspect} of {each.urn}" for each in report.missing])
    if report.problem:
        print_row("Stopped", plain(f"{report.delivery.destination}: {report.problem}"))
    else:
        print_delivery(report.delivery)
    sys.exit(report.exit_code)
