"""The signs and colours of health. Each sign differs in shape, so colour is never needed."""

import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

import click

from lineferry._util.text import plain
from lineferry.model import RunOutcome
from lineferry.queries import Health, Node, Step

_LOOKS = {
    Health.FAIL: ("✗", "red"),
    Health.ERROR: ("!", "red"),
    Health.SKIPPED: ("»", "yellow"),
    Health.SILENT: ("…", "yellow"),
    Health.WARN: ("▲", "yellow"),
    Health.UNRUN: ("?", "yellow"),
    Health.PASS: ("✓", "green"),
    Health.UNCHECKED: ("○", "bright_black"),
}
_IN_ASCII = str.maketrans("✗»…▲✓○├└│─·", "x>~^+o|`|--")


def print_lines(lines: Iterable[str], *, err: bool = False) -> None:
    text = "\n".join(lines)
    if not takes_unicode(sys.stderr if err else sys.stdout):
        text = text.translate(_IN_ASCII)
    click.echo(text, err=err)


def takes_unicode(stream: TextIO) -> bool:
    return (stream.encoding or "").lower().startswith("utf")


def dim(text: str) -> str:
    return click.style(plain(text), dim=True)


def sign(health: Health) -> str:
    symbol, colour = _LOOKS[health]
    return click.style(symbol, fg=colour)


def badge(health: Health, width: int = 0) -> str:
    symbol, colour = _LOOKS[health]
    return click.style(f"{symbol} {health.value.ljust(width)}", fg=colour)


def headline(
    node: Node, column: str | None = None, *, bold: bool = False, with_env: bool = False
) -> str:
    """A node on one line: its name, what it is, its health and its owners."""
    name = plain(f"{node.name} · {column}" if column else node.name)
    colour = {"task": "cyan", "dashboard": "magenta"}.get(node.kind)
    what = node.platform if node.kind == "table" else f"{node.platform} {node.kind}"
    what += f" {node.env}" if with_env and node.env else ""
    parts = [click.style(name, fg=colour, bold=bold or None), dim(what)]
    if node.health:
        parts.append(badge(node.health))
    if node.last_run in (RunOutcome.FAILURE, RunOutcome.UP_FOR_RETRY):
        parts.append(click.style("last run failed", fg="red"))
    elif node.last_run is RunOutcome.SKIPPED:
        parts.append(click.style("last run skipped", fg="yellow"))
    if node.owners:
        parts.append(dim(f"owner {some_of(node.owners)}"))
    return "  ".join(parts)


def use_words(step: Step) -> str:
    """How a column decides the rows of a step. That it inherits rows matters only on its own."""
    return ", ".join([use for use in step.uses if use != "rows"] or step.uses)


def some_of(names: Sequence[str], most: int = 3) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return plain(", ".join(names[:most]) + rest)
