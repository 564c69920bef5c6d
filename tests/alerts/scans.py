"""Short ways to report results and to set up channels."""

import sqlite3
from contextlib import closing

from lineferry.model import Outcome
from tests.support.facts import NOON, ORDERS, check, result
from tests.support.recipes import submit_facts, write_settings

HOUR = 3_600_000


def scan_facts(hour, on=ORDERS, start=NOON, **outcomes):
    """`scan_facts(3, ids="fail")` is a scan, three hours after noon, whose check `ids` fails."""
    moment = {"on": on, "at": start + hour * HOUR, "run": f"scan-{hour}"}
    return [
        fact
        for name, outcome in outcomes.items()
        for fact in (check(name, on), result(name, Outcome(outcome), **moment))
    ]


def scan(hour, hub=None, **outcomes):
    return submit_facts(scan_facts(hour, **outcomes), hub)


def webhook(hook, **options):
    return {"type": "webhook", "url": hook.url, **options}


def set_alerts(*entries, **settings):
    write_settings(alerts=list(entries), **{"retry_seconds": 0, **settings})


def query(file, sql):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(sql).fetchall()
