"""What becomes of models and tests that have left the manifest."""

import pytest

import lineferry
from tests.support.dbt import DbtProject, on_dbt, warehouse
from tests.support.recipes import notices, recipe

ORDERS = on_dbt("orders")
STALE = {"stateful_ingestion": {"enabled": True, "remove_stale_metadata": True}}


def ingest_as(name, project, hub, **options):
    whole = recipe("dbt", hub, **project.write(), **options)
    return lineferry.ingest(whole | ({"pipeline_name": name} if name else {}))


@pytest.fixture
def deleted(hub, project):
    """A failing test, which a recipe without a name or removal has sent."""
    for name in "abc":
        project.model(name)
    test = project.test("has_id", "model.shop.a")
    project.ingest(hub, run_results_paths=[project.results({test: "fail"})])
    project.remove(test)
    return test


def test_deleted_nodes_are_soft_deleted_and_can_come_back(hub, project):
    for name in "abc":
        project.model(name)
    test = project.test("has_id", "model.shop.a")
    project.model("orders")
    project.ingest(hub, run_results_paths=[project.results({test: "fail"})], **STALE)
    project.remove("model.shop.orders")
    project.remove(test)
    project.ingest(hub)
    assert hub.health(on_dbt("a")) == "FAIL"

    assert project.ingest(hub, **STALE).retired == 2
    assert hub.aspect(ORDERS, "status") == {"removed": True}
    assert (ORDERS, warehouse("orders")) not in hub.edges(hidden=True)
    assert hub.aspect(warehouse("orders"), "status") is None
    assert hub.health(on_dbt("a")) is None

    project.model("orders")
    project.test("has_id", "model.shop.a")
    project.ingest(hub, **STALE)
    assert (ORDERS, warehouse("orders")) in hub.edges()
    assert hub.health(on_dbt("a")) == "FAIL"


def test_a_partial_manifest_deletes_nothing(hub, project):
    models = [project.model(f"m{n}") for n in range(10)]
    project.ingest(hub, **STALE)
    for model in models[1:]:
        project.remove(model)
    assert "partial manifest" in notices(project.ingest(hub, **STALE))
    assert len(hub.edges()) == 10
    assert project.ingest(hub, stateful_ingestion={"fail_safe_threshold": 100}).retired == 9


def test_what_is_left_over_is_named_unless_removal_was_turned_off(hub, project, deleted):
    assert f"warning {deleted}: deleted or renamed in dbt" in notices(project.ingest(hub))
    assert notices(project.ingest(hub, stateful_ingestion={"enabled": False})) == ""
    assert hub.health(on_dbt("a")) == "FAIL"


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("nightly", {}),
        (None, {"target_platform": "postgres"}),
        (None, {"node_name_pattern": {"deny": ["model.shop.b"]}}),
    ],
)
def test_removal_catches_up_after_an_edit_of_the_recipe(hub, project, deleted, name, edit):
    ingest_as(name, project, hub, **edit)
    assert ingest_as(name, project, hub, **edit, **STALE).retired == 1
    assert hub.health(on_dbt("a")) is None
    assert hub.aspect(on_dbt("b"), "status") == {"removed": False}


def test_a_recipe_never_retires_what_one_of_another_name_has_sent(hub, project):
    models = [project.model(name) for name in "abc"]
    ingest_as("all", project, hub, **STALE)
    project.remove(models[0])
    assert ingest_as("some", project, hub, **STALE).retired == 0


def test_two_projects_under_one_name_delete_nothing_of_each_other(hub, project):
    other = DbtProject("ads", database="ads", folder="ads")
    other.model("clicks")
    for number in range(10):
        project.model(f"m{number}")
    ingest_as("nightly", project, hub, **STALE)
    for this, last in [(other, "shop"), (project, "ads")]:
        summary = ingest_as("nightly", this, hub, stateful_ingestion={"fail_safe_threshold": 100})
        assert summary.retired == 0
        assert f"last used for the project {last}" in notices(summary)


def test_a_renamed_project_retires_its_old_tests(hub):
    for name, retired in [("shop", 0), ("store", 2)]:
        project = DbtProject(name)
        model = project.model("orders")
        project.test("has_id", model), project.test("has_key", model)
        assert ingest_as("nightly", project, hub, **STALE).retired == retired


def test_a_recipe_for_another_warehouse_inherits_nothing(hub, project, deleted):
    assert project.ingest(hub, target_platform_instance="us", **STALE).retired == 0
    elsewhere = DbtProject(database="eu")
    for name in "abc":
        elsewhere.model(name)
    assert ingest_as("eu", elsewhere, hub, **STALE).retired == 0
