"""Prints the impact of a change for a terminal, the worst first."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click

from lineferry._util.text import counted, plain
from lineferry.cli.rendering.marks import dim, print_lines, some_of
from lineferry.impact import Impact, ModelImpact
from lineferry.queries import Consequence, Effect

_MOST = {"Models": 100}
_MOST_OTHERS = 20
_COLOURS = {
    Effect.BREAKS: "red",
    Effect.BLOCKED: "red",
    Effect.UNKNOWN: "magenta",
    Effect.CHANGES: "yellow",
    Effect.GROWS: "green",
}

Section = Sequence[ModelImpact] | Sequence[Consequence]


def sections(impact: Impact) -> dict[str, Section]:
    found: dict[str, Section] = {
        "Models": impact.models,
        "Checks": impact.checks,
        "Tasks": impact.tasks,
        "Other tables": impact.tables,
        "Dashboards": impact.dashboards,
    }
    return {title: section for title, section in found.items() if section}


def headline(impact: Impact) -> str:
    if not sections(impact):
        return "No model is affected."
    effects = Counter(model.effect for model in impact.models)
    models = ", ".join(f"{effects[each]:,} {each.value}" for each in Effect if effects[each])
    others = {
        "check": impact.checks,
        "task": impact.tasks,
        "other table": impact.tables,
        "dashboard": impact.dashboards,
    }
    parts = [counted(len(impact.models), "model") + (f" ({models})" if models else "")]
    parts += [counted(len(found), noun) for noun, found in others.items() if found]
    return f"Affected: {', '.join(parts)}."


def print_impact(impact: Impact) -> None:
    print_lines(_lines(impact))


def _lines(impact: Impact) -> Iterator[str]:
    yield click.style(headline(impact), bold=True)
    for title, section in sections(impact).items():
        yield from ("", click.style(title, bold=True))
        most = _MOST.get(title, _MOST_OTHERS)
        for each in section[:most]:
            effect = click.style(each.effect.value.ljust(8), fg=_COLOURS[each.effect])
            if isinstance(each, ModelImpact):
                note = " > ".join(each.path) if len(each.path) > 2 else ""
            else:
                note = each.tool
            yield f"  {effect} {plain(each.because)}" + (f"  {dim(f'({note})')}" if note else "")
        if len(section) > most:
            yield dim(f"  and {len(section) - most:,} more; --json lists them all")
    if impact.owners:
        yield from ("", f"{click.style('Owners:', bold=True)} {some_of(impact.owners, 20)}")
    if impact.notices:
        yield from ("", *map(plain, impact.notices))
