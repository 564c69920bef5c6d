"""Draws a walk as a tree in which each node stands once, at its least depth."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import click

from lineferry._util.text import counted, plain
from lineferry.cli.rendering.marks import dim, headline, print_lines, some_of, use_words
from lineferry.queries import Place, Step, Walk

_MOST_NODES = 200
_DEEPEST = 25


def print_walk(walk: Walk, *, with_env: bool = False) -> None:
    shown = [step for step in walk.steps[:_MOST_NODES] if step.depth <= _DEEPEST]
    lines = [headline(walk.start, walk.start.column, bold=True, with_env=with_env)]
    lines[0] += _notes(walk.start)
    lines += _Tree(walk.start, shown, with_env).branches(walk.start.place, "")
    if hidden := len(walk.steps) - len(shown):
        lines.append(dim(f"and {hidden:,} more, further away; --json lists them all"))
    print_lines([*lines, "", *_conclusion(walk)])
    print_untraced(walk)


def print_untraced(walk: Walk, *, err: bool = False) -> None:
    if names := [node.name for node in walk.untraced]:
        doubt = "may also feed it" if walk.direction == "upstream" else "may also use it"
        print_lines([f"Without column lineage, so they {doubt}: {some_of(names, 10)}"], err=err)
    if names := [node.name for node in walk.incomplete]:
        gap = "The trail is incomplete, since some columns of these could not be traced"
        print_lines([f"{gap}: {some_of(names, 10)}"], err=err)


class _Tree:
    def __init__(self, start: Step, steps: Sequence[Step], with_env: bool) -> None:
        self._with_env = with_env
        self._children: dict[Place, list[Step]] = defaultdict(list)
        self._repeats: dict[Place, list[str]] = defaultdict(list)
        for step in (start, *steps):
            others = step.reached_from
            if step is not start:
                self._children[others[0]].append(step)
                others = others[1:]
            for place in others:
                self._repeats[place].append(_label(step))

    def branches(self, place: Place, indent: str) -> Iterator[str]:
        children, repeats = self._children[place], self._repeats[place]
        for step in children:
            last = step is children[-1] and not repeats
            task = f"  {dim('by')} {click.style(plain(step.task), fg='cyan')}" if step.task else ""
            line = headline(step, step.column, with_env=self._with_env)
            yield dim(indent + ("└─ " if last else "├─ ")) + line + task + _notes(step)
            yield from self.branches(step.place, indent + ("   " if last else "│  "))
        if repeats:
            yield dim(f"{indent}└─ {some_of(repeats)} (shown elsewhere)")


def _notes(step: Step) -> str:
    uses = f"  {click.style(f'[{use_words(step)}]', fg='yellow')}" if step.uses else ""
    return uses + (f"  {dim(f'checked by {some_of(step.checks)}')}" if step.checks else "")


def _label(step: Step) -> str:
    return f"{step.name} · {step.column}" if step.column else step.name


def _conclusion(walk: Walk) -> Iterator[str]:
    start, side = walk.start, walk.direction
    if not walk.steps:
        but = f", but {counted(len(start.checks), 'check')} on it" if start.checks else ""
        yield f"Nothing is known {side} of it{but}."
        return
    nodes = {step.urn: step for step in walk.steps}.values()
    kinds = Counter(node.kind for node in nodes)
    found = ", ".join(counted(kinds[k], k) for k in ("table", "task", "dashboard") if kinds[k])
    if start.column:
        columns = sum(bool(step.column) for step in walk.steps)
        found = f"{counted(columns, 'column')} in {found}" if columns else found
        if decided := sum(bool(step.uses) and step.kind == "table" for step in walk.steps):
            found += f"; it decides the rows of {counted(decided, 'table')}"
    if side == "downstream" and start.health and start.health.failing:
        yield f"{click.style('At risk:', fg='red', bold=True)} {found}"
        if owners := sorted({owner for node in nodes for owner in node.owners}):
            yield f"Their owners: {some_of(owners, 10)}"
    else:
        yield f"{side.title()}: {found}"
    if failing := [node.name for node in nodes if node.health and node.health.failing]:
        yield f"{click.style('Failing:', fg='red', bold=True)} {some_of(failing, 10)}"
