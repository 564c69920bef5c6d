"""Writes a walk as a Mermaid flowchart."""

import re

import click

from lineferry._util.text import plain
from lineferry.cli.rendering.marks import use_words
from lineferry.queries import Health, Step, Walk

_SHAPES = {"table": '["{}"]', "task": '(["{}"])', "dashboard": '{{{{"{}"}}}}'}
_STROKES = {
    **dict.fromkeys((Health.FAIL, Health.ERROR), "#d1242f"),
    **dict.fromkeys((Health.SKIPPED, Health.SILENT, Health.WARN, Health.UNRUN), "#bf8700"),
    Health.PASS: "#1a7f37",
}
# Mermaid reads HTML, Markdown and its own directives inside a label, so little is left as it is.
_UNSAFE = re.compile(r"[^\w ./-]|(?<![^\W_])_|_(?![^\W_])")


def print_mermaid(walk: Walk) -> None:
    steps = (walk.start, *walk.steps)
    ids = {step.place: f"n{number}" for number, step in enumerate(steps)}
    lines = [f"{ids[step.place]}{_SHAPES[step.kind].format(_label(step))}" for step in steps]
    for step in steps:
        for place in step.reached_from:
            ends = (ids[place], ids[step.place])
            source, target = ends if walk.direction == "downstream" else ends[::-1]
            by_task = step.task and place == step.reached_from[0]
            arrow = f'-->|"{escaped(step.task or "")}"|' if by_task else "-->"
            lines.append(f"{source} {arrow} {target}")
    for health, colour in _STROKES.items():
        if members := [ids[step.place] for step in steps if step.health is health]:
            lines.append(f"classDef {health.value} stroke:{colour},stroke-width:2px")
            lines.append(f"class {','.join(members)} {health.value}")
    click.echo("\n  ".join(["flowchart LR", *lines]))


def _label(step: Step) -> str:
    name = f"{step.name}.{step.column}" if step.column else step.name
    state = step.health.value if step.health else step.kind
    state += f"<br>{use_words(step)}" if step.uses else ""
    return f"{escaped(name)}<br>{escaped(step.platform)}, {state}"


def escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"#{ord(found[0])};", plain(text))
