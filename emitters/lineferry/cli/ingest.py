"""`lineferry ingest`."""

import sys

import click

from lineferry.cli.options import home_option, json_option, to_spool_option
from lineferry.cli.output import print_json, print_summary, showing_progress


@click.command()
@click.option("-c", "--config", "recipe", required=True, type=click.Path(), help="The recipe.")
@click.option("-n", "--dry-run", is_flag=True, help="Read and count, but record and send nothing.")
@click.option("--full", is_flag=True, help="Send everything, even what has not changed.")
@to_spool_option
@json_option
@home_option
def ingest(
    recipe: str, dry_run: bool, full: bool, to_spool: bool, as_json: bool, home: str | None
) -> None:
    """Read a recipe's source, record it and deliver it."""
    from lineferry.pipeline.ingest import refuse_bad_files, run_recipe

    with showing_progress() as progress:
        summary = run_recipe(
            recipe, home=home, dry_run=dry_run, full=full, progress=progress, to_spool=to_spool
        )
    (print_json if as_json else print_summary)(summary)
    refuse_bad_files(summary)
    sys.exit(summary.exit_code)
