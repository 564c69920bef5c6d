"""`lineferry flush`."""

import os
import signal
import sys
import threading
import time

import click

import lineferry
from lineferry.cli.options import home_option, json_option, server_recipe_option
from lineferry.cli.output import print_json
from lineferry.cli.progress import showing_progress
from lineferry.cli.summaries import (
    print_summary,
)


@click.command()
@server_recipe_option
@click.option("--watch", is_flag=True, help="Keep going until stopped.")
@click.option(
    "--interval",
    type=click.FloatRange(min=0.1),
    default=2.0,
    show_default=True,
    help="Seconds between rounds, with --watch.",
)
@click.option("--while-input-open", is_flag=True, hidden=True)
@json_option
@home_option
def flush(
    recipe: str | None,
    watch: bool,
    interval: float,
    while_input_open: bool,
    as_json: bool,
    home: str | None,
) -> None:
    """Take in the spool and deliver what waits."""
    from lineferry.summary import EXIT_WAITING

    if while_input_open:
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    if watch:
        _watch(recipe, home, interval, as_json)
        return
    with showing_progress() as progress:
        summary = lineferry.flush(recipe, home=home, progress=progress)
    (print_json if as_json else print_summary)(summary)
    sys.exit(EXIT_WAITING if summary.alerts_waiting else summary.exit_code)


def _exit_with_parent() -> None:
    """`serve` holds the other end of the input, which closes even if it is killed."""
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os._exit(0)


def _watch(recipe: str | None, home: str | None, interval: float, as_json: bool) -> None:
    """Stopping is safe at any moment, so SIGTERM does what Ctrl-C does."""
    import msgspec

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    last = None
    try:
        while True:
            try:
                summary = lineferry.flush(recipe, home=home)
            except lineferry.LineferryError as error:
                if last is None:
                    raise  # Bad settings at the start will not mend themselves.
                click.echo(f"Error: {error}", err=True)
                time.sleep(interval)
                continue
            delivery = summary.delivery
            state = (
                delivery.waiting,
                delivery.problem,
                summary.notices,
                summary.alerts,
                summary.spooled,
            )
            alerted = any(channel.sent for channel in summary.alerts)
            if delivery.sent or alerted or delivery.rejected or summary.results or state != last:
                if as_json:
                    click.echo(msgspec.json.encode(summary))
                else:
                    print_summary(summary)
            last = state
            time.sleep(max(interval, min(delivery.retry_after or 0, 3600)))
    except KeyboardInterrupt:
        return
