"""One recipe, run by DataHub's own dbt source and by lineferry, must give the same metadata."""

import json
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import lineferry
from lineferry.config.server import Server
from lineferry.datahub.aspects import to_ascii_json
from lineferry.datahub.delivery.client import Change, Client
from lineferry.naming import urns
from lineferry.sources.dbt.options import REFUSED, DbtOptions, Entities
from tests.support.datahub import FakeDataHub
from tests.support.dbt import DbtProject
from tests.support.recipes import recipe, write_yaml
from tests.support.tools import ROOT, tool

pytestmark = pytest.mark.tools

EVERYONE = ".*"
RULES = {
    "pii": {"match": True, "operation": "add_tag", "config": {"tag": "pii"}},
    "team": {
        "match": EVERYONE,
        "operation": "add_owner",
        "config": {"owner_type": "group", "owner_category": "business_owner"},
    },
    "tier.level": {
        "match": r"(\w+)-",
        "operation": "add_term",
        "config": {"term": "Tier {{ $match }}"},
    },
    "words": {"match": EVERYONE, "operation": "add_terms", "config": {"separator": ","}},
    "area": {"match": EVERYONE, "operation": "add_domain", "config": {"domain": "{{ $match }}"}},
    "wiki": {
        "match": EVERYONE,
        "operation": "add_doc_link",
        "config": {"link": "{{ $match }}", "description": "Wiki"},
    },
}
COMMON = {
    "simple_add_dataset_tags": {"tag_urns": ["urn:li:tag:all"]},
    "simple_add_dataset_terms": {"term_urns": ["urn:li:glossaryTerm:All"]},
    "simple_add_dataset_ownership": {
        "owner_urns": ["urn:li:corpuser:ops"],
        "ownership_type": "TECHNICAL_OWNER",
    },
}
OTHERS = {
    "simple_remove_dataset_ownership": {},
    "pattern_add_dataset_ownership": {
        "owner_pattern": {"rules": {".*orders.*": ["urn:li:corpuser:o"]}},
        "ownership_type": "DEVELOPER",
    },
    "pattern_add_dataset_tags": {"tag_pattern": {"rules": {".*raw.*": ["urn:li:tag:raw"]}}},
    "extract_dataset_tags": {"extract_tags_from": "urn", "extract_tags_regex": r".*public\.(\w+)"},
    "simple_add_dataset_properties": {"properties": {"checked": "yes"}},
    "simple_add_dataset_domain": {"domains": ["urn:li:domain:shop"]},
    "pattern_add_dataset_schema_tags": {"tag_pattern": {"rules": {".*id": ["urn:li:tag:key"]}}},
    "set_dataset_browse_path": {"path_templates": ["/shop/DATASET_PARTS"]},
    "mark_dataset_status": {"removed": False},
}
# The aspects to compare, each with the fields of it that are neither stamps nor formatting.
COMPARED = {
    "globalTags": lambda value: sorted(each["tag"] for each in value["tags"]),
    "glossaryTerms": lambda value: sorted(each["urn"] for each in value["terms"]),
    "ownership": lambda value: sorted((each["owner"], each["type"]) for each in value["owners"]),
    "domains": lambda value: sorted(value["domains"]),
    "institutionalMemory": lambda value: [each["url"] for each in value["elements"]],
    "datasetProperties": lambda value: (
        value["name"],
        value["description"],
        value["customProperties"],
    ),
    "schemaMetadata": lambda value: [
        (each["fieldPath"], each["type"], each.get("globalTags"), each.get("description"))
        for each in value["fields"]
    ],
    "dataContractProperties": lambda value: sorted(
        each["assertion"] for each in value["dataQuality"]
    ),
    "browsePaths": lambda value: value,
    "subTypes": lambda value: value,
    "querySubjects": lambda value: value,
}


