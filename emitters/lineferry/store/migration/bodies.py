"""Rebuilds a statement from what format 1 kept of it: its entities, edges, checks and proposals.

Contracts and saved queries were kept as proposals alone. They stay in DataHub, and the next run
of their source states them again.
"""

import sqlite3
from collections import defaultdict
from typing import Any

import msgspec
from msgspec.structs import replace

from lineferry.model import Check, Dashboard, Description, Job, Lineage, Model, Upstream, tables_in
from lineferry.naming import urns
from lineferry.store.packing import unpack
from lineferry.store.statements import StatementBody

_decode_fact = msgspec.json.Decoder(Description).decode
_decode_pairs = msgspec.json.Decoder(tuple[tuple[str, str], ...]).decode


def rebuilt_body(db: sqlite3.Connection, subject: int) -> StatementBody:
    rows = db.execute(
        """SELECT body FROM entities WHERE subject = ?1 AND body NOTNULL
           UNION ALL SELECT body FROM old_checks WHERE subject = ?1""",
        [subject],
    )
    facts: list[Description] = sorted(
        (_decode_fact(body) for (body,) in rows), key=lambda fact: not isinstance(fact, Model)
    )
    main = facts[0] if facts else None
    if isinstance(main, Job):
        facts[0] = replace(main, column_lineage=tuple(_lineage(db, subject, "columns", None)))
    elif isinstance(main, Model):
        compiled = _proposed(db, main.urn, "viewProperties").get("formattedViewLogic")
        facts[:1] = [replace(main, compiled_sql=compiled), *_lineage(db, subject, "data", main)]
    elif not isinstance(main, Dashboard | Check):
        facts += _lineage(db, subject, "data", None)
    datasets = dict.fromkeys(urn for fact in facts for urn in tables_in(fact))
    keyless = tuple(urn for urn in datasets if ":dataPlatform:dbt," in urn)
    instances = {}
    for urn in (*datasets, *([main.urn] if isinstance(main, Model) else ())):
        if instance := _proposed(db, urn, "dataPlatformInstance").get("instance"):
            instances[urn] = urns.readable_name(instance)
    return StatementBody(tuple(facts), keyless, instances)


def _lineage(db: sqlite3.Connection, subject: int, kind: str, model: Model | None) -> list[Lineage]:
    owned = model.urn if model and not model.borrowed else None
    copy = (model.urn if model.kind == "Source" else model.table) if model else None
    into: dict[str, list[Upstream]] = defaultdict(list, {owned: []} if owned else {})
    query = "SELECT upstream, downstream, columns FROM edges WHERE subject = ? AND kind = ?"
    for upstream, downstream, columns in db.execute(query, (subject, kind)):
        into[downstream].append(Upstream(upstream, _decode_pairs(columns) if columns else ()))
    return [Lineage(urn, tuple(each), urn == copy, urn == owned) for urn, each in into.items()]


def _proposed(db: sqlite3.Connection, urn: str, aspect: str) -> dict[str, Any]:
    row = db.execute(
        """SELECT value FROM proposals
           WHERE destination IN (SELECT id FROM destinations) AND urn = ? AND aspect = ?""",
        (urn, aspect),
    ).fetchone()
    return msgspec.json.decode(unpack(row[0]), type=dict[str, Any]) if row else {}
