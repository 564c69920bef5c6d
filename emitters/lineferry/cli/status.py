"""`lineferry status`."""

import click

from lineferry.cli.options import env_option, home_option, json_option
from lineferry.cli.output import print_json

_MOST_TABLES = 40


@click.command()
@click.argument("table", required=False)
@click.option(
    "--history",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    metavar="N",
    help="Results to show for each check.",
)
@click.option("--all", "everything", is_flag=True, help="List every table and check, however many.")
@env_option
@json_option
@home_option
def status(
    table: str | None,
    history: int,
    everything: bool,
    env: str | None,
    as_json: bool,
    home: str | None,
) -> None:
    """Show the checks of one table, or of all."""
    from lineferry.cli.rendering.checks import print_overview, print_status
    from lineferry.queries import open_catalog
    from lineferry.queries.lookup import empty_catalog

    with open_catalog(home, env=env) as catalog:
        if table is not None:
            one = catalog.status(table, history=history)
            if as_json:
                print_json(one)
            else:
                print_status(one, with_env=len(catalog.envs) > 1)
            return
        if catalog.is_empty:
            click.echo(empty_catalog(home), err=as_json)
        elif not as_json:
            overview = catalog.overview(limit=None if everything else _MOST_TABLES, history=history)
            print_overview(overview, everything=everything, with_env=len(catalog.envs) > 1)
    if as_json:
        from lineferry.queries.status_json import statuses_as_json

        for piece in statuses_as_json(home, env=env, history=history):
            click.echo(piece, nl=False)
        click.echo()
