import copy

import pytest

import lineferry
from tests.support.dbt import DbtProject


class Shop:
    """A small project in two versions. A test edits `head`, and `base` before that if need be."""

    def __init__(self):
        self.base = DbtProject(folder="base")
        self._head = None
        self.base.source("orders", columns=("id", "status", "amount"))
        add = self.add
        add("stg_orders", "select id, status, amount from shop.public.orders", "id status amount")
        self.base.node("model.shop.stg_orders")["depends_on"]["nodes"] = ["source.shop.raw.orders"]
        add("int_orders", "select id, amount from {stg_orders} where status = 'paid'", "id amount")
        add("revenue", "select sum(amount) as total from {int_orders}", "total")
        add("order_ids", "select id from {stg_orders}", "id")

    @property
    def head(self):
        if self._head is None:
            self._head = copy.deepcopy(self.base)
            self._head.folder, self._head.catalog = self.base.folder.with_name("head"), {}
        return self._head

    def add(self, name, sql, columns="", *, to=None, **fields):
        """`{name}` in the SQL is a `ref()`."""
        project = to or self.base
        names = {each["name"]: key for key, each in project.sections["nodes"].items()}
        parents = [key for each, key in names.items() if f"{{{each}}}" in sql]
        for each in names:
            sql = sql.replace(f"{{{each}}}", f'"shop"."public"."{each}"')
        fields = {"relation_name": f'"shop"."public"."{name}"'} | fields
        return project.model(name, sql, *parents, columns=columns.split(), **fields)

    def edit(self, name, old, new, *, raw=True):
        node = self.head.node(f"model.shop.{name}")
        assert old in node["compiled_code"]
        for key in ("compiled_code", "raw_code")[: 1 + raw]:
            node[key] = node[key].replace(old, new)

    def configure(self, name, **settings):
        node = self.head.node(f"model.shop.{name}")
        node["config"] |= settings
        node["unrendered_config"] = settings

    def write(self):
        self.base.write()
        self.head.write()
        return ("impact", "--base", "base", "--head", "head")

    def impact(self):
        self.write()
        return lineferry.assess_impact("head", base="base")

    def effects(self):
        return {model.name: model.effect.value for model in self.impact().models}


@pytest.fixture
def shop():
    return Shop()
