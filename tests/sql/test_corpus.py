"""Whole dbt projects from the shared folder: public ones, and generated ones with known truth."""

import gzip
import json
import os
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from sqlglot import exp
from sqlglot.lineage import lineage as sqlglot_lineage
from sqlglot.schema import MappingSchema

from lineferry.sql import query_lineage, script_lineage

pytestmark = pytest.mark.corpus

SHARED = Path(os.environ.get("LINEFERRY_SHARED") or Path(__file__).parents[3] / "shared")
SETS = [
    "bouncer-dbt2-duckdb",
    "bouncer-v12-duckdb",
    "canva-v10-snowflake",
    "colibri-v12-databricks",
    "colibri-v12-duckdb-ephemeral",
    "colibri-v12-redshift",
    "dbtdocs-v9-snowflake",
    "fivetran-adreporting-v6-bigquery",
    "fivetran-netsuite-v12-postgres",
    "metaphor-v11-snowflake",
    "openlineage-v12-snowflake-failing",
    "openlineage-v7-postgres",
    "parser-v8-bigquery",
    "whyline-v12-bigquery-freshness",
]
# Where a model selects a column that DataHub's schema of the upstream table lacks, DataHub links
# it to every column that it does know there. These are the false edges, counted by model.
DATAHUB_FAULTS = {
    "fivetran-adreporting-v6-bigquery": {
        "apple_search_ads__ad_group_report": 7,
        "apple_search_ads__campaign_report": 6,
        "apple_search_ads__keyword_report": 5,
    },
    "metaphor-v11-snowflake": {"order_items": 4},
    "openlineage-v7-postgres": {"orders": 4},
    "parser-v8-bigquery": {"customers": 2, "orders": 4},
}


def lowered(name):
    return tuple(part.lower() for part in name)


def table_of(node):
    name = node.get("identifier") or node.get("alias") or node["name"]
    return lowered(filter(None, [node.get("database"), node["schema"], name]))


def sql_of(node):
    is_sql = node.get("language", "sql") == "sql"
    return is_sql and (node.get("compiled_code") or node.get("compiled_sql"))


class Project:
    """Schemas come from the catalog, else from the model's own SQL, else from a source's docs."""

    def __init__(self, folder):
        assert folder.is_dir(), f"{folder} is missing; set LINEFERRY_SHARED"
        manifest = json.loads((folder / "manifest.json").read_bytes())
        self.platform = manifest["metadata"]["adapter_type"]
        self.nodes = manifest["nodes"] | manifest["sources"]
        self.schemas = {
            table_of(n): list(n.get("columns", ())) for n in manifest["sources"].values()
        }
        if (folder / "catalog.json").exists():
            catalog = json.loads((folder / "catalog.json").read_bytes())
            for key, entry in (catalog["nodes"] | catalog["sources"]).items():
                columns = sorted(entry["columns"].values(), key=lambda column: column["index"])
                if key in self.nodes:
                    self.schemas[table_of(self.nodes[key])] = [c["name"] for c in columns]
        self.ephemeral = {
            f"__dbt__cte__{node['name']}": table_of(node)
            for node in self.nodes.values()
            if node.get("config", {}).get("materialized") == "ephemeral"
        }
        for node in self.models():
            lineage = self.trace(node, self.ephemeral)
            if lineage.complete and not self.schemas.get(table_of(node)):
                self.schemas[table_of(node)] = [column.name for column in lineage.columns]

    def models(self):
        graph = {key: n.get("depends_on", {}).get("nodes", []) for key, n in self.nodes.items()}
        for key in TopologicalSorter(graph).static_order():
            node = self.nodes.get(key)
            if node and node["resource_type"] in ("model", "snapshot") and sql_of(node):
                yield node

    def table(self, name):
        return self.ephemeral.get(name[0]) or lowered(name)

    def trace(self, node, opaque_ctes=()):
        return query_lineage(
            sql_of(node),
            platform=self.platform,
            columns_of=lambda name: self.schemas.get(self.table(name)),
            opaque_ctes=opaque_ctes,
        )

    def edges(self):
        return {
            (self.table(origin.table), origin.column.lower(), table_of(node), column.name.lower())
            for node in self.models()
            for column in self.trace(node, self.ephemeral).columns
            for origin in column.origins
        }


@pytest.mark.parametrize("adapter", ["postgres", "duckdb", "snowflake"])
@pytest.mark.parametrize("seed", ["1", "2", "3"])
def test_generated_projects_match_their_truth(adapter, seed, tmp_path):
    tool = SHARED / "tools" / "make_dbt_project.py"
    options = ["--models", "150", "--seed", seed, "--adapter", adapter]
    subprocess.run([sys.executable, tool, tmp_path, *options], check=True)
    truth = json.loads((tmp_path / "truth.json").read_bytes())
    tables = {key: tuple(name.split(".")) for key, name in truth["relations"].items()}

    expected = {(tables[up], a, tables[down], b) for up, a, down, b in truth["column_edges"]}
    assert Project(tmp_path).edges() == expected


@pytest.mark.parametrize("name", SETS)
def test_agreement_with_sqlglot(name):
    project = Project(SHARED / "corpus" / "dbt" / name)
    compared = 0
    for node in project.models():
        ours = project.trace(node)
        schemas = {table: project.schemas.get(lowered(table)) for table in ours.tables}
        if not all(schemas.values()) or ours.unresolved:
            continue  # sqlglot would guess
        schema = MappingSchema(dialect=project.platform)
        for table, columns in schemas.items():
            parts = exp.table_(*reversed(table))
            schema.add_table(parts, dict.fromkeys(columns, "text"), match_depth=False)
        theirs = sqlglot_lineage(None, sql_of(node), schema, dialect=project.platform)
        expected = {
            (column.lower(), lowered(p.name for p in leaf.source.parts), leaf_column(leaf))
            for column, root in theirs.items()
            for leaf in root.walk()
            if isinstance(leaf.expression, exp.Table) and leaf.expression.name  # not a function
        }
        found = {
            (column.name.lower(), lowered(origin.table), origin.column.lower())
            for column in ours.columns
            for origin in column.origins
        }
        assert found == expected, node["unique_id"]
        compared += 1
    assert compared


def leaf_column(leaf):
    return leaf.name.rpartition(".")[2].strip('"`').lower()


@pytest.mark.parametrize("name", SETS)
def test_datahubs_edges_are_found(name):
    folder = SHARED / "corpus" / "dbt" / name
    found = Project(folder).edges()
    path = next(folder.glob("official.json*"))
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    official = {(*field(up), *field(down)) for up, down in json.loads(text)["column_edges"]}

    missing = {edge for edge in official - found if edge[0] != edge[2]}  # not sibling copies

    assert Counter(edge[2][-1] for edge in missing) == DATAHUB_FAULTS.get(name, {})
    # Each such column has a true edge from the same table, which DataHub lacks.
    mended = {(up, down, column) for up, _, down, column in found - official}
    assert all((up, down, column) in mended for up, _, down, column in missing)


def field(urn):
    table, column = re.fullmatch(r".*dataPlatform:\w+,(.*),PROD\),(.*)\)", urn).groups()
    return lowered(table.split(".")), column.lower()


def test_every_compiled_test_is_understood():
    traced = 0
    for name in SETS:
        project = Project(SHARED / "corpus" / "dbt" / name)
        for key, node in project.nodes.items():
            if node["resource_type"] == "test" and sql_of(node):
                assert not script_lineage(sql_of(node), platform=project.platform).problems, key
                traced += 1
    assert traced > 100
