"""Seeded mutations of the case files and of dbt's compiled SQL give a result or `SqlError`.

For a longer run, set LINEFERRY_FUZZ_ROUNDS.
"""

import faulthandler
import json
import os
import random
import re
from importlib.resources import files
from pathlib import Path

import pytest

from lineferry.sql import SqlError, query_lineage, script_lineage

ROUNDS = int(os.environ.get("LINEFERRY_FUZZ_ROUNDS", "600"))
PLATFORMS = (
    "postgres snowflake bigquery duckdb clickhouse databricks mssql mysql trino oracle redshift "
    "teradata starrocks unknown"
)
ODD_WORDS = [
    "\0",
    "\ufeff",
    "\u202e",
    "'",
    '"',
    "`",
    "''",
    '""',
    "/*",
    "--",
    ";",
    "*",
    ".",
    "9" * 5000,
]
WORD = re.compile(r"'[^']*'|\w+|\S")


def samples():
    """Pairs of SQL and a platform that it was written for."""
    for file in sorted((Path(__file__).parent / "cases").iterdir()):
        for block in re.split(r"^# ", file.read_text(), flags=re.M)[1:]:
            heading, *lines = block.strip().splitlines()
            platform = re.search(r"\[(\w+)", heading)
            sql = "\n".join(line for line in lines if not line.startswith("-- "))
            yield sql, platform[1] if platform else "postgres"
    manifest = json.loads((files("lineferry.demo") / "data" / "manifest.json").read_bytes())
    for node in manifest["nodes"].values():
        if sql := node.get("compiled_code"):
            yield re.sub(r"--.*", "", sql), manifest["metadata"]["adapter_type"]


def mutated(words, donor, rng):
    start = rng.randrange(len(words) + 1)
    stop = start + rng.randint(0, 3)
    cut = rng.randrange(len(donor))
    replacement = rng.choice(
        [
            [],
            rng.choices(words, k=1) if words else [],
            donor[cut : cut + rng.randint(1, 8)],
            ["(", *donor, ")"],
            ["(", *words[start:stop], ")"],
            words[start:stop] * rng.choice([2, 30, 300]),
            [rng.choice(ODD_WORDS)],
        ]
    )
    return words[:start] + replacement + words[stop:]


def messages_about(sql, platform, columns_of):
    """All that is said of the SQL, and whether it was traced as a query."""
    messages = list(script_lineage(sql, platform=platform, columns_of=columns_of).problems)
    try:
        lineage = query_lineage(sql, platform=platform, columns_of=columns_of)
    except SqlError as error:
        return [*messages, str(error)], False
    assert lineage.untraced or not lineage.unresolved
    assert all(o.table in lineage.tables for column in lineage.columns for o in column.origins)
    return messages + [reason for column in lineage.untraced for reason in column.reasons], True


@pytest.fixture
def watchdog():
    """Ends the run, with a traceback, when one input hangs the compiled parser."""
    yield lambda: faulthandler.dump_traceback_later(120, exit=True)
    faulthandler.cancel_dump_traceback_later()


@pytest.mark.parametrize("seed", range(3))
def test_mutated_sql_gives_a_result_or_one_line(seed, watchdog):
    rng = random.Random(seed)
    pool = [(WORD.findall(sql), platform) for sql, platform in samples()]
    traced = 0
    for _ in range(ROUNDS):
        words, platform = rng.choice(pool)
        for _ in range(rng.choice([1, 1, 2, 3])):
            words = mutated(words, rng.choice(pool)[0], rng)
        sql = re.sub(r"(?<=[=<>|:@$-]) (?=[>=|:])|(?<=[@$]) ", "", " ".join(words))
        platform = platform if rng.random() < 0.7 else rng.choice(PLATFORMS.split())
        columns_of = rng.choice([lambda name: None, lambda name: ["id", "a", "b", "a.c"]])
        watchdog()
        try:
            messages, is_traced = messages_about(sql, platform, columns_of)
        except Exception as error:
            raise AssertionError(f"{platform}: {sql[:2000]!r}") from error
        assert not any("\n" in text or "hush'" in text for text in messages), (platform, sql)
        traced += is_traced
    assert traced > ROUNDS / 20
