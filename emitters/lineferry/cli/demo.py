"""`lineferry demo`."""

from __future__ import annotations

import os
import shlex
import sys
from typing import TYPE_CHECKING

import click

from lineferry.cli.options import home_option, json_option
from lineferry.cli.output import print_json, print_row
from lineferry.cli.summaries import (
    print_delivery,
    what_was_read,
)

if TYPE_CHECKING:
    from pathlib import Path


@click.command()
@click.option("--server", metavar="URL", help="Send it to this DataHub, with DATAHUB_GMS_TOKEN.")
@click.option("--remove", is_flag=True, help="Soft-delete the demo from that server instead.")
@json_option
@home_option
def demo(server: str | None, remove: bool, as_json: bool, home: str | None) -> None:
    """Run the main job on a bundled example, in a store of its own."""
    if remove and not server:
        raise click.UsageError("--remove needs --server, to say where the demo was sent.")
    from lineferry.config.remote import URL_VARIABLE
    from lineferry.config.store import STORE_VARIABLE
    from lineferry.demo import run_demo

    for name in (STORE_VARIABLE, URL_VARIABLE):
        os.environ.pop(name, None)  # The answers below are those of the demo's own store.
    done = run_demo(home, server, remove=remove)
    report = None if remove else _write_report(done.home)
    if as_json:
        paths = {"home": str(done.home), "report": report}
        print_json({**paths, "sources": done.summaries, "delivery": done.delivery})
        sys.exit(done.delivery.exit_code)
    if not remove:
        for tool, summary in done.summaries.items():
            print_row(tool, what_was_read(summary))
    if server:
        print_delivery(done.delivery)
    else:
        print_row("Sent", "nothing; add --server URL to see it in your DataHub")
    if report:
        _print_answers(done.home, report)
    sys.exit(done.delivery.exit_code)


def _write_report(home: Path) -> str:
    from lineferry.report import write_report

    return write_report(home, home / "report.html").path


def _print_answers(home: Path, report: str) -> None:
    from lineferry.cli.rendering.checks import print_overview
    from lineferry.cli.rendering.tree import print_walk
    from lineferry.demo import LAST_TABLE
    from lineferry.queries import open_catalog

    with open_catalog(home) as catalog:
        click.secho("\nWhere the last table comes from\n", bold=True)
        print_walk(catalog.upstream(LAST_TABLE))
        click.secho("\nWhether each table can be trusted\n", bold=True)
        print_overview(catalog.overview(limit=None), everything=True)
    click.echo()
    print_row("Report", report)
    program = shlex.quote(sys.argv[0]) if sys.argv[0].endswith("lineferry") else "lineferry"
    print_row("Try", f"{program} downstream customer_spend --home {shlex.quote(str(home))}")
