"""`lineferry store` and its subcommands."""

from typing import TYPE_CHECKING

import click

import lineferry
from lineferry._util.text import counted
from lineferry.cli.options import home_option, json_option
from lineferry.cli.output import print_json, print_row

if TYPE_CHECKING:
    from lineferry.pipeline.stores import StoreCopy


@click.group()
@home_option
def store(home: str | None) -> None:
    """Move or back up the store."""


@store.command()
@click.argument("places", nargs=-1, metavar="[SOURCE] TARGET")
@json_option
@home_option
def copy(places: tuple[str, ...], as_json: bool, home: str | None) -> None:
    """Copy a whole store into an empty one.

    SOURCE and TARGET are each a postgresql:// URL, a home or a backup file. Without SOURCE, it is
    the store in use.
    """
    if len(places) not in (1, 2):
        raise click.UsageError("Name the TARGET, or a SOURCE and then the TARGET.")
    source = places[0] if len(places) == 2 else None
    _print(lineferry.copy_store(places[-1], source=source, home=home), as_json)


@store.command()
@click.argument("file")
@json_option
@home_option
def backup(file: str, as_json: bool, home: str | None) -> None:
    """Write the store to a SQLite file, even while it is in use."""
    _print(lineferry.backup_store(file, home=home), as_json)


def _print(copied: "StoreCopy", as_json: bool) -> None:
    if as_json:
        print_json(copied)
        return
    print_row("Copied", counted(copied.rows, "row"))
    print_row("From", copied.source)
    print_row("To", copied.target)
    if copied.left_in_spool:
        files = counted(copied.left_in_spool, "file")
        remedy = "run `lineferry flush` on the source, and copy again"
        print_row("Warning", f"the copy lacks {files} of the spool; {remedy}")
