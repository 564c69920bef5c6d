"""`lineferry scan`."""

import sys
from contextlib import redirect_stdout

import click

from lineferry._util.text import plain
from lineferry.cli.options import home_option, json_option, to_spool_option
from lineferry.cli.output import print_json, print_row
from lineferry.cli.summaries import (
    print_summary,
)


@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.option(
    "--pipeline",
    required=True,
    envvar="LINEFERRY_PIPELINE",
    help="The pipeline that the checks belong to. Default: LINEFERRY_PIPELINE.",
)
@to_spool_option
@json_option
@home_option
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="SODA_ARGUMENTS...")
def scan(
    pipeline: str, to_spool: bool, as_json: bool, home: str | None, arguments: tuple[str, ...]
) -> None:
    """Run `soda scan`, record its results and deliver them.

    Every other argument goes to Soda, and the exit status is Soda's, whatever DataHub's state.
    """
    from lineferry.soda import run_scan

    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        report = run_scan(arguments, pipeline=pipeline, home=home, to_spool=to_spool)
    if as_json:
        shown = ("exit_code", "outcomes", "summary", "problem")
        print_json({name: getattr(report, name) for name in shown})
    elif report.summary:
        print_summary(report.summary)
    else:
        print_row("Warning", plain(f"nothing was recorded: {report.problem}"), err=True)
    sys.exit(report.exit_code)
