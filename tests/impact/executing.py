"""Builds a version of the project on DuckDB, and compares two builds with a prediction."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

import duckdb
import jinja2

from tests.impact.rentals import SOURCES

_REF = re.compile(r"ref\('(\w+)'\)")
_SOURCE = re.compile(r"source\('raw', '(\w+)'\)")
_JINJA = jinja2.Environment()


def load_sources(db):
    db.execute("set threads = 1; create schema raw")
    for name, sql in SOURCES.items():
        db.execute(f"create table raw.{name} as {sql}")
    for name in ("trips", "charges"):  # As after a load that was repeated in part.
        db.execute(f"insert into raw.{name} from raw.{name} where id % 25 = 0")


def write_manifest(project, folder, *, tables_exist):
    """What `dbt compile` writes, in a hundredth of its time."""
    (folder / "seeds").mkdir(parents=True, exist_ok=True)
    (folder / "seeds/cities.csv").write_text(project.seed)

    def node(kind, name, schema=project.schema, **fields):
        place = {
            "database": "rentals",
            "schema": schema,
            "relation_name": f'"rentals"."{schema}"."{name}"',
        }
        return (
            {"name": name, "package_name": "rentals", "config": {"materialized": kind}}
            | place
            | fields
        )

    checksum = {
        "name": "sha256",
        "checksum": hashlib.sha256(project.seed.strip().encode()).hexdigest(),
    }
    nodes = {
        "seed.rentals.cities": node(
            "seed", "cities", checksum=checksum, original_file_path="seeds/cities.csv"
        )
    }
    bodies, inlined = {}, {}
    for name in TopologicalSorter(
        {n: _REF.findall(sql) for n, sql in project.models.items()}
    ).static_order():
        if name not in project.models:
            continue
        raw, config = project.template(name), project.config(name)
        ephemeral = [
            p for p in _REF.findall(raw) if project.config(p)["materialized"] == "ephemeral"
        ]
        inlined[name] = list(dict.fromkeys(each for p in ephemeral for each in (*inlined[p], p)))
        bodies[name] = sql = _JINJA.from_string(project.macro_file + raw).render(
            ref=lambda p, e=ephemeral: (
                f"__dbt__cte__{p}" if p in e else node("", p)["relation_name"]
            ),
            source=lambda schema, table: node("", table, schema)["relation_name"],
            var=project.variables.get,
            this=node("", name)["relation_name"],
            is_incremental=lambda: tables_exist,
        )
        if ctes := ", ".join(
            f"__dbt__cte__{each} as (\n{bodies[each]}\n)" for each in inlined[name]
        ):
            sql, found = re.subn(
                r"(?is)^((?:\s|/\*.*?\*/)*with(?:\s+recursive)?)\b",
                lambda m, c=ctes: f"{m[1]} {c},",
                sql,
            )
            sql = sql if found else f"with {ctes} {sql}"
        parents = [f"{'seed' if p == 'cities' else 'model'}.rentals.{p}" for p in _REF.findall(raw)]
        parents += [f"source.rentals.raw.{p}" for p in _SOURCE.findall(raw)]
        contract = project.contracts.get(name, {})
        nodes[f"model.rentals.{name}"] = node(
            "",
            name,
            config=config | {"contract": {"enforced": bool(contract)}},
            columns={n: {"name": n, "data_type": kind} for n, kind in contract.items()},
            description=project.descriptions.get(name),
            raw_code=raw,
            compiled_code=sql,
            depends_on={"nodes": parents, "macros": ["macro.rentals.euros"] * ("euros" in raw)},
        )
    manifest = {
        "metadata": {"adapter_type": "duckdb", "project_name": "rentals"},
        "nodes": nodes,
        "sources": {f"source.rentals.raw.{n}": node(None, n, "raw") for n in SOURCES},
        "macros": {"macro.rentals.euros": {"macro_sql": project.macro_file}},
    }
    (folder / "target").mkdir(exist_ok=True)
    (folder / "target/manifest.json").write_text(json.dumps(manifest))
    return manifest


def write_catalog(tables, folder):
    def entry(table):
        return {
            "columns": {
                n: {"name": n, "type": t, "index": i}
                for i, (n, t) in enumerate(table.types.items())
            }
        }

    with duckdb.connect() as db:
        load_sources(db)
        sources = {f"source.rentals.raw.{name}": entry(read(db, f"raw.{name}")) for name in SOURCES}
    nodes = {
        f"{'seed' if n == 'cities' else 'model'}.rentals.{n}": entry(t) for n, t in tables.items()
    }
    catalog = {"metadata": {}, "nodes": nodes, "sources": sources}
    (folder / "target/catalog.json").write_text(json.dumps(catalog))


@dataclass
class Built:
    types: dict
    rows: list

    def content(self, names):
        places = [list(self.types).index(name) for name in names]
        return Counter(repr([row[place] for place in places]) for row in self.rows)


def read(db, relation):
    types = {name: kind for name, kind, *_ in db.execute(f"describe {relation}").fetchall()}
    try:
        return Built(types, db.execute(f"select * from {relation}").fetchall())
    except duckdb.Error:  # A view is built although its values cannot be computed.
        return Built(types, [])


def build(manifest, folder):
    """Each model's table, or `breaks` or `blocked`, as a `dbt build` from nothing leaves them."""
    nodes, outcome = manifest["nodes"], {}
    graph = {name: node.get("depends_on", {}).get("nodes", ()) for name, node in nodes.items()}
    with duckdb.connect() as db:
        db.execute("attach ':memory:' as rentals; use rentals")
        load_sources(db)
        for node in filter(None, map(nodes.get, TopologicalSorter(graph).static_order())):
            parents = [
                nodes[p]["name"] for p in node.get("depends_on", {}).get("nodes", ()) if p in nodes
            ]
            if any(isinstance(outcome.get(parent), str) for parent in parents):
                outcome[node["name"]] = "blocked"
            elif node["config"]["materialized"] != "ephemeral":
                try:
                    outcome[node["name"]] = _build_one(db, node, folder)
                except duckdb.Error:
                    outcome[node["name"]] = "breaks"
    return outcome


