"""The two bodies of a mail. Mail programs keep only inline styles, and lay out tables best."""

from collections.abc import Iterator
from html import escape

from lineferry._util.text import one_line
from lineferry.alerts import wording
from lineferry.alerts.message import CheckChange, Message, TableNews

# Gmail cuts a mail off at about 100 kB.
_MOST_TABLES = 25
_MOST_CHECKS = 100
_CHECKS_IN_A_TABLE = 25

_FONT = "font:14px/1.5 -apple-system,'Segoe UI',Helvetica,Arial,sans-serif;overflow-wrap:anywhere"
_FAINT = "color:#59636e"
_CELL = "padding:6px 12px 6px 0;vertical-align:top"
_COLOURS = {
    "fail": "#c5221f",
    "error": "#b4500a",
    "silent": "#59636e",
    "warn": "#8a6500",
    "pass": "#18733a",
}


def as_text(message: Message) -> str:
    lines = [one_line(message.title)]
    shown = list(_shown(message))
    for table, checks in shown:
        lines += ["", f"{one_line(table.name)} ({table.platform})"]
        lines += ["  - " + "\n    ".join(wording.check_lines(each, message)) for each in checks]
        if rest := len(table.checks) - len(checks):
            lines.append(f"  {wording.left_out(rest, 'check')}")
        about = [*wording.background_in_lines(table, message), *wording.about_in_lines(table)]
        lines += [f"  {one_line(line, 2000)}" for line in (*about, *wording.links(table))]
    return "\n".join([*lines, "", *_ending(message, len(shown)), ""])


def as_html(message: Message) -> str:
    shown = list(_shown(message))
    colour = _COLOURS[message.tables[0].checks[0].state]
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width"></head>\n'
        '<body style="margin:0;padding:16px;background:#f3f4f6">\n'
        f'<div style="{_FONT};color:#1f2328;background:#fff;max-width:640px;margin:auto;'
        f'padding:20px 24px;border-top:4px solid {colour}">\n'
        f'<h1 style="font-size:18px;margin:0">{_text(message.title)}</h1>\n'
        + "".join(_table(table, checks, message) for table, checks in shown)
        + f'<p style="{_FAINT};font-size:12px;margin:20px 0 0">'
        + "<br>".join(map(_text, _ending(message, len(shown))))
        + "</p></div></body></html>\n"
    )


def _shown(message: Message) -> Iterator[tuple[TableNews, tuple[CheckChange, ...]]]:
    room = _MOST_CHECKS
    for table in message.tables[:_MOST_TABLES]:
        if checks := table.checks[: min(room, _CHECKS_IN_A_TABLE)]:
            room -= len(checks)
            yield table, checks


def _ending(message: Message, tables_shown: int) -> Iterator[str]:
    if rest := len(message.tables) - tables_shown:
        yield wording.left_out(rest, "table")
    yield wording.when(message)


def _table(table: TableNews, checks: tuple[CheckChange, ...], message: Message) -> str:
    rows = [_check_row(change, message) for change in checks]
    if rest := len(table.checks) - len(checks):
        rows.append(_row("", _text(wording.left_out(rest, "check"))))
    about = (*wording.background(table, message), *wording.about(table))
    rows += [_row(label, "<br>".join(map(_text, names))) for label, names in about]
    for url, title in wording.links(table).items():
        rows.append(_row("", f'<a href="{escape(url)}" style="color:#0b57d0">{title}</a>'))
    return (
        '<h2 style="font-size:15px;margin:16px 0 4px;padding-top:16px;border-top:1px solid #dde">'
        f'{_text(table.name)} <span style="{_FAINT};font-weight:400">{_text(table.platform)}</span>'
        f'</h2>\n<table role="presentation" style="{_FONT};border-collapse:collapse">\n'
        f"{''.join(rows)}</table>\n"
    )


def _check_row(change: CheckChange, message: Message) -> str:
    verdict = f'<b style="color:{_COLOURS[change.state]}">{wording.verb(change).capitalize()}</b>'
    evidence = "".join(f"<br>{escape(line)}" for line in wording.reason_lines(change, message))
    return _row(verdict, f"<b>{_text(wording.check_name(change))}</b>{evidence}")


def _row(label: str, content: str) -> str:
    return (
        f'<tr><td style="{_CELL};{_FAINT};width:124px;min-width:88px">{label}</td>'
        f'<td style="{_CELL}">{content}</td></tr>\n'
    )


def _text(text: str) -> str:
    return escape(one_line(text, 800))
