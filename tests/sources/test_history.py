"""A glob over a history, for each source: flat in cost, and not held up by a bad file."""

import json
import os
from pathlib import Path

import pytest

import lineferry
from lineferry.sources.files import File
from tests.support import events, soda
from tests.support.dbt import DbtProject, on_dbt
from tests.support.recipes import recipe, write_settings, write_yaml

TAG = {"type": "simple_add_dataset_tags", "config": {"tag_urns": ["urn:li:tag:gold"]}}


class SodaScans:
    name, option = "soda", "results_path"

    def __init__(self):
        self.config = {"pipeline": "a", "platform": "postgres", "database": "b", "schema": "c"}

    def content(self, number):
        return Path(soda.write_scan(number, soda.check("row_count > 0"))).read_bytes()


class OpenLineageEvents:
    name, option = "openlineage", "events_path"

    def __init__(self):
        self.config = {}

    def content(self, number):
        table = events.checked(events.mysql("shop.orders"), {"assertion": "a", "success": True})
        return json.dumps(events.event(at=number, run=str(number), inputs=[table])).encode()


class DbtBuilds:
    name, option = "dbt", "run_results_paths"

    def __init__(self):
        self.project = DbtProject()
        self.test = self.project.test("not_null", self.project.model("orders"))
        self.project.write()
        self.config = {"manifest_path": "manifest.json"}

    def content(self, number):
        self.project.results({self.test: "pass"}, minute=number)
        return Path("run_results.json").read_bytes()


@pytest.fixture(params=[SodaScans, OpenLineageEvents, DbtBuilds])
def source(request):
    return request.param()


@pytest.fixture
def reads(monkeypatch):
    """The names of the history's files that were read."""
    names, read = [], File.read

    def spy(file):
        if "[runs]" in file.name:
            names.append(file.name.rpartition("/")[2])
        return read(file)

    monkeypatch.setattr(File, "read", spy)
    return names


def add(source, *numbers):
    Path("[runs]").mkdir(exist_ok=True)
    for number in numbers:
        Path(f"[runs]/{number}.json").write_bytes(source.content(number))


def over_history(source, hub=None, path="[runs]/*.json", **config):
    return recipe(source.name, hub, **{source.option: [path]}, **source.config | config)


def test_only_new_and_changed_files_are_read(source, reads):
    add(source, 1, 2, 3)
    lineferry.ingest(over_history(source))
    add(source, 4)
    Path("[runs]/2.json").write_bytes(source.content(5))
    os.utime("[runs]/1.json")
    reads.clear()

    summary = lineferry.ingest(over_history(source))

    assert (sorted(reads), summary.results["pass"]) == (["2.json", "4.json"], 2)


def test_one_new_object_on_s3_is_one_download(source, reads, bucket):
    path = f"s3://{bucket.name}/[runs]/*.json"
    for numbers in ((1, 2, 3), (4,)):
        reads.clear()
        for number in numbers:
            bucket.put(f"[runs]/{number}.json", source.content(number))
        lineferry.ingest(over_history(source, path=path, aws_connection=bucket.aws_connection))
    assert reads == ["4.json"]


@pytest.mark.parametrize("change", ["option", "naming", "transformer", "full", "file", "server"])
def test_all_is_read_again_when_the_same_files_would_give_more(source, reads, hub, change):
    add(source, 1, 2)
    lineferry.ingest(over_history(source))
    again = over_history(source, hub if change == "server" else None)
    if change == "option":
        again["source"]["config"]["env"] = "DEV"
    elif change == "naming":
        write_settings(aliases={"mysql:a.b": "mysql:a.c"})
    elif change == "transformer":
        again["transformers"] = [TAG]
    elif change == "file":
        again["sink"] = {"type": "file", "config": {"filename": "out.json"}}
        lineferry.ingest(again)
    add(source, 3)
    reads.clear()

    lineferry.ingest(again, full=change == "full")

    assert sorted(reads) == ["1.json", "2.json", "3.json"]


def test_results_past_retention_are_not_sent_again(source, hub, days_later):
    write_settings(refresh_days=1000)
    sent = []
    for number, day in enumerate((0, 0, 0, 100, 101), 1):
        days_later(day)
        add(source, number)
        sent.append(lineferry.ingest(over_history(source, hub)).delivery.sent)
    assert sent[4] == sent[2] > 0


@pytest.mark.parametrize("damage", [b'{"cut', b"\x1f\x8b\x08", b"[1]"])
def test_a_bad_file_is_named_on_each_run_and_holds_up_no_other(source, hub, cli, damage):
    add(source, 1, 3)
    Path("[runs]/2.json").write_bytes(damage)
    file = write_yaml("recipe.yml", over_history(source, hub))

    first = cli("ingest", "-c", file, "--json")

    summary = json.loads(first.stdout)
    assert (first.exit_code, summary["results"]["pass"]) == (2, 2)
    assert (list(summary["bad_files"]), summary["delivery"]["sent"] > 0) == (
        ["[runs]/2.json"],
        True,
    )
    assert "[runs]/2.json" in first.stderr
    with pytest.raises(lineferry.InputError, match=r"2\.json"):
        lineferry.ingest(file)
    add(source, 2)
    mended = lineferry.ingest(file)
    assert (mended.exit_code, mended.results["pass"]) == (0, 1)


def test_with_no_sound_file_nothing_is_recorded(source, cli):
    Path("[runs]").mkdir()
    for name in "ab":
        Path(f"[runs]/{name}.json").write_text("{")
    result = cli("ingest", "-c", write_yaml("recipe.yml", over_history(source)))
    assert (result.exit_code, "a.json" in result.stderr) == (2, True)
    with lineferry.open_catalog() as catalog:
        assert catalog.is_empty


def projects(*names, folder="."):
    made = [DbtProject(name, folder=f"{folder}/{name}") for name in names]
    for project in made:
        project.model("orders")
        project.write()
    return made


def test_a_dbt_project_that_cannot_be_read_is_named_and_not_retired(hub, cli):
    *_, shop = projects("crm", "ads", "web", "shop")
    removal = {"stateful_ingestion": {"enabled": True, "remove_stale_metadata": True}}
    file = write_yaml("recipe.yml", recipe("dbt", hub, manifest_path="*/manifest.json", **removal))
    lineferry.ingest(file)
    Path("crm/manifest.json").write_text('{"cut')
    shop.model("refunds")
    shop.write()

    answer = cli("ingest", "-c", file, "--json")

    summary = json.loads(answer.stdout)
    assert (answer.exit_code, summary["retired"]) == (2, 0)
    assert list(summary["bad_files"]) == ["crm/manifest.json"]
    assert any("refunds" in urn for urn in hub.snapshot())


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_a_manifest_in_a_folder_with_brackets_is_one_project(hub, bucket, place):
    projects("shop", folder="[old]")
    paths = {f"{name}_path": f"[old]/shop/{name}.json" for name in ("manifest", "catalog")}
    if place == "s3":
        paths = {option: bucket.put(key, Path(key).read_bytes()) for option, key in paths.items()}

    lineferry.ingest(recipe("dbt", hub, aws_connection=bucket.aws_connection, **paths))

    assert on_dbt("orders") in hub.snapshot()
