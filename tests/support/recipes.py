"""Short ways to write recipes, settings and URNs in tests."""

from pathlib import Path

import yaml

import lineferry
from lineferry.config.server import Server
from lineferry.config.settings import load_settings
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.sources import Reading, within


def dataset(platform, name, env="PROD"):
    return f"urn:li:dataset:(urn:li:dataPlatform:{platform},{name},{env})"


def field(dataset_urn, column):
    return f"urn:li:schemaField:({dataset_urn},{column})"


def recipe(source, hub=None, **config):
    config = {
        key: str(value) if isinstance(value, Path) else value for key, value in config.items()
    }
    sink = {"sink": {"type": "datahub-rest", "config": {"server": hub.url}}} if hub else {}
    return {"source": {"type": source, "config": config}, **sink}


def ingest(source, hub=None, **config):
    return lineferry.ingest(recipe(source, hub, **config))


def write_yaml(name, content):
    path = Path(name)
    path.write_text(yaml.safe_dump(content, allow_unicode=True), encoding="utf-8")
    return path


def write_settings(**settings):
    return write_yaml("lineferry.yml", settings)


def submission_of(facts, origin="test"):
    return Submission(lambda _: Reading(origin, within(origin, facts)))


def submit_facts(facts, hub=None, *, origin="test", home=None, full=False, **server):
    """Record and deliver facts that no source made."""
    sink = Server(server=hub.url, **server) if hub else None
    with Pipeline.open(home, load_settings(), sink) as pipeline:
        return pipeline.deliver(pipeline.submit(submission_of(facts, origin), full=full))


def gate(table, env=None, **options):
    with lineferry.open_catalog(env=env) as catalog:
        return catalog.gate(table, **options)


def status(table, env=None):
    with lineferry.open_catalog(env=env) as catalog:
        return catalog.status(table)


def notices(summary):
    return "\n".join(f"{each.kind} {each.subject}: {each.reason}" for each in summary.notices)
