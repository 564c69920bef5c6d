"""`lineferry report`."""

import click

from lineferry._util.text import counted, plain
from lineferry.cli.options import home_option, json_option
from lineferry.cli.output import print_json, print_row


@click.command()
@click.option(
    "-o",
    "--output",
    "path",
    type=click.Path(dir_okay=False),
    default="lineferry-report.html",
    show_default=True,
    help="The file to write.",
)
@json_option
@home_option
def report(path: str, as_json: bool, home: str | None) -> None:
    """Write one HTML page of lineage and health that works offline."""
    from lineferry.report import write_report

    written = write_report(home, path)
    if as_json:
        print_json(written)
        return
    holds = f"{counted(written.tables, 'table')}, {counted(written.checks, 'check')}"
    size = f"{max(written.size_in_bytes / 1e6, 0.1):,.1f} MB"
    print_row("Wrote", f"{plain(written.path)} ({holds}, {size})")
