"""`lineferry alerts test`."""

import sys

import click

from lineferry._util.text import plain
from lineferry.cli.options import home_option, json_option
from lineferry.cli.output import print_json, print_row


@click.group()
def alerts() -> None:
    """Try the channels that alerts go to."""


@alerts.command()
@click.argument("names", nargs=-1)
@json_option
@home_option
def test(names: tuple[str, ...], as_json: bool, home: str | None) -> None:
    """Send a test message to each channel in the settings, or to those with the given NAMES.

    The SQL log's test row is rolled back. Exits with 1 unless every channel works.
    """
    from lineferry.alerts.routing import channels_in
    from lineferry.alerts.sending import try_channels
    from lineferry.config.documents import suggest
    from lineferry.config.remote import refuse_remote
    from lineferry.config.settings import load_settings, settings_path
    from lineferry.errors import InputError

    refuse_remote()
    channels = channels_in(load_settings().alerts)
    if not channels:
        raise InputError(
            f"{settings_path()} has no `alerts`. Add one, such as "
            '`alerts: [{type: slack, webhook_url: "${SLACK_WEBHOOK_URL}"}]`.'
        )
    known = [channel.name for channel in channels]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"No channel is called `{unknown[0]}`. {suggest(unknown[0], known)}")
    reports = try_channels([each for each in channels if each.name in (names or known)])
    faults = [report.problem or report.remark for report in reports]
    if as_json:
        print_json({"channels": reports})
    else:
        for report, fault in zip(reports, faults, strict=True):
            text = f"{report.name}: {fault}" if fault else report.name
            print_row("Failed" if fault else "Works", plain(text))
    sys.exit(1 if any(faults) else 0)
