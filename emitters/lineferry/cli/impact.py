"""`lineferry impact`."""

import sys

import click

from lineferry.cli.options import home_option, json_option
from lineferry.cli.output import print_json


@click.command()
@click.option("--head", required=True, metavar="PATH", help="The changed project, compiled.")
@click.option("--base", metavar="PATH", help="Production's. Default: what was last ingested.")
@click.option("--markdown", is_flag=True, help="Print a comment for a pull request.")
@click.option("--selector", is_flag=True, help="Print a selector for `dbt build --select`.")
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(dir_okay=False),
    help="Also write a page that draws the change on the graph.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["breaks", "changes"]),
    help="Exit with 1 if something breaks, or also if something changes.",
)
@click.option("--env", metavar="ENV", help="Production's env. Default: the configured one.")
@json_option
@home_option
def impact(
    head: str,
    base: str | None,
    markdown: bool,
    selector: bool,
    html: str | None,
    fail_on: str | None,
    env: str | None,
    as_json: bool,
    home: str | None,
) -> None:
    """Show what a change to a dbt project will break or change.

    Each PATH is a target folder or a manifest, local or remote. Nothing is recorded.
    """
    from lineferry.cli.rendering.impact import print_impact
    from lineferry.cli.rendering.impact_comment import as_markdown
    from lineferry.impact import assess_impact
    from lineferry.queries import Effect

    if markdown + selector + as_json > 1:
        raise click.UsageError("Choose one of --json, --markdown and --selector.")
    found = assess_impact(head, base=base, env=env, home=home)
    if html is not None:
        from lineferry.report.change import write_impact

        write_impact(found, html)
    if as_json:
        print_json(found)
    elif markdown:
        click.echo(as_markdown(found))
    elif selector:
        click.echo(found.selector)
    else:
        print_impact(found)
    if fail_on and found.reaches(Effect(fail_on)):
        sys.exit(1)
