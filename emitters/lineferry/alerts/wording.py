"""The sentences that the channels share."""

from collections import Counter
from collections.abc import Iterator, Sequence

from lineferry import clock
from lineferry._util.text import LONGEST_MESSAGE, counted, lines_of, one_line
from lineferry.alerts.message import AtRisk, CheckChange, Message, TableNews
from lineferry.naming import urns
from lineferry.queries import ChangeEntry
from lineferry.queries.wording import moment

_VERBS = {"fail": "failed", "error": "could not run", "silent": "went silent", "warn": "warned"}
_STILL = {"fail": "still failing", "error": "still unable to run", "silent": "still silent"}
_MOST_NAMED = 5
_MOST_CHANGES = 4
_MOST_LINKS = 3
_LINES_OF_A_DIFF = 4
_SHORTEST_REASON = 500
_LINES_OF_A_REASON = 30


def verb(change: CheckChange) -> str:
    if change.is_recovery:
        return "recovered" if change.state == "pass" else "recovered, with a warning"
    state = change.state if change.kind == "check" else "fail"
    return _STILL[state] if change.previous == change.state else _VERBS[state]


def title(tables: Sequence[TableNews]) -> str:
    """Such as `shop.orders: 2 checks failed, 1 recovered`."""
    # A task is listed under each table that it writes.
    distinct = {(each.urn, each.at, each.run): each for table in tables for each in table.checks}
    verbs = Counter((each.kind, verb(each).partition(",")[0]) for each in distinct.values())
    tally, last_noun = [], None
    for (noun, word), number in verbs.items():
        tally.append(
            f"{number:,} {word}" if noun == last_noun else f"{counted(number, noun)} {word}"
        )
        last_noun = noun
    more = f" and {counted(len(tables) - 1, 'more table')}" if tables[1:] else ""
    return f"{one_line(tables[0].name, 70)}{more}: {', '.join(tally)}"


def check_name(change: CheckChange) -> str:
    """The check's name without its pipeline, which the message names once."""
    return one_line(change.name.removeprefix(f"[{change.pipeline}] "), 200)


def check_line(change: CheckChange) -> str:
    line = f"{check_name(change)} {verb(change)}"
    return f"{line}: {one_line(change.evidence)}" if change.evidence else line


def reason_lines(change: CheckChange, message: Message) -> list[str]:
    """The evidence, then the check's description. The more checks a message has, the shorter."""
    checks = sum(len(table.checks) for table in message.tables)
    longest = max(LONGEST_MESSAGE // checks, _SHORTEST_REASON)
    about = "" if change.is_recovery else change.description or ""
    return lines_of(f"{change.evidence}\n{about}", longest, _LINES_OF_A_REASON)


def check_lines(change: CheckChange, message: Message) -> list[str]:
    """As `check_line`, with the line breaks and the description."""
    heading, reason = f"{check_name(change)} {verb(change)}", reason_lines(change, message)
    return [f"{heading}: {reason[0]}", *reason[1:]] if change.evidence else [heading, *reason]


def background(table: TableNews, message: Message) -> Iterator[tuple[str, list[str]]]:
    """Labelled lists: where the trouble comes from, when it began, and what changed just before."""
    cause = table.cause
    is_listed = cause is not None and any(each.urn == cause.urn for each in message.tables)
    if cause and is_listed:
        yield "Likely cause", [f"{one_line(cause.name, 150)}, above"]
    elif cause:
        name = f"{cause.name} ({', '.join(cause.owners)})" if cause.owners else cause.name
        said = f"{one_line(name, 200)}, failing since {moment(cause.since)}: {cause.evidence}"
        yield "Likely cause", [said]
    if starts := [each.since for each in table.checks if each.since]:
        yield "Failing since", [moment(min(starts))]
    # What changed above the cause is told with the cause.
    changes = [each for each in table.changes if each.urn == table.urn or not is_listed]
    if shown := [_change_line(each, table) for each in changes[:_MOST_CHANGES]]:
        rest = f"and more; `lineferry why {one_line(table.name, 150)}` lists them"
        yield "Changed just before", [*shown, rest] if changes[_MOST_CHANGES:] else shown


def background_in_lines(table: TableNews, message: Message) -> list[str]:
    return [f"{label}: {'; '.join(parts)}" for label, parts in background(table, message)]


def links(table: TableNews) -> dict[str, str]:
    """The title of each address to link to. A model's leads to its source."""
    titles = {"check": "Open the result", "model": "Open the model", "task": "Open the run"}
    found = {each.url: titles[each.kind] for each in table.checks if each.url}
    nearest = dict(list(found.items())[:_MOST_LINKS])
    return nearest | ({table.url: "Open in DataHub"} if table.url else {})


def about(table: TableNews) -> Iterator[tuple[str, list[str]]]:
    """Labelled lists: where the results come from, whom they concern and what they endanger."""
    sources = [f"{e.pipeline} ({e.tool})" if e.pipeline else e.tool for e in table.checks]
    pipelines = list(dict.fromkeys(sources))
    for label, names, count in (
        ("Pipeline", pipelines, len(pipelines)),
        ("Owner", table.owners, len(table.owners)),
        ("Tables at risk", *_named(table.tables_at_risk)),
        ("Dashboards at risk", *_named(table.dashboards_at_risk)),
    ):
        if shown := [one_line(name, 150) for name in names[:_MOST_NAMED]]:
            rest = count - len(shown)
            yield label, [*shown, f"and {rest:,} more"] if rest else shown


def about_in_lines(table: TableNews) -> list[str]:
    return [f"{label}: {', '.join(names)}" for label, names in about(table)]


def when(message: Message) -> str:
    """The time of the last result, so that a message that waited does not read as fresh."""
    latest = max(each.at for table in message.tables for each in table.checks)
    return f"Last result: {clock.to_text(latest)}"


def left_out(number: int, noun: str) -> str:
    return f"and {counted(number, f'more {noun}')}; `lineferry status` lists them all"


def _change_line(change: ChangeEntry, table: TableNews) -> str:
    where = "" if change.urn == table.urn else f" in {urns.readable_name(change.urn)}"
    line = one_line(f"{change.description}{where} at {moment(change.at)}", 300)
    edited = [each for each in (change.diff or "").splitlines()[2:] if each.startswith(("+", "-"))]
    shown = " ".join(f"[{each[0]} {one_line(each[1:], 100)}]" for each in edited[:_LINES_OF_A_DIFF])
    return f"{line}: {shown}{' …' * (len(edited) > _LINES_OF_A_DIFF)}" if shown else line


def _named(at_risk: AtRisk) -> tuple[Sequence[str], int]:
    names = [f"{e.name} ({', '.join(e.owners)})" if e.owners else e.name for e in at_risk.nearest]
    return names, at_risk.count
