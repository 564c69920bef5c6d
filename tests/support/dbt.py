"""Writes small dbt artifacts, with only the fields that a test is about."""

import json
from datetime import datetime, timedelta, timezone
from pathlib import Path

from lineferry.naming import urns
from tests.support.recipes import dataset, ingest

NOON = datetime(2026, 1, 15, 12, tzinfo=timezone.utc)


def on_dbt(name):
    return dataset("dbt", f"shop.public.{name}")


def warehouse(name):
    return dataset("postgres", f"shop.public.{name}")


def assertion(unique_id, **more):
    return urns.assertion({"platform": "dbt", "name": unique_id, **more})


def moment(minutes=0):
    return (NOON + timedelta(minutes=minutes)).isoformat()


def millis(minutes=0):
    return int(NOON.timestamp() * 1000) + minutes * 60_000


class DbtProject:
    def __init__(self, name="shop", adapter="postgres", database="shop", folder="."):
        self.name, self.adapter, self.database = name, adapter, database
        self.folder = Path(folder)
        self.sections = {"nodes": {}, "sources": {}, "exposures": {}, "unit_tests": {}}
        self.catalog = {}
        self.minute = 0
        """When the manifest and the catalog are written."""

    def node(self, unique_id):
        return next(nodes[unique_id] for nodes in self.sections.values() if unique_id in nodes)

    def remove(self, unique_id):
        for nodes in self.sections.values():
            nodes.pop(unique_id, None)

    def add(self, section, unique_id, parents=(), columns=None, docs=None, **fields):
        """`columns` go into the catalog and `docs` into the manifest."""
        name = unique_id.rpartition(".")[2]
        self.sections.setdefault(section, {})[unique_id] = {
            "name": name,
            "package_name": self.name,
            "database": self.database,
            "schema": "public",
            "original_file_path": f"models/{name}.sql",
            "depends_on": {"nodes": list(parents)},
            "columns": {key: {"name": key, **doc} for key, doc in (docs or {}).items()},
            **fields,
        }
        if columns:
            listed = {c: {"name": c, "type": "integer", "index": n} for n, c in enumerate(columns)}
            self.catalog[unique_id] = {"metadata": {"type": "TABLE"}, "columns": listed}
        return unique_id

    def source(self, name, columns=("id",), **fields):
        unique_id = f"source.{self.name}.raw.{name}"
        fields = {"identifier": name, "source_name": "raw"} | fields
        return self.add("sources", unique_id, columns=columns, **fields)

    def model(self, name, sql="select 1 as id", *parents, columns=("id",), config=(), **fields):
        fields = {"raw_code": sql, "compiled_code": sql, "alias": name} | fields
        config = {"materialized": "table"} | dict(config)
        unique_id = f"model.{self.name}.{name}"
        return self.add("nodes", unique_id, parents, columns, config=config, **fields)

    def test(self, name, *parents, column="id", sql=None, **fields):
        """Generic, unless it has SQL of its own."""
        generic = {"test_metadata": {"name": "not_null", "kwargs": {"column_name": column}}}
        kind = {"raw_code": sql, "compiled_code": sql} if sql else generic
        return self.add("nodes", f"test.{self.name}.{name}", parents, **kind | fields)

    def results(self, statuses, *, file="run_results.json", minute=0, args=None, **more):
        timing = [{"name": "execute", "started_at": moment(minute), "completed_at": moment(minute)}]
        results = [
            {"unique_id": node, "status": status, "timing": timing, **more}
            for node, status in statuses.items()
        ]
        args = {"which": "build"} if args is None else args
        return self._write(file, "run-results/v6", minute, results=results, args=args)

    def freshness(self, statuses, *, minute=0):
        times = {"snapshotted_at": moment(minute), "max_loaded_at": moment(-60)}
        results = [
            {"unique_id": node, "status": status, **times} for node, status in statuses.items()
        ]
        return self._write("sources.json", "sources/v3", minute, results=results)

    def write(self):
        return {
            "manifest_path": self._write(
                "manifest.json", "manifest/v12", self.minute, **self.sections
            ),
            "catalog_path": self._write(
                "catalog.json", "catalog/v1", self.minute, nodes=self.catalog, sources={}
            ),
        }

    def ingest(self, hub=None, **options):
        """A run that DataHub does not accept in full fails the test."""
        summary = ingest("dbt", hub, **self.write() | options)
        assert summary.exit_code == 0, summary.delivery
        return summary

    def _write(self, file, schema, minute, **content):
        metadata = {
            "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{schema}.json",
            "generated_at": moment(minute),
            "invocation_id": f"{file}-{minute}",
            "dbt_version": "1.12.0",
            "adapter_type": self.adapter,
            "project_name": self.name,
        }
        path = self.folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"metadata": metadata, **content}), encoding="utf-8")
        return str(path)
