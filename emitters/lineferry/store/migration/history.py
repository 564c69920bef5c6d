"""Copies the results and runs of format 1, each into the scope of its check, model or job."""

import sqlite3

import msgspec

from lineferry.model import Run
from lineferry.store.migration.statements import SENT, UNSENT, scope_id
from lineferry.store.migration.times import Corrections

_WAS_PROPOSED = """EXISTS (
    SELECT 1 FROM proposals WHERE destination IN (SELECT id FROM destinations) AND {})"""
_RESULT_WAS_PROPOSED = _WAS_PROPOSED.format(
    """urn = check_urn AND aspect = 'assertionRunEvent'
       AND key = printf('%015d ', old_results.at) || run"""
)
_RUN_WAS_PROPOSED = _WAS_PROPOSED.format("proposals.urn = old_runs.urn")


def migrate_history(db: sqlite3.Connection, corrected: Corrections) -> None:
    # For the history of subjects that no statement describes.
    others = scope_id(db, "history from format 1", "format 1")
    db.execute("INSERT INTO subscriptions SELECT ?, id, ? FROM destinations", (others, SENT))
    _copy_results(db, others)
    _copy_runs(db, others, corrected)
    _keep_quiet(db, corrected)
    db.execute(
        "INSERT INTO quiet_runs SELECT urn FROM runs WHERE outcome IN ('failure', 'up_for_retry')"
    )


def _copy_results(db: sqlite3.Connection, others: int) -> None:
    db.execute(
        f"""INSERT INTO results (id, check_urn, env, at, run, outcome, scope, version, recorded_at,
                                 body)
            SELECT old_results.id, check_urn, env_of(json_extract(CAST(body AS TEXT), '$.table')),
                   old_results.at, run, outcome, ifnull(scope, ?),
                   CASE WHEN {_RESULT_WAS_PROPOSED} THEN {SENT} ELSE {UNSENT} END, recorded_at, body
            FROM old_results LEFT JOIN subjects ON name = check_urn""",
        [others],
    )
    # A SQL log follows the ids, so none may be used again.
    db.execute("DELETE FROM sqlite_sequence WHERE name = 'results'")
    db.execute("UPDATE sqlite_sequence SET name = 'results' WHERE name = 'old_results'")


def _copy_runs(db: sqlite3.Connection, others: int, corrected: Corrections) -> None:
    rows = db.execute(
        f"""SELECT ifnull(scope, ?), {_RUN_WAS_PROPOSED}, recorded_at, body
            FROM old_runs LEFT JOIN subjects ON name = of_urn""",
        [others],
    )
    for scope, was_proposed, recorded_at, body in rows:
        run = msgspec.convert(corrected.within(msgspec.json.decode(body)), Run)
        outcome = run.outcome.value if run.outcome else None
        db.execute(
            "INSERT INTO runs VALUES (?,'',?,?,?,?,?,?,?,?)",
            (
                *(run.urn, run.of, run.at, outcome, run.mapped_in, scope),
                *(SENT if was_proposed else UNSENT, recorded_at, msgspec.json.encode(run)),
            ),
        )


def _keep_quiet(db: sqlite3.Connection, corrected: Corrections) -> None:
    """Mark the results that only the upgrade makes a check's latest, or brings to a server."""
    shared = db.execute(
        """SELECT DISTINCT urn FROM checks JOIN results ON check_urn = urn
           WHERE results.env != checks.env"""
    ).fetchall()
    checks = [*shared, *([urn] for urn in corrected.by_check)]
    db.executemany("UPDATE results SET quiet = 1 WHERE check_urn = ?", checks)
    if db.execute("SELECT 1 FROM channels WHERE key LIKE 'incidents %'").fetchone():
        db.execute("UPDATE results SET quiet = 1 WHERE version = ?", [UNSENT])