def shop():
    project = DbtProject()
    meta = {
        "pii": True,
        "team": "sales, finance",
        "tier": {"level": "gold-1"},
        "words": ["a", "b"],
        "area": "sales",
        "wiki": "https://wiki.example.com/orders",
        "datahub": {
            "tags": ["direct"],
            "owners": [{"owner": "lead", "owner_type": "data_steward"}],
        },
        "queries": [{"name": "All orders", "sql": "select 1"}],
    }
    key = {"type": "foreign_key", "to": "source('raw', 'raw')", "to_columns": ["id"]}
    constraints = [{"type": "primary_key"}, {"type": "check", "expression": "id > 0"}, key]
    docs = {
        "id": {
            "description": "Key",
            "meta": {"pii": True},
            "data_type": "int",
            "constraints": constraints,
        }
    }
    raw = project.source("raw", meta={"owner": "loader"})
    contract = {"contract": {"enforced": True}}
    orders = project.model(
        "orders",
        "select id from shop.public.raw",
        raw,
        meta=meta,
        docs=docs,
        tags=["core"],
        config=contract,
    )
    project.results({orders: "success", project.test("has_id", orders): "warn"})
    for nodes in project.sections.values():
        for unique_id, node in nodes.items():
            node |= {"resource_type": unique_id.partition(".")[0], "language": "sql"}
            node.setdefault("description", "")
    return project


def metadata(hub):
    found = {
        (urn, name): json.dumps(essence(value), sort_keys=True)
        for urn in hub.urns()
        for name, essence in COMPARED.items()
        if (value := hub.aspect(urn, name))
    }
    described = {
        urn for urn in hub.urns() if urns.entity_type(urn) in ("assertion", "dataProcessInstance")
    }
    kept = {place: text for place, text in found.items() if text != "[]"}
    return kept, described, hub.edges(hidden=True), hub.column_edges()


@pytest.mark.parametrize("transformers", [COMMON, OTHERS | COMMON], ids=["common", "registry"])
def test_the_same_recipe_gives_the_same_metadata(hub, transformers):
    options = shop().write() | {
        "run_results_paths": ["run_results.json"],
        "target_platform": "postgres",
        "meta_mapping": RULES,
        "column_meta_mapping": {"pii": RULES["pii"]},
        "ingest_contracts": transformers is COMMON,
        "replace_existing_contracts_with_dbt": True,
    }
    chain = {
        "transformers": [{"type": name, "config": config} for name, config in transformers.items()]
    }
    assert lineferry.ingest(recipe("dbt", hub, **options) | chain).exit_code == 0
    with FakeDataHub() as theirs:
        # With no server to read from, DataHub's source insists on OVERRIDE.
        run_datahub(recipe("dbt", **options, write_semantics="OVERRIDE") | chain, theirs)
        for ours, expected in zip(metadata(hub), metadata(theirs), strict=True):
            assert ours == expected


def run_datahub(content, hub):
    """By way of a file, since its REST runs use routes and patches that the double lacks."""
    sink = {"sink": {"type": "file", "config": {"filename": "theirs.json"}}}
    if not content["source"]["config"]["ingest_contracts"]:
        sink["datahub_api"] = {"server": hub.url}
    runner, path = ROOT / "tests/support/run_datahub.py", write_yaml("recipe.yml", content | sink)
    subprocess.run([tool("datahub", "python"), "-I", runner, path], check=True)
    changes = [
        Change(
            each["entityUrn"],
            each["aspectName"],
            to_ascii_json(each["aspect"]["json"]),
            each["changeType"],
        )
        for each in json.loads(Path("theirs.json").read_text())
        if each["aspectName"] != "status"
    ]
    with closing(Client(Server(server=hub.url))) as client:
        client.send(changes)


def test_every_option_of_datahubs_source_works_or_is_refused_and_is_documented():
    script = (
        "from datahub.ingestion.source.dbt import dbt_common, dbt_core;"
        "print(*dbt_core.DBTCoreConfig.model_fields);"
        "print(*dbt_common.DBTEntitiesEnabled.model_fields)"
    )
    listing = subprocess.check_output([tool("datahub", "python"), "-c", script], text=True)
    options, entities = (set(line.split()) for line in listing.splitlines())
    assert options <= {*DbtOptions.__struct_fields__, *REFUSED}
    assert entities == set(Entities.__struct_fields__)
    assert options <= set(re.findall(r"`(\w+)`", (ROOT / "docs/reference/sources.md").read_text()))
