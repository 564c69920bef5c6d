"""`lineferry serve`."""

import os
from typing import TYPE_CHECKING

import click

from lineferry._util.lazy import require_extra
from lineferry._util.text import plain
from lineferry.cli.options import home_option, server_recipe_option
from lineferry.cli.output import print_row
from lineferry.cli.summaries import (
    print_summary,
)
from lineferry.errors import InputError, StoreError, StoreUnavailableError

if TYPE_CHECKING:
    from lineferry.spool import Spool


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=5000,
    show_default=True,
    help="The port. 0 takes a free one.",
)
@click.option(
    "--token",
    envvar="LINEFERRY_SERVE_TOKEN",
    show_envvar=True,
    help="The bearer token that may write and read.",
)
@click.option(
    "--read-token",
    envvar="LINEFERRY_SERVE_READ_TOKEN",
    show_envvar=True,
    help="A bearer token that may only read.",
)
@click.option(
    "--max-body-mb",
    type=click.FloatRange(min=0.001, max=1024),
    default=16,
    show_default=True,
    help="The largest query or batch of events, in MiB after decompression.",
)
@click.option(
    "--max-upload-mb",
    type=click.FloatRange(min=0.001, max=1024),
    default=1024,
    show_default=True,
    help="The largest upload, in MiB after decompression.",
)
@click.option(
    "--max-rate",
    type=click.FloatRange(min=0.001),
    default=200,
    show_default=True,
    help="The most reads a second, and the most writes. Events do not count.",
)
@click.option("--no-flush", is_flag=True, help="Leave the spool and retries to another process.")
@server_recipe_option
@home_option
def serve(
    host: str,
    port: int,
    token: str | None,
    read_token: str | None,
    max_body_mb: float,
    max_upload_mb: float,
    max_rate: float,
    no_flush: bool,
    recipe: str | None,
    home: str | None,
) -> None:
    """Be the team's address: take uploads and events, answer queries, show the page."""
    require_extra("serve", "aiohttp")
    token, read_token = _checked(token, "--token"), _checked(read_token, "--read-token")
    if token and token == read_token:
        raise InputError("The read token is the write token. Give it a value of its own.")
    import asyncio

    from lineferry.config.destination import chosen_server
    from lineferry.config.remote import URL_VARIABLE
    from lineferry.config.settings import load_settings
    from lineferry.naming import Namer
    from lineferry.server.access import Access, is_loopback
    from lineferry.server.api import Api, ApiLimits
    from lineferry.server.app import PATH, Receiver
    from lineferry.server.bodies import SizeLimit
    from lineferry.server.flusher import Flusher
    from lineferry.server.listening import listen
    from lineferry.spool import lasting_spool

    os.environ.pop(URL_VARIABLE, None)  # Where all pods share one, it names this very server.
    spool, flusher = lasting_spool(home), None
    _try_spool(spool)
    if not no_flush:
        # Bad settings should stop the command now, and not the delivery behind it.
        settings = load_settings()
        chosen_server(settings, recipe)
        Namer(settings)
        arguments = [*(["--config", recipe] if recipe else []), *(["--home", home] if home else [])]
        flusher = Flusher(arguments, print_summary)
    access = Access(token, read_token, is_loopback(host))
    if access.is_open and not access.is_loopback:
        _warn(
            "Whoever can reach this port can write lineage. Set LINEFERRY_SERVE_TOKEN; "
            "until then, uploads and queries are refused."
        )
    body_bytes, upload_bytes = int(max_body_mb * 2**20), int(max_upload_mb * 2**20)
    limits = ApiLimits(SizeLimit(body_bytes), SizeLimit(upload_bytes, "--max-upload-mb"), max_rate)
    receiver = Receiver(
        spool,
        token=token,
        read_token=read_token,
        max_body_bytes=body_bytes,
        flusher=flusher,
        warn=_warn,
        api=Api(access, limits, home=home, recipe=recipe),
    )

    def announce(url: str) -> None:
        print_row("Serving", url)
        print_row("Spool", spool.location)
        print_row("Page", f"{url.removesuffix(PATH)}/")

    asyncio.run(listen(receiver, flusher, host, port, announce))


def _checked(token: str | None, option: str) -> str | None:
    if token is not None and not token.strip():
        raise InputError(f"{option} is empty. Give the token, or leave the option out.")
    return token and token.strip()


def _try_spool(spool: "Spool") -> None:
    """A replica may start while PostgreSQL restarts. Any other fault will not mend itself."""
    try:
        spool.names(1)
    except StoreError as error:
        if not isinstance(error.__cause__, StoreUnavailableError):
            raise
        _warn(f"{error} Until it answers, requests get 503.")


def _warn(message: str) -> None:
    print_row("Warning", plain(message), err=True)
