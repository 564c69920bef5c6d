"""The command line: a thin shell over the Python API.

A command's module imports the API inside the command, so that `--help` stays quick.
"""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from lineferry import __version__
from lineferry.cli.examples import add_examples
from lineferry.cli.options import home_option
from lineferry.errors import LineferryError, unspellable

# Each command, in the order of the help, and the module in this package that defines it.
_COMMANDS = {
    "demo": "demo",
    "init": "init",
    "ingest": "ingest",
    "scan": "scan",
    "flush": "flush",
    "outbox": "outbox",
    "verify": "verify",
    "serve": "serve",
    "upstream": "walk",
    "downstream": "walk",
    "impact": "impact",
    "status": "status",
    "gate": "gate",
    "why": "history",
    "history": "history",
    "mute": "mute",
    "unmute": "mute",
    "retire": "retire",
    "doctor": "doctor",
    "report": "report",
    "mcp": "mcp",
    "alerts": "alerts",
    "store": "store",
    "schema": "schema",
}

_SIGNS_OF_NO_MEMORY = ("allocate memory", "can't start new thread", "failed to map segment")
_NO_MEMORY = (
    "lineferry ran out of memory. Give it more, or split the input, and run again; "
    "nothing that was recorded is lost."
)


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(
            import_module(f"{__name__}.{_COMMANDS[cmd_name]}"), cmd_name
        )
        add_examples(command, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LineferryError as error:
            raise _BadInput(_fit_to_show(str(error))) from error
        except UnicodeEncodeError as error:
            raise _BadInput(unspellable(error)) from error
        except (MemoryError, OSError, RuntimeError, ImportError) as error:
            if isinstance(error, MemoryError) or any(e in str(error) for e in _SIGNS_OF_NO_MEMORY):
                raise _BadInput(_NO_MEMORY) from None
            raise


def _fit_to_show(message: str) -> str:
    """A message may quote a path or a name from the input."""
    from lineferry._util.masking import masked_name
    from lineferry._util.text import plain

    return "\n".join(map(plain, masked_name(message).split("\n")))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lineferry")
@home_option
def main(home: str | None) -> None:
    """Carry lineage and check results from Airflow, dbt and Soda to DataHub."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # DataHub's SDK would otherwise run `ps` up the process tree to name its caller.
    os.environ.setdefault("DATAHUB_CALLER", "lineferry")
    # Commands make millions of objects and little garbage. Looking for it can cost a third.
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)  # Nor is any worth finding when the process ends.
