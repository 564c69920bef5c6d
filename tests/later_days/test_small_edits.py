"""A dbt run that passes over unchanged nodes ends just as one that describes them all."""

import copy
import random

import msgspec
import pytest

import lineferry
from lineferry.sources.dbt.unchanged import UnchangedNodes
from lineferry.store.statements import Statements
from tests.support.datahub import FakeDataHub
from tests.support.dbt import DbtProject, assertion, on_dbt
from tests.support.end_states import answers, differences, shown_in
from tests.support.recipes import ingest, status, write_settings

DAYS = 12
OUTCOMES = {"model": ["success"] * 4 + ["error", "skipped"], "test": ["pass", "fail", "warn"]}


class EditedProject(DbtProject):
    """Each `edit_` method is one thing that can happen between two runs."""

    def __init__(self, rng):
        super().__init__()
        self.rng, self.count, self.options = rng, 0, {}
        for name in "xy":
            self.source(name, columns=["id", name])
        for _ in range(6):
            self.edit_add_model()
            self.edit_add_test()

    def any(self, *kinds):
        known = [*self.sections["sources"], *self.sections["nodes"]]
        return self.rng.choice([each for each in known if each.partition(".")[0] in kinds])

    def new_name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def select_from(self, parent):
        node = self.node(parent)
        is_inlined = node.get("config", {}).get("materialized") == "ephemeral"
        table = f"__dbt__cte__{node['name']}" if is_inlined else f"shop.public.{node['name']}"
        columns = self.rng.choice(["*", "id", f"*, id as {self.new_name('c')}"])
        opening = f"with {table} as ({node['raw_code']}) " if is_inlined else ""
        return f"{opening}select {columns} from {table}"

    def edit_add_model(self):
        parent = self.any("source", "model")
        columns = self.rng.choice([["id"], ["id", "x"], None])
        config = {"materialized": self.rng.choice(["table", "table", "view", "ephemeral"])}
        sql = self.select_from(parent)
        self.model(self.new_name("m"), sql, parent, columns=columns, config=config)

    def edit_add_test(self):
        parents = {self.any("source", "model") for _ in range(self.rng.choice([1, 1, 2]))}
        sql = self.rng.choice([None, None, "select * from shop.public.x"])
        self.test(
            self.new_name("t"), *sorted(parents), column=self.rng.choice(["ID", "x"]), sql=sql
        )

    def edit_remove_model(self):
        if sum(each.startswith("model") for each in self.sections["nodes"]) > 3:
            self.remove(self.any("model"))

    def edit_replace_test(self):
        self.remove(self.any("test"))
        self.edit_add_test()

    def edit_sql(self):
        node = self.node(self.any("model"))
        node["raw_code"] = node["compiled_code"] = (
            f"select *, id as {self.new_name('c')} from ({node['raw_code']}) t"
        )

    def edit_read_undeclared(self):
        node, other = self.node(self.any("model")), f"m{self.count + 1}"
        node["raw_code"] = node["compiled_code"] = f"select * from shop.public.{other}"
        self.edit_add_model()

    def edit_leave_uncompiled(self):
        self.node(self.any("model"))["compiled_code"] = None

    def edit_description(self):
        self.node(self.any("source", "model", "test"))["description"] = self.new_name("text ")

    def edit_documented_column(self):
        name = self.rng.choice(["ID", "X", self.new_name("c")])
        self.node(self.any("source", "model"))["columns"][name] = {"name": name}

    def edit_alias(self):
        self.node(self.any("model"))["alias"] = self.new_name("alias")

    def edit_severity(self):
        self.node(self.any("test"))["config"] = self.rng.choice(
            [{"severity": "warn"}, {"enabled": False}, {"store_failures": True}]
        )

    def edit_catalog_column(self):
        name = self.rng.choice(["ID", "X", self.new_name("c")])
        table = self.catalog.setdefault(self.any("source", "model"), {"columns": {}})
        table["columns"][name] = {"name": name, "type": "text", "index": 9}

    def edit_leave_out_of_catalog(self):
        self.catalog.pop(self.any("source", "model"), None)

    def edit_hook(self):
        hook = "insert into shop.public.audit select id from {{ this }}"
        self.node(self.any("model"))["config"]["post-hook"] = [{"sql": hook}]

    def edit_recipe(self):
        self.options = self.rng.choice(
            [{}, {"include_compiled_code": False}, {"node_name_pattern": {"deny": [".*m1$"]}}]
        )


