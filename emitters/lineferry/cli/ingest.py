"""`lineferry ingest`."""

import sys
from typing import Any

import click

from lineferry.cli.options import home_option, json_option, to_spool_option
from lineferry.cli.output import print_json
from lineferry.cli.progress import showing_progress
from lineferry.cli.summaries import (
    print_summary,
)


@click.command()
@click.argument("path", required=False)
@click.option("-c", "--config", "recipe", type=click.Path(), help="The recipe.")
@click.option("-n", "--dry-run", is_flag=True, help="Read and count, but record and send nothing.")
@click.option("--full", is_flag=True, help="Send everything, even what has not changed.")
@click.option("--pipeline", help="With PATH: the checks' pipeline. [default: default]")
@click.option("--platform", help="With PATH: the checked tables' platform, such as postgres.")
@click.option("--database", help="With PATH: their database.")
@click.option("--schema", help="With PATH: their schema.")
@to_spool_option
@json_option
@home_option
def ingest(
    path: str | None,
    recipe: str | None,
    dry_run: bool,
    full: bool,
    to_spool: bool,
    as_json: bool,
    home: str | None,
    **place: str | None,
) -> None:
    """Read a recipe's source, record it and deliver it.

    In place of a recipe, PATH may be dbt's target folder, or any file, folder or glob of a tool
    that lineferry knows.
    """
    from lineferry.pipeline.ingest import refuse_bad_files, run_recipe

    source = _recipe_of(path, recipe, place)
    with showing_progress() as progress:
        summary = run_recipe(
            source, home=home, dry_run=dry_run, full=full, progress=progress, to_spool=to_spool
        )
    (print_json if as_json else print_summary)(summary)
    refuse_bad_files(summary)
    sys.exit(summary.exit_code)


def _recipe_of(
    path: str | None, recipe: str | None, place: dict[str, str | None]
) -> str | dict[str, Any]:
    if path and not recipe and not path.lower().endswith((".yml", ".yaml")):
        from lineferry.onboarding.recognition import recipe_for

        return recipe_for(path, **place)
    if (path and recipe) or not (written := path or recipe):
        raise click.UsageError("Give either a PATH, such as target/, or a recipe with -c.")
    if given := [name for name, value in place.items() if value]:
        raise click.UsageError(f"--{given[0]} goes with a PATH. With a recipe, set it there.")
    return written
