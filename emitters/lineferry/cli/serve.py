"""`lineferry serve`."""

import click

from lineferry._util.lazy import require_extra
from lineferry._util.text import plain
from lineferry.cli.options import home_option, server_recipe_option
from lineferry.cli.output import print_row, print_summary
from lineferry.errors import InputError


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
    help="The bearer token that producers must send.",
)
@click.option(
    "--max-body-mb",
    type=click.FloatRange(min=0.001, max=1024),
    default=16,
    show_default=True,
    help="The largest request, in MiB after decompression.",
)
@click.option("--no-flush", is_flag=True, help="Only fill the spool; another process drains it.")
@server_recipe_option
@home_option
def serve(
    host: str,
    port: int,
    token: str | None,
    max_body_mb: float,
    no_flush: bool,
    recipe: str | None,
    home: str | None,
) -> None:
    """Receive OpenLineage events over HTTP and deliver them."""
    require_extra("serve", "aiohttp")
    if token is not None and not token.strip():
        raise InputError("--token is empty. Give the token, or leave the option out.")
    import asyncio

    from lineferry.config.destination import chosen_server
    from lineferry.config.settings import load_settings
    from lineferry.naming import Namer
    from lineferry.server.app import Receiver
    from lineferry.server.flusher import Flusher
    from lineferry.server.listening import is_loopback, listen
    from lineferry.spool import open_spool

    spool, flusher = open_spool(home=home), None
    spool.names(1)
    if not no_flush:
        # Bad settings should stop the command now, and not the delivery behind it.
        settings = load_settings()
        chosen_server(settings, recipe)
        Namer(settings)
        arguments = [*(["--config", recipe] if recipe else []), *(["--home", home] if home else [])]
        flusher = Flusher(arguments, print_summary)
    if not token and not is_loopback(host):
        _warn("Whoever can reach this port can write lineage. Set LINEFERRY_SERVE_TOKEN.")
    receiver = Receiver(
        spool,
        token=token and token.strip(),
        max_body_bytes=int(max_body_mb * 2**20),
        flusher=flusher,
        warn=_warn,
    )

    def announce(url: str) -> None:
        print_row("Serving", url)
        print_row("Spool", spool.location)

    asyncio.run(listen(receiver, flusher, host, port, announce))


def _warn(message: str) -> None:
    print_row("Warning", plain(message), err=True)
