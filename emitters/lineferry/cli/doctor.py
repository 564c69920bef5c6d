"""`lineferry doctor`."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from lineferry._util.text import counted, plain
from lineferry.cli.options import home_option, json_option, server_recipe_option
from lineferry.cli.output import print_json, print_row
from lineferry.cli.progress import showing_progress

if TYPE_CHECKING:
    from lineferry.doctor import Diagnosis

_LEVELS = {"good": ("ok", "green"), "note": ("note", "yellow"), "fault": ("fault", "red")}
_SPLITS_SHOWN = 10


@click.command()
@server_recipe_option
@click.option(
    "--instance",
    "instances",
    multiple=True,
    metavar="NAME",
    help="Also look in DataHub under this platform instance. May be repeated.",
)
@json_option
@home_option
def doctor(recipe: str | None, instances: tuple[str, ...], as_json: bool, home: str | None) -> None:
    """Check the setup, and find tables that go by two names."""
    from lineferry.config.remote import is_remote
    from lineferry.doctor import diagnose
    from lineferry.doctor.storage import examine_spools
    from lineferry.pipeline.spool_backlog import own_backlog

    with showing_progress() as progress:
        diagnosis = diagnose(recipe, home=home, instances=instances, progress=progress)
    if is_remote():  # The server cannot see what waits on this machine.
        here = examine_spools([own_backlog(home)])
        diagnosis.observations += [each for each in here if each not in diagnosis.observations]
    (print_json if as_json else _print_diagnosis)(diagnosis)
    sys.exit(diagnosis.exit_code)


def _print_diagnosis(diagnosis: Diagnosis) -> None:
    for each in diagnosis.observations:
        _print_finding(each.topic, each.level, each.text)
    if not diagnosis.splits:
        return
    _print_finding("Names", "fault", f"{counted(len(diagnosis.splits), 'name')} to join:")
    for split in diagnosis.splits[:_SPLITS_SHOWN]:
        holder = "DataHub knows" if split.found_in == "datahub" else "the store also has"
        print_row("", f"       {plain(split.urn)}")
        print_row("", f"         differs in {' and '.join(split.differences)}; {holder}")
        print_row("", f"         {plain(split.target)}")
    if len(diagnosis.splits) > _SPLITS_SHOWN:
        print_row("", f"       and {len(diagnosis.splits) - _SPLITS_SHOWN:,} more")
    place = "to" if diagnosis.settings_lines.startswith("aliases:") else "under `aliases:` in"
    click.echo(f"\nIf each pair is one table, add this {place} {diagnosis.settings_file}.")
    click.echo("The next ingest then moves their edges and checks.\n")
    click.echo(diagnosis.settings_lines, nl=False)


def _print_finding(topic: str, level: str, text: str) -> None:
    word, colour = _LEVELS[level]
    print_row(topic, click.style(word.ljust(7), fg=colour) + plain(text))
