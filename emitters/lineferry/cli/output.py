"""Prints for people and for programs."""

from collections.abc import Sequence

import click

from lineferry._util.text import plain

_SHOWN_IN_A_LIST = 10


def print_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_row(label: str, text: str, *, err: bool = False) -> None:
    click.echo(f"{click.style(label.ljust(9), bold=True)}{text}", err=err)


def print_list(lines: Sequence[str]) -> None:
    for line in lines[:_SHOWN_IN_A_LIST]:
        print_row("", f"  {plain(line)}")
    if len(lines) > _SHOWN_IN_A_LIST:
        rest = len(lines) - _SHOWN_IN_A_LIST
        print_row("", f"  and {rest:,} more; --json lists them all")
