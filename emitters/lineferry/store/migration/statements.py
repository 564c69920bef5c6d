"""Gives each subject of format 1 one statement and one scope."""

import sqlite3
from itertools import groupby
from typing import NamedTuple

from lineferry.model import Check, Flow, Job, Model
from lineferry.naming import urns
from lineferry.store.migration.bodies import rebuilt_body
from lineferry.store.migration.memory import OldMemory
from lineferry.store.migration.times import Corrections
from lineferry.store.packing import pack
from lineferry.store.results import env_of
from lineferry.store.statements import StatementBody, encode_body

SENT, UNSENT = 0, 1


class _OldStatement(NamedTuple):
    """What one destination had been told of a subject."""

    subject: int
    name: str
    stands: bool
    """The store's facts are those of this statement."""
    retired: bool
    at: int
    origin: str
    destination: int | None
    """None where no destination was set."""


def migrate_statements(db: sqlite3.Connection, memory: OldMemory, corrected: Corrections) -> None:
    rows = db.execute(
        """SELECT subject, name, digest NOTNULL, retired, ifnull(at, 0), origin, destinations.id
           FROM old_statements JOIN old_subjects ON old_subjects.id = subject
           JOIN old_feeds ON old_feeds.id = feed
           LEFT JOIN destinations ON destinations.id = old_statements.destination
           ORDER BY subject"""
    )
    jobs = dict(db.execute("SELECT name, urn FROM entities WHERE kind = 'job'").fetchall())
    for _, group in groupby(map(_OldStatement._make, rows), key=lambda each: each.subject):
        told = list(group)
        last = max(told, key=lambda each: (each.stands, each.retired, each.at))
        body = rebuilt_body(db, last.subject) if last.stands else StatementBody()
        scope = scope_id(db, _scope_name(last, body, memory, jobs), last.origin)
        destinations = {each.destination for each in told} - {None}
        db.executemany(
            "INSERT OR IGNORE INTO subscriptions VALUES (?,?,?)",
            [(scope, destination, SENT) for destination in destinations],
        )
        at = corrected.by_check.get(last.name, {}).get(last.at) or corrected.clamped(last.at)
        at = memory.job_times.get(last.name, at)
        db.execute(
            "INSERT INTO subjects VALUES (?,?,?,?,?,NULL,?,0,?,?,?)",
            (
                *(last.subject, last.name, scope, at, _rank(last, body)),
                None if last.stands else at,
                any(each.retired for each in told),
                last.stands and last.destination is None,
                # So retirements go again: there is more to take back now than format 1 knew.
                UNSENT,
            ),
        )
        db.execute("INSERT INTO statements VALUES (?,?)", (last.subject, pack(encode_body(body))))
    db.create_function("env_of", 1, env_of)
    db.execute(
        "INSERT INTO checks SELECT urn, subject, table_urn, env_of(table_urn), body FROM old_checks"
    )


def scope_id(db: sqlite3.Connection, name: str, origin: str) -> int:
    query = "INSERT OR IGNORE INTO scopes (name, origin, version) VALUES (?,?,?)"
    db.execute(query, (name, origin, UNSENT))
    return int(db.execute("SELECT id FROM scopes WHERE name = ?", [name]).fetchone()[0])


def _scope_name(
    old: _OldStatement, body: StatementBody, memory: OldMemory, jobs: dict[str, str]
) -> str:
    fact = next(iter(body.facts), None)
    if old.name.startswith("labels "):
        return f"labels of {old.origin}"
    if old.origin.startswith("dbt "):
        return memory.dbt_scope(old.origin)
    if old.name in memory.soda_scopes:
        return memory.soda_scopes[old.name]
    if isinstance(fact, Check) and fact.tool == "soda" and "data_source" in fact.properties:
        source = {"pipeline": fact.pipeline, "source": fact.properties["data_source"]}
        return f"soda {urns.guid({'env': env_of(fact.table), **source})}"
    if isinstance(fact, Check) and old.origin == "openlineage":
        return jobs.get(fact.pipeline or "", f"openlineage {fact.table}")
    if isinstance(fact, Job):
        return fact.flow
    return old.name if isinstance(fact, Flow) or old.name.startswith("openlineage ") else old.origin


def _rank(old: _OldStatement, body: StatementBody) -> int:
    """As the dbt source ranks them: production above other envs, a model above a source."""
    is_built = any(isinstance(each, Model) and each.kind != "Source" for each in body.facts)
    return 2 * old.origin.startswith("dbt PROD ") + is_built
