"""`lineferry gate`."""

import sys
from contextlib import suppress
from datetime import timedelta

import click

from lineferry.cli.options import env_option, home_option, json_option, parse_age
from lineferry.cli.output import print_json, print_row


@click.command(short_help="Exit with 1 unless a table's checks are good.")
@click.argument("table")
@click.option("--upstream", is_flag=True, help="Also judge every table that it is made from.")
@click.option(
    "--max-age", callback=parse_age, metavar="AGE", help="Refuse older results: 90m, 36h, 2d."
)
@click.option("--fail-on-warn", is_flag=True, help="Refuse warnings too.")
@click.option(
    "--allow-unrun",
    is_flag=True,
    help="Judge a skipped check by its last real result, and leave out one that has none.",
)
@click.option(
    "--allow-failed-runs",
    is_flag=True,
    help="Go by the checks alone, even if the model or task that writes the table has failed.",
)
@env_option
@json_option
@home_option
def gate(
    table: str,
    upstream: bool,
    max_age: timedelta | None,
    fail_on_warn: bool,
    allow_unrun: bool,
    allow_failed_runs: bool,
    env: str | None,
    as_json: bool,
    home: str | None,
) -> None:
    """Exit with 1 if a check of TABLE failed, errored, did not run or is too old.

    It also blocks while the dbt model or the task that writes TABLE has failed. A table without
    any result does not pass.
    """
    from lineferry.cli.rendering.verdict import print_verdict
    from lineferry.queries import open_catalog

    with open_catalog(home, env=env) as catalog:
        verdict = catalog.gate(
            table,
            upstream=upstream,
            max_age=max_age,
            fail_on_warn=fail_on_warn,
            allow_unrun=allow_unrun,
            allow_failed_runs=allow_failed_runs,
        )
        if as_json:
            print_json(verdict)
        else:
            print_verdict(verdict, with_env=len(catalog.envs) > 1)
            if verdict.table and verdict.table.kind != "table" and not upstream:
                click.echo(f"Add --upstream to judge the tables behind this {verdict.table.kind}.")
    if verdict.passed:
        _warn_of_unsent_results(home)
    sys.exit(0 if verdict.passed else 1)


def _warn_of_unsent_results(home: str | None) -> None:
    """Warn if an outage has left input on this machine, which the server has yet to judge."""
    from lineferry.config.remote import is_remote
    from lineferry.spool import SpoolError, open_spool, spool_is_local

    with suppress(SpoolError):
        if is_remote() and spool_is_local() and open_spool(home=home).names(1):
            said = (
                "results wait in this machine's spool, and were not judged; run `lineferry flush`"
            )
            print_row("Warning", said, err=True)
