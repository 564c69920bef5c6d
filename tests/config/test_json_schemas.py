import json

import jsonschema
import pytest
import yaml

from tests.support.manual import blocks
from tests.support.tools import ROOT


@pytest.fixture
def faults(cli):
    def faults(kind, document):
        schema = json.loads(cli("schema", kind).stdout)
        return [
            error.message for error in jsonschema.Draft202012Validator(schema).iter_errors(document)
        ]

    return faults


def test_every_recipe_and_settings_file_that_we_show_fits_its_schema(faults):
    texts = [path.read_text() for path in ROOT.glob("recipes/*.yml")]
    texts += [block for page in ROOT.glob("docs/**/*.md") for block in blocks(page, "yaml")]
    assert len(texts) > 8
    for document in map(yaml.safe_load, (text for text in texts if "apiVersion" not in text)):
        assert faults("recipe" if "source" in document else "settings", document) == [], document


@pytest.mark.parametrize(
    ("kind", "document", "word"),
    [
        (
            "recipe",
            {"source": {"type": "dbt", "config": {"manifest_path": "m", "envv": 1}}},
            "envv",
        ),
        ("recipe", {"source": {"type": "soda", "config": {}}}, "results_path"),
        ("recipe", {"source": {"type": "dtb"}}, "dtb"),
        ("settings", {"retention_days": "long"}, "long"),
    ],
)
def test_a_mistake_does_not_fit(faults, kind, document, word):
    assert word in " ".join(faults(kind, document))


def test_a_variable_may_stand_for_a_number(faults):
    assert faults("settings", {"retention_days": "${DAYS:-30}"}) == []
