"""Delivery to a slow server: beside a loop of `emitter.emit()`, and over one or two connections."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from inputs import SODA_OPTIONS, scan
from measuring import LINEFERRY, measure, median, running_sink

CHECKS = 500
LATENCY = 0.02
ROUNDS = 5
BACKLOG_CHECKS = 10_000
BACKLOG_LATENCY = 0.1

# The script that teams write by hand. It sends what lineferry sends for each check.
LOOP = """
import json, sys
from datahub.emitter import mce_builder as urns
from datahub.emitter.mcp import MetadataChangeProposalWrapper as Proposal
from datahub.emitter.rest_emitter import DatahubRestEmitter
from datahub.metadata import schema_classes as sdk

emitter = DatahubRestEmitter(sys.argv[1])
for check in json.load(open("scan.json"))["checks"]:
    urn = urns.make_assertion_urn(urns.datahub_guid({"check": check["definition"]}))
    table = urns.make_dataset_urn("postgres", "shop.public." + check["table"])
    about = sdk.CustomAssertionInfoClass(type="Soda", entity=table)
    result = sdk.AssertionResultClass("SUCCESS", actualAggValue=0.0)
    for aspect in (
        sdk.AssertionInfoClass("CUSTOM", description=check["name"], customAssertion=about),
        sdk.DataPlatformInstanceClass("urn:li:dataPlatform:soda"),
        sdk.AssertionRunEventClass(
            timestampMillis=1768478400000, runId="scan", asserteeUrn=table,
            status="COMPLETE", assertionUrn=urn, result=result),
    ):
        emitter.emit(Proposal(entityUrn=urn, aspect=aspect))
"""


def main() -> None:
    compare_with_a_loop()
    compare_connections()


def compare_with_a_loop() -> None:
    with tempfile.TemporaryDirectory() as scratch, running_sink(LATENCY) as sink:
        folder = Path(scratch)
        write_inputs(folder, CHECKS, server=sink.url)
        costs = []
        for _ in range(ROUNDS):
            shutil.rmtree(folder / "home", ignore_errors=True)
            costs.append(
                measure([LINEFERRY, "ingest", "-c", "recipe.yml", "--home", "home"], folder)
            )
        ours = median(costs)
        print(f"lineferry {ours} {sink.take_count() // ROUNDS:5} proposals")
        loop = measure([sys.executable, "-c", LOOP, sink.url], folder)
        print(f"emit loop {loop} {sink.take_count():5} proposals")
        print(f"{loop.seconds / ours.seconds:.1f} times faster")


def compare_connections() -> None:
    with tempfile.TemporaryDirectory() as scratch, running_sink(BACKLOG_LATENCY) as sink:
        for most in (1, 2):
            write_inputs(Path(scratch), BACKLOG_CHECKS, server=sink.url, max_threads=most)
            command = [LINEFERRY, "ingest", "-c", "recipe.yml", "--home", f"home{most}"]
            cost = measure(command, Path(scratch))
            print(f"max_threads {most} {cost} {sink.take_count()} proposals")


def write_inputs(folder: Path, checks: int, **server: object) -> None:
    (folder / "scan.json").write_text(scan(checks))
    recipe = {
        "source": {
            "type": "soda",
            "config": {"results_path": "scan.json", **SODA_OPTIONS},
        },
        "sink": {"type": "datahub-rest", "config": server},
    }
    (folder / "recipe.yml").write_text(json.dumps(recipe))


if __name__ == "__main__":
    main()
