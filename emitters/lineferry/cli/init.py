"""`lineferry init`."""

import shlex

import click

from lineferry.cli.options import json_option
from lineferry.cli.output import print_json


@click.command()
@json_option
def init(as_json: bool) -> None:
    """Write settings and recipes for what is in this folder."""
    from lineferry._util.text import plain
    from lineferry.onboarding import setup

    done = setup.init()
    if as_json:
        print_json(done)
        return
    lines = [
        *(f"Wrote {path}" for path in done.written),
        *(f"Kept {path}, which was there already" for path in done.kept),
        *done.advice,
        *(f"Next: lineferry ingest -c {shlex.quote(path)}" for path in done.recipes),
    ]
    click.echo("\n".join(map(plain, lines)))
