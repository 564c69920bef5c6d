"""Writes the impact of a change as a comment for a pull request."""

import re
from collections.abc import Iterator
from itertools import pairwise

from lineferry._util.text import one_line
from lineferry.cli.rendering.impact import Section, headline, sections
from lineferry.cli.rendering.mermaid import escaped
from lineferry.impact import Impact, ModelImpact
from lineferry.queries import Effect

MOST_BYTES = 65_000
"""GitHub refuses a comment of over 65,536 characters."""

_MOST_IN_THE_GRAPH = 25
_STROKES = {
    Effect.BREAKS: "#d1242f",
    Effect.BLOCKED: "#bc4c00",
    Effect.UNKNOWN: "#8250df",
    Effect.CHANGES: "#bf8700",
    Effect.GROWS: "#1a7f37",
}


def as_markdown(impact: Impact) -> str:
    rows = 200
    while (
        len((text := "\n".join(_lines(impact, rows))).encode(errors="replace")) > MOST_BYTES
        and rows
    ):
        rows = rows * 2 // 3
    return text


def _lines(impact: Impact, rows: int) -> Iterator[str]:
    yield from (f"### Impact on {_code(impact.project)}", "", f"**{headline(impact)}**")
    yield from _graph(impact.models[: min(rows, _MOST_IN_THE_GRAPH)])
    for title, section in sections(impact).items():
        yield from ("", f"#### {title}", "", *_table(section, rows))
    if owners := impact.owners:
        more = f" and {len(owners) - 20:,} more" if len(owners) > 20 else ""
        yield from ("", f"**Owners:** {', '.join(_code(each, 80) for each in owners[:20])}{more}")
    for notice in impact.notices:
        yield from ("", f"> {notice}")


def _table(section: Section, rows: int) -> Iterator[str]:
    yield from ("| effect | name | why |", "|---|---|---|")
    for each in section[:rows]:
        is_bad = each.effect in (Effect.BREAKS, Effect.BLOCKED)
        effect = f"**{each.effect.value}**" if is_bad else each.effect.value
        cells = (_code(each.name, 120), _code(each.because.removeprefix(f"{each.name} ")))
        yield "| {} | {} | {} |".format(effect, *(cell.replace("|", r"\|") for cell in cells))
    if len(section) > rows:
        yield from ("", f"And {len(section) - rows:,} more; `--json` lists them all.")


def _graph(models: tuple[ModelImpact, ...]) -> Iterator[str]:
    """The worst models, with the last steps of the paths that lead to them."""
    edges = dict.fromkeys(edge for model in models for edge in pairwise(model.path[-3:]))
    if not edges:
        return
    effects = {model.name: model.effect for model in models}
    ids = {name: f"n{n}" for n, name in enumerate(dict.fromkeys(e for edge in edges for e in edge))}
    yield from ("", "```mermaid", "flowchart LR")
    for name, node in ids.items():
        effect = f"<br>{effects[name].value}" if name in effects else ""
        yield f'  {node}["{escaped(one_line(name, 60))}{effect}"]'
    yield from (f"  {ids[parent]} --> {ids[child]}" for parent, child in edges)
    for effect_, colour in _STROKES.items():
        if members := [node for name, node in ids.items() if effects.get(name) is effect_]:
            yield f"  classDef {effect_.value} stroke:{colour},stroke-width:2px"
            yield f"  class {','.join(members)} {effect_.value}"
    yield "```"


def _code(text: str, longest: int = 300) -> str:
    """A code span, in which GitHub sees no markup, link or mention."""
    # A backslash before a table's bar would undo the escape of that bar.
    line = re.sub(r"\\(?=\|)", r"\\ ", one_line(text, longest)) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    gap = " " if "`" in line else ""
    return f"{fence}{gap}{line}{gap}{fence}"