def days_of_a_project(rng):
    """Yields the source's options. Results are often those of the day before."""
    project = EditedProject(rng)
    edits = [getattr(project, name) for name in dir(project) if name.startswith("edit_")]
    results = None
    for day in range(DAYS):
        for edit in rng.sample(edits, rng.randint(0, 3)):
            edit()
        written = copy.copy(project)
        written.folder /= f"day{day}"
        written.minute = 100 * day - (150 if rng.random() < 0.1 else 0)
        if results is None or rng.random() < 0.4:
            nodes = project.sections["nodes"]
            statuses = {each: rng.choice(OUTCOMES[each.partition(".")[0]]) for each in nodes}
            results = written.results(statuses, minute=written.minute)
        paths = written.write()
        if rng.random() < 0.15:
            del paths["catalog_path"]
        yield paths | project.options | {"run_results_paths": [results], "stateful_ingestion": {}}


def states(days, retired_on, home, monkeypatch):
    monkeypatch.setenv("LINEFERRY_HOME", home)
    with FakeDataHub() as hub:
        write_settings(incidents=True, datahub={"server": hub.url})
        for day, options in enumerate(days):
            summary = msgspec.to_builtins(ingest("dbt", **options))
            del summary["delivery"]["destination"]
            summary["notices"].sort(key=repr)
            yield {"summary": summary, "answers": answers(), "shown": shown_in(hub)}
            if day == retired_on:
                assert lineferry.retire(on_dbt("x"), yes=True).tables


@pytest.fixture
def passed_over(monkeypatch):
    """The subjects that runs have restated, and not described."""
    subjects, restate = [], Statements.restate

    def noting(self, scope, restated, at):
        subjects.extend(restated)
        return restate(self, scope, restated, at)

    monkeypatch.setattr(Statements, "restate", noting)
    return subjects


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 8))]
)
def test_passing_over_unchanged_nodes_changes_nothing(seed, passed_over, monkeypatch):
    rng = random.Random(seed)
    days, retired_on = list(days_of_a_project(rng)), rng.randrange(DAYS)
    found = list(states(days, retired_on, "quick", monkeypatch))
    assert len(passed_over) > DAYS
    passed_over.clear()
    for method in ("note_dataset", "note_test", "earlier_results"):
        monkeypatch.setattr(UnchangedNodes, method, lambda *_: None)
    expected = list(states(days, retired_on, "thorough", monkeypatch))
    assert passed_over == []
    assert list(differences(found, expected)) == []


def test_a_run_that_another_overtakes_describes_all_again(hub, passed_over, monkeypatch):
    project = DbtProject()
    orders = project.model("orders", description="as it was")
    test = project.test("has_id", orders)
    project.ingest(hub)
    other = copy.deepcopy(project)
    other.minute, other.folder = 1, other.folder / "other"
    other.node(orders)["description"] = "for a moment"
    other.remove(test)
    compare = UnchangedNodes.__init__

    def overtaken(*arguments):
        compare(*arguments)
        monkeypatch.setattr(UnchangedNodes, "__init__", compare)
        other.ingest(hub, stateful_ingestion={})

    monkeypatch.setattr(UnchangedNodes, "__init__", overtaken)
    project.minute = 2
    project.ingest(hub)
    assert passed_over == []
    assert hub.aspect(on_dbt("orders"), "datasetProperties")["description"] == "as it was"
    assert [each.urn for each in status("orders").checks] == [assertion(test)]
