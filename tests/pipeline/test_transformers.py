import pytest

import lineferry
from tests.support.dbt import DbtProject, on_dbt, warehouse
from tests.support.recipes import recipe

TAGS = {"type": "simple_add_dataset_tags", "config": {"tag_urns": ["urn:li:tag:dbt"]}}
BY_PATTERN = {
    "type": "pattern_add_dataset_tags",
    "config": {"tag_pattern": {"rules": {".*orders.*": ["urn:li:tag:dbt"]}}},
}


@pytest.fixture
def run(hub):
    project = DbtProject()
    project.model("orders", tags=["core"])
    project.add("nodes", "operation.shop.on-run-end-0", raw_code="vacuum")
    source = recipe("dbt", hub, **project.write())
    return lambda *transformers: lineferry.ingest(source | {"transformers": list(transformers)})


def tags(hub, urn):
    return {
        each["tag"].removeprefix("urn:li:tag:") for each in hub.aspect(urn, "globalTags")["tags"]
    }


@pytest.mark.parametrize("transformer", [TAGS, BY_PATTERN], ids=["ours", "DataHub's"])
def test_a_tag_joins_the_others_and_leaves_with_its_transformer(hub, run, transformer):
    hub.put(on_dbt("orders"), "globalTags", {"tags": [{"tag": "urn:li:tag:hand"}]})
    assert run(transformer).exit_code == 0
    assert tags(hub, on_dbt("orders")) == {"hand", "dbt:core", "dbt"}
    assert hub.aspect(warehouse("orders"), "globalTags") is None
    assert "urn:li:tag:dbt" in hub.urns("tag")
    assert run(transformer).delivery.sent == 0
    run()
    assert tags(hub, on_dbt("orders")) == {"hand", "dbt:core"}


@pytest.mark.parametrize("transformer", [TAGS, BY_PATTERN], ids=["ours", "DataHub's"])
def test_a_source_without_models_tags_the_tables_it_names_by_patch(hub, transformer, workspace):
    event = """{"eventTime": "2026-01-15T12:00:00Z", "job": {"namespace": "n", "name": "load"},
                "outputs": [{"namespace": "postgres://db:5432", "name": "shop.public.orders"}]}"""
    (workspace / "event.json").write_text(event)
    hub.put(warehouse("orders"), "globalTags", {"tags": [{"tag": "urn:li:tag:hand"}]})
    source = recipe("openlineage", hub, events_path="event.json") | {"transformers": [transformer]}
    for _ in range(2):
        assert lineferry.ingest(source).exit_code == 0
        assert tags(hub, warehouse("orders")) == {"hand", "dbt"}


@pytest.mark.parametrize(
    ("transformer", "words"),
    [
        ({"type": "simple_add_dataset_tag"}, "Did you mean `simple_add_dataset_tags`"),
        ({"type": "pattern_add_dataset_tags", "config": {"tag_patern": 1}}, "tag_patern"),
        ({"type": "my.module.Missing"}, "cannot set up `my.module.Missing`"),
    ],
)
def test_a_bad_transformer_is_explained(hub, run, transformer, words):
    with pytest.raises(lineferry.InputError, match=words):
        run(transformer)
    assert hub.proposals == []


def test_datahubs_transformers_work_while_it_is_down(hub, run, pauses):
    hub.stop()
    assert run(BY_PATTERN).exit_code == 75
    hub.start()
    run(BY_PATTERN)
    assert "dbt" in tags(hub, on_dbt("orders"))


def test_a_domain_is_added(hub, run):
    run({"type": "simple_add_dataset_domain", "config": {"domains": ["urn:li:domain:shop"]}})
    assert hub.aspect(on_dbt("orders"), "domains") == {"domains": ["urn:li:domain:shop"]}