def _build_one(db, node, folder):
    relation, config = node["relation_name"], node["config"]
    sql = node.get("compiled_code") or f"from read_csv('{folder / 'seeds/cities.csv'}')"
    kind = "view" if config["materialized"] == "view" else "table"
    db.execute(f"create {kind} {relation} as (\n{sql}\n)")
    for hook in config.get("post_hook") or [each["sql"] for each in config.get("post-hook", ())]:
        db.execute(hook.replace("{{ this }}", relation))
    table = read(db, relation)
    promised = {n: str(db.sqltype(c["data_type"])) for n, c in node.get("columns", {}).items()}
    return table if not promised or promised == table.types else "breaks"


def true_effects(before, after):
    effects = {}
    for name, new in after.items():
        old = before.get(name)
        if isinstance(new, str):
            effects[name] = new
        elif old is None:
            effects[name] = "grows"
        elif old.types.items() - new.types.items() or old.content(old.types) != new.content(
            old.types
        ):
            effects[name] = "changes"
        elif new.types != old.types:
            effects[name] = "grows"
    return effects


@dataclass
class Score:
    """Each list has the change's number and the model. Ephemeral models have no table to judge."""

    affected: int = 0
    named: int = 0
    breaks: int = 0
    missed: list = field(default_factory=list)
    needless: list = field(default_factory=list)
    false_breaks: list = field(default_factory=list)
    unforeseen_breaks: list = field(default_factory=list)
    false_alarms: list = field(default_factory=list)

    def add(self, number, change, before, after, predicted):
        truth = true_effects(before, after)
        truth |= {
            name: "changes" for name in change.reconfigured if truth.get(name) in (None, "grows")
        }
        self.false_alarms += [(number, name) for name in predicted if change.harmless]
        visible = {
            n
            for n in (*after, *truth)
            if n in change.reconfigured or change.project.config(n)["materialized"] != "ephemeral"
        }
        truth = {name: effect for name, effect in truth.items() if name in visible}
        predicted = {name: effect for name, effect in predicted.items() if name in visible}
        fails = ("breaks", "blocked")
        self.affected += len(truth)
        self.named += len(predicted)
        self.breaks += sum(effect in fails for effect in predicted.values())
        for name in sorted(visible):
            real, said = truth.get(name), predicted.get(name)
            faults = (
                (self.missed, real and (not said or (said == "grows" and real != "grows"))),
                (self.needless, said and not real),
                (self.false_breaks, said in fails and real not in fails and name in after),
                (self.unforeseen_breaks, real == "breaks" and said not in fails),
            )
            for found, applies in faults:
                found += [(number, name)] if applies else []
