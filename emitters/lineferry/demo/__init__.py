"""The main job on a small example, whose files the real Airflow, Soda and dbt wrote."""

import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lineferry.config.documents import parse_options
from lineferry.config.home import Home, find_home
from lineferry.config.recipe import load_recipe
from lineferry.config.server import Server
from lineferry.config.settings import Settings
from lineferry.config.store import FILE_NAME
from lineferry.datahub.aspects import soft_deletion
from lineferry.datahub.shared_items import propose_whole
from lineferry.demo.dates import copy_as_recent
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.store import Store, backlog
from lineferry.summary import Delivery, Notices, Summary

DATA = Path(__file__).with_name("data")
LAST_TABLE = "lineferry_demo.revenue_by_tier"

_SOURCES: dict[str, dict[str, Any]] = {
    "Airflow": {"type": "openlineage", "config": {"events_path": "events.jsonl"}},
    "dbt": {
        "type": "dbt",
        "config": {
            "manifest_path": "manifest.json",
            "catalog_path": "catalog.json",
            "run_results_paths": "run_results.json",
            "target_platform": "athena",
            "include_database_name": False,
        },
    },
    "Soda": {
        "type": "soda",
        "config": {"results_path": "scan.json", "pipeline": "lineferry_demo", "platform": "athena"},
    },
}


@dataclass(frozen=True)
class Demo:
    home: Path
    summaries: dict[str, Summary]
    delivery: Delivery


def run_demo(home: Home, url: str | None, *, remove: bool = False, data: Path = DATA) -> Demo:
    """Ingest the example into an empty store inside `home`, with none of the user's settings.

    With a `url`, send it to that DataHub or, with `remove`, soft-delete it there.
    """
    server = _server(url) if url else None
    folder = find_home(home) / "demo"
    for file in folder.glob(f"{FILE_NAME}*"):
        file.unlink()
    with Store.at(folder / FILE_NAME) as store, TemporaryDirectory() as inputs:
        copy_as_recent(data, Path(inputs))
        pipeline = Pipeline(store, Settings(), server)
        summaries = {}
        for tool, source in _SOURCES.items():
            notices = Notices()
            recipe = load_recipe({"source": _with_paths(source, Path(inputs))}, notices)
            summaries[tool] = pipeline.submit(Submission.of(recipe, notices))
        if server:
            _set_removed(pipeline.store, server.address, removed=remove)
        return Demo(folder, summaries, pipeline.deliver(Summary()).delivery)


def _server(url: str) -> Server:
    options = {"server": url, "token": os.environ.get("DATAHUB_GMS_TOKEN")}
    return parse_options(options, Server, file="--server")


def _with_paths(source: dict[str, Any], data: Path) -> dict[str, Any]:
    paths = {key: str(data / name) for key, name in source["config"].items() if "_path" in key}
    return source | {"config": source["config"] | paths}


def _set_removed(store: Store, address: str, *, removed: bool) -> None:
    """Soft-delete each entity, or undo an earlier removal. All of them are the demo's own."""
    with store.transaction():
        feed = store.feed(store.destinations.add(address), "demo", resend=True)
        if removed:
            backlog.move(store, backlog.select(store, ["waiting"], address), "dropped")
        for urn in store.proposals(feed.destination).urns():
            propose_whole(feed, soft_deletion(urn, removed=removed), expires_from=None)
