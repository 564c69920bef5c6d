"""Damaged files get a summary or a clear error: no traceback and no hang.

LINEFERRY_MUTATIONS sets how many seeds each input gets, for a longer run.
"""

import json
import os
import random
from pathlib import Path

import pytest

import lineferry
from tests.support.recipes import recipe
from tests.support.tools import DATA, ROOT

SEEDS = range(int(os.environ.get("LINEFERRY_MUTATIONS") or 25))
DEMO = ROOT / "emitters" / "lineferry" / "demo" / "data"
ODD = (
    *(None, True, 0, -1, 1.5, 1e308, 2**70, [], {}, [None], [[]], {"": None}),
    *("", " ", ".", "..", "/", '"', "``", "(", "a,b", "\x00", "\n", "주문", "{{ x", "None"),
    *("urn:li:", "s3://", "://", "select", "(select 1", "x" * 600, "9999-12-31T23:59:59Z"),
)


def places(value):
    """Each container within a document, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def mutated(document, seed):
    chance = random.Random(seed)
    found = list(places(document))
    texts = [parent[key] for parent, key in found if isinstance(parent[key], str)]
    for parent, key in chance.sample(found, chance.choice((1, 3, 10, 30))):
        if isinstance(parent, dict) and key not in parent:
            continue
        old, way = parent[key], chance.randrange(10)
        if way == 0:
            parent[key] = json.loads(json.dumps(chance.choice(ODD)))
        elif way == 1 and isinstance(parent, dict):
            del parent[key]
        # Most changes keep the type, so that the file gets past its decoder.
        elif isinstance(old, str):
            cut = chance.randrange(len(old) + 1)
            odd = chance.choice([each for each in ODD if isinstance(each, str)])
            options = (odd, chance.choice(texts), old[:cut], old[:cut] + odd + old[cut:])
            parent[key] = chance.choice((*options, old.swapcase()))
        elif isinstance(old, list):
            parent[key] = chance.choice((old * 2, old[::-1], old[1:]))
        elif type(old) in (int, float):
            parent[key] = chance.choice((0, -1, 2**63, 1e308, -old))
    return document


def survives(source, **options):
    whole = recipe(source, **options) | {"sink": {"type": "file", "config": {"filename": "out"}}}
    try:
        summary = lineferry.ingest(whole)
    except lineferry.InputError as error:
        return bool(str(error))
    return summary.exit_code in (0, 1)


def damaged(path, seed):
    copy = Path(path.name)
    copy.write_text(json.dumps(mutated(json.loads(path.read_bytes()), seed)))
    return str(copy)


@pytest.mark.parametrize("seed", SEEDS)
def test_dbt(seed):
    files = [DEMO / f"{name}.json" for name in ("manifest", "catalog", "run_results")]
    which = max(0, seed % 5 - 2)
    files[which] = damaged(files[which], seed)
    manifest, catalog, results = map(str, files)
    assert survives(
        "dbt", manifest_path=manifest, catalog_path=catalog, run_results_paths=[results]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_soda(seed):
    samples = sorted((DATA / "soda").glob("*.json"))
    place = {"platform": "postgres", "database": "shop", "schema": "sales"}
    path = damaged(samples[seed % len(samples)], seed)
    assert survives("soda", results_path=path, pipeline="daily", **place)


@pytest.mark.parametrize("seed", SEEDS)
def test_openlineage(seed):
    samples = [*sorted((DATA / "openlineage").glob("*.jsonl")), DEMO / "events.jsonl"]
    lines = samples[seed % len(samples)].read_bytes().splitlines()
    events = mutated([json.loads(line) for line in lines], seed)
    Path("events.jsonl").write_text("".join(json.dumps(each) + "\n" for each in events))
    assert survives("openlineage", events_path="events.jsonl")
