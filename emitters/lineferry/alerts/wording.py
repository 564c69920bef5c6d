"""The sentences that the channels share."""

from collections import Counter
from collections.abc import Iterator, Sequence

from lineferry import clock
from lineferry._util.text import counted, one_line
from lineferry.alerts.message import AtRisk, CheckChange, Message, TableNews

_VERBS = {"fail": "failed", "error": "could not run", "silent": "went silent", "warn": "warned"}
_MOST_NAMED = 5


def verb(change: CheckChange) -> str:
    if not change.is_recovery:
        return _VERBS[change.state]
    return "recovered" if change.state == "pass" else "recovered, with a warning"


def title(tables: Sequence[TableNews]) -> str:
    """Such as `shop.orders: 2 checks failed, 1 recovered`."""
    verbs = Counter(verb(each).partition(",")[0] for table in tables for each in table.checks)
    (first, number), *others = verbs.items()
    tally = [f"{counted(number, 'check')} {first}", *(f"{n:,} {word}" for word, n in others)]
    more = f" and {counted(len(tables) - 1, 'more table')}" if tables[1:] else ""
    return f"{one_line(tables[0].name, 70)}{more}: {', '.join(tally)}"


def check_name(change: CheckChange) -> str:
    """Without the pipeline that tells checks apart in DataHub, as the message names it once."""
    return one_line(change.name.removeprefix(f"[{change.pipeline}] "), 200)


def check_line(change: CheckChange) -> str:
    line = f"{check_name(change)} {verb(change)}"
    return f"{line}: {one_line(change.evidence)}" if change.evidence else line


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
    """A message that waited for its channel must not read as if it were fresh."""
    latest = max(each.at for table in message.tables for each in table.checks)
    return f"Last result: {clock.to_text(latest)}"


def left_out(number: int, noun: str) -> str:
    return f"and {counted(number, f'more {noun}')}; `lineferry status` lists them all"


def _named(at_risk: AtRisk) -> tuple[Sequence[str], int]:
    names = [f"{e.name} ({', '.join(e.owners)})" if e.owners else e.name for e in at_risk.nearest]
    return names, at_risk.count
