"""`lineferry upstream` and `lineferry downstream`."""

from collections.abc import Callable

import click

from lineferry.cli.options import env_option, home_option, json_option
from lineferry.cli.output import print_json


def _walk_command(name: str, summary: str) -> Callable[..., None]:
    @click.command(
        name,
        short_help=summary,
        help=f"{summary}\n\nTABLE is a URN, an unambiguous tail of a name, or PLATFORM:NAME.",
    )
    @click.argument("table")
    @click.option("--column", metavar="NAME", help="Follow one column.")
    @click.option("--depth", type=click.IntRange(min=1), metavar="N", help="Stop after N steps.")
    @click.option("--mermaid", is_flag=True, help="Print a Mermaid flowchart.")
    @env_option
    @json_option
    @home_option
    def command(
        table: str,
        column: str | None,
        depth: int | None,
        mermaid: bool,
        env: str | None,
        as_json: bool,
        home: str | None,
    ) -> None:
        from lineferry.cli.rendering.mermaid import print_mermaid
        from lineferry.cli.rendering.tree import print_untraced, print_walk
        from lineferry.queries import open_catalog

        if mermaid and as_json:
            raise click.UsageError("Choose one of --mermaid and --json.")
        with open_catalog(home, env=env) as catalog:
            ask = catalog.upstream if name == "upstream" else catalog.downstream
            walk = ask(table, column=column, depth=depth)
            with_env = not (as_json or mermaid) and len(catalog.envs) > 1
        if as_json:
            print_json(walk.steps)
            print_untraced(walk, err=True)
        elif mermaid:
            print_mermaid(walk)
            print_untraced(walk, err=True)
        else:
            print_walk(walk, with_env=with_env)

    return command


upstream = _walk_command("upstream", "Show what a table is made from.")
downstream = _walk_command("downstream", "Show what is made from a table.")
