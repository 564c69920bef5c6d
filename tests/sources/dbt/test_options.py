import json
from pathlib import Path

import pytest

import lineferry
from lineferry.sources.dbt.options import REFUSED
from tests.support.dbt import on_dbt
from tests.support.recipes import ingest, notices


@pytest.mark.parametrize("name", REFUSED)
def test_an_option_that_cannot_work_is_refused_by_name(project, name):
    idle, reason = REFUSED[name]
    with pytest.raises(lineferry.InputError) as refusal:
        project.ingest(**{name: not idle})
    assert name in str(refusal.value)
    assert reason in str(refusal.value)
    assert project.ingest(**{name: idle}).exit_code == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"manifest_pth": "x"}, "Did you mean `manifest_path`?"),
        ({"Target_Platform": "x"}, "Did you mean `target_platform`?"),
        (
            {"aws_connection": {"aws_regoin": "x"}},
            "aws_connection: there is no option `aws_regoin`",
        ),
        ({"aws_region": "x"}, "does not belong here"),
        ({"env": "production"}, "DataHub has no env `production`"),
        ({"write_semantics": "merge"}, "PATCH or OVERRIDE"),
        ({"node_name_pattern": {"allow": ["("]}}, "not a regular expression"),
        ({"entities_enabled": {"models": "only", "seeds": "only"}}, "both ONLY"),
        (
            {"meta_mapping": {"a": {"match": "x", "operation": "add_tags"}}},
            "Did you mean `add_tag`?",
        ),
        ({"git_info": {"repo": "https://git.example.com/a/b"}}, "Set `url_template`"),
        ({"use_identifiers": "perhaps"}, "source.config.use_identifiers"),
        ({"manifest_path": "*/manifest.json"}, "catalog_path: with a glob"),
        (
            {"manifest_path": "catalog.json", "catalog_path": "manifest.json"},
            "is dbt's catalog file",
        ),
        ({"catalog_path": "manifest.json"}, "Give this one as `manifest_path`"),
        ({"run_results_paths": ["nowhere.json"]}, "nowhere.json does not exist"),
        ({"manifest_path": "ftp://host/manifest.json"}, "not ftp:// ones"),
    ],
)
def test_a_bad_option_is_explained(project, options, words):
    with pytest.raises(lineferry.InputError) as error:
        project.ingest(**options)
    assert words in str(error.value)


def test_datahubs_older_option_names_work(hub, project):
    test = project.test("has_id", project.model("orders"))
    project.ingest(
        hub, test_results_path=project.results({test: "pass"}), github_info={"repo": "a/b"}
    )
    assert hub.health(on_dbt("orders")) == "PASS"
    assert hub.aspect(on_dbt("orders"), "datasetProperties")["externalUrl"].endswith("orders.sql")


@pytest.mark.parametrize(("version", "accepted"), [("v5", False), ("v6", True), ("v20", True)])
def test_manifest_versions(project, version, accepted):
    project.model("orders", something_new={"in": ["dbt"]})
    path = Path(project.write()["manifest_path"])
    path.write_text(json.dumps(json.loads(path.read_text().replace("v12", version)) | {"new": 1}))
    if accepted:
        assert ingest("dbt", manifest_path=path).tables == 1
    else:
        with pytest.raises(lineferry.InputError, match="manifest v5"):
            ingest("dbt", manifest_path=path)


def test_a_model_missing_from_the_catalog_comes_from_the_manifest(hub, project):
    project.model("orders", columns=None, docs={"id": {"data_type": "text"}})
    assert "not in the catalog" in notices(project.ingest(hub))
    (column,) = hub.aspect(on_dbt("orders"), "schemaMetadata")["fields"]
    assert column["nativeDataType"] == "text"
