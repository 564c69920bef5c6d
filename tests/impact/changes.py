"""Seeded changes to the project. Edits to SQL pick any place in any model's syntax tree."""

import random
import re
from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp

from tests.impact.rentals import Rentals

JINJA = re.compile(r"{{.*?}}")
COMMON_NAMES = ("kind", "minutes", "city", "km", "method", "plan", "region", "paid", "trips")


@dataclass
class Change:
    kind: str
    project: Rentals
    harmless: bool = False
    reconfigured: set = field(default_factory=set)
    """The nodes that count as changed although their data may be the same."""


def edit_sql(project, name, edit):
    """Return whether `edit` found something to change in the model's tree."""
    header, _, sql = (
        project.models[name].rpartition("\n")
        if "depends_on" in project.models[name]
        else ("", "", project.models[name])
    )
    tags = list(dict.fromkeys(JINJA.findall(sql)))
    tree = sqlglot.parse_one(JINJA.sub(lambda tag: f"jinja_{tags.index(tag[0])}_", sql), "duckdb")
    before = tree.sql("duckdb")
    edit(tree)
    if (after := tree.sql("duckdb")) != before:
        sql = re.sub(r"jinja_(\d+)_", lambda mark: tags[int(mark[1])], after)
        project.models[name] = f"{header}\n{sql}"
    return after != before


def some(rng, tree, *kinds, that=lambda node: True):
    """A list of one such node, or of none."""
    nodes = [node for node in tree.find_all(*kinds) if that(node)]
    return rng.sample(nodes, min(1, len(nodes)))


def items(rng, tree):
    kinds = (exp.Alias, exp.Column)
    return some(
        rng, tree, *kinds, that=lambda n: isinstance(n.parent, exp.Select) and not n.is_star
    )


def plain_columns(rng, tree):
    return [each.unalias() for each in items(rng, tree) if isinstance(each.unalias(), exp.Column)]


def expression(template, node):
    return sqlglot.parse_one(template.format(node.unalias().sql("duckdb")), "duckdb")


def drop_column(rng, tree):
    for item in items(rng, tree):
        if len(item.parent.expressions) > 1:
            item.pop()


def rename_column(rng, tree):
    for item in items(rng, tree):
        item.replace(exp.alias_(item.unalias().copy(), f"{item.alias_or_name}_new"))


def add_column(rng, tree, name="extra"):
    for item in items(rng, tree):
        select, new = item.parent, exp.alias_(expression("hash({}) % 5", item), name)
        place = rng.choice([len(select.expressions), rng.randrange(len(select.expressions))])
        select.set("expressions", [*select.expressions[:place], new, *select.expressions[place:]])


def add_common_name(rng, tree):
    add_column(rng, tree, rng.choice(COMMON_NAMES))


def change_values(rng, tree, template="case when hash({0}) % 3 > 0 then {0} end"):
    for item in items(rng, tree):
        item.replace(exp.alias_(expression(template, item), item.alias_or_name))


def change_type(rng, tree):
    change_values(rng, tree, "cast({} as varchar)")


def swap_columns(rng, tree):
    for select in some(rng, tree, exp.Select):
        select.set("expressions", rng.sample(select.expressions, len(select.expressions)))


def add_filter(rng, tree):
    for column in plain_columns(rng, tree):
        column.parent_select.where(expression("hash({}) % 4 > 0", column), copy=False)


def drop_clause(rng, tree):
    for clause in some(
        rng,
        tree,
        exp.Where,
        exp.Having,
        exp.Qualify,
        exp.Limit,
        that=lambda n: "depth" not in n.sql(),
    ):
        clause.pop()


def change_number(rng, tree):
    for number in some(rng, tree, exp.Literal, that=lambda node: node.is_int):
        number.replace(exp.Literal.number(int(number.name) * 2 + 1))


def change_join(rng, tree):
    for join in some(
        rng, tree, exp.Join, that=lambda node: node.kind != "CROSS" and "line" not in node.sql()
    ):
        join.set("side", rng.choice([side for side in ("", "LEFT", "FULL") if side != join.side]))
        join.set("kind", None)


def toggle_distinct(rng, tree):
    for node in some(rng, tree, exp.Select, exp.Union):
        on = True if isinstance(node, exp.Union) else exp.Distinct()
        node.set("distinct", None if node.args.get("distinct") else on)


def change_aggregate(rng, tree):
    for call in some(rng, tree, exp.Sum, exp.Max):
        call.replace(exp.Min(this=call.this))


def reverse_order(rng, tree):
    for key in some(rng, tree, exp.Ordered):
        key.set("desc", not key.args.get("desc"))


def rename_aliases(rng, tree):
    names = {alias.name for alias in tree.find_all(exp.TableAlias)}
    for name in tree.find_all(exp.Identifier):
        is_table = isinstance(name.parent, exp.Table | exp.TableAlias) or name.arg_key == "table"
        if is_table and name.name in names:
            name.set("this", f"{name.name}_renamed")


def reorder_conditions(rng, tree):
    for node in list(tree.find_all(exp.And, exp.EQ)):
        left, right = node.this, node.expression
        node.set("this", right)
        node.set("expression", left)


def extract_cte(rng, tree):
    for table in some(rng, tree, exp.Table, that=lambda node: node.name.startswith("jinja")):
        if isinstance(tree, exp.Select):
            imported = exp.CTE(
                this=exp.select("*").from_(table.name),
                alias=exp.TableAlias(this=exp.to_identifier("imported")),
            )
            clause = tree.args.get("with_") or exp.With()
            table.set("this", exp.to_identifier("imported"))
            clause.set("expressions", [imported, *clause.expressions])
            tree.set("with_", clause)


SQL_EDITS = (
    *(
        drop_column,
        drop_column,
        rename_column,
        add_column,
        add_common_name,
        change_values,
        change_values,
    ),
    *(change_type, swap_columns, add_filter, drop_clause, change_number, change_join),
    *(toggle_distinct, change_aggregate, reverse_order),
)
REFACTORINGS = (rename_aliases, reorder_conditions, extract_cte)


def somewhere(rng, project, edit):
    """Models near the sources are picked more often, as more lies behind them."""
    names = list(project.models)
    while not edit_sql(project, rng.choice(names + names[:9] * 2), lambda tree: edit(rng, tree)):
        pass


def comments_and_layout(rng, project):
    name = rng.choice(list(project.models))
    recased = re.sub(
        r"\b(select|from|where|as|sum|count)\b",
        lambda word: f"\n  {word[0].upper()}",
        project.models[name],
    )
    project.models[name] = f"/* From main.trips; see the wiki. */\n{recased}\n-- the end\n"


def description(rng, project):
    project.descriptions[rng.choice(list(project.models))] = "One row for each thing."


def macro_layout(rng, project):
    project.macro = f"{{# In euros. #}} {project.macro.replace('round', 'ROUND')}"


def mended_rename(rng, project):
    old = rng.choice(["trip_date", "rider_name", "amount", "paid", "label", "city_id"])
    for name, sql in project.models.items():
        if rng.random() < 0.95:
            project.models[name] = re.sub(rf"\b{old}\b", f"{old}_v2", sql)


def macro(rng, project):
    project.macro = rng.choice(["round({{ column }} / 100, 1)", "round({{ column }} / 90, 2)"])


def variable(rng, project):
    project.variables["long_trip"] = rng.choice([10, 30, 65])


def materialization(rng, project):
    name = rng.choice(
        [
            n
            for n in project.models
            if n not in (*project.contracts, *project.later_runs, "states_by_bike", "bike_lines")
        ]
    )
    others = {"table", "view", "ephemeral"} - {project.config(name)["materialized"]}
    project.configs[name] = {"materialized": rng.choice(sorted(others))}
    return {name}


def unique_key(rng, project):
    project.configs["trip_log"]["unique_key"] = "rider_id"
    return {"trip_log"}


def hook(rng, project):
    name = rng.choice(["trips", "riders", "last_trips"])
    sql = rng.choice(["delete from {{ this }} where rider_id % 2 = 0", "analyze {{ this }}"])
    project.configs[name] = {"post_hook": [sql]}
    return {name}


def seed(rng, project):
    old, new = rng.choice(
        [
            ("Lyon", "Nice"),
            ("23\n", "25\n"),
            ("north,21", "west,21"),
            ("region", "area"),
            ("23\n", "23\n5,Graz,east,20\n"),
        ]
    )
    project.seed = project.seed.replace(old, new)


def contract(rng, project):
    columns = project.contracts["rider_export"]
    columns |= rng.choice([{"plan": "integer"}, {"trips": "integer"}, {"spent": "double"}])


def new_model(rng, project):
    column = rng.choice(["rider_id", "no_such_column"])
    project.models["newcomer"] = f"select {column} from {{{{ ref('riders') }}}}"


HARMLESS = (comments_and_layout, description, macro_layout)
PROJECT_EDITS = (
    mended_rename,
    mended_rename,
    macro,
    variable,
    materialization,
    unique_key,
    hook,
    seed,
    contract,
    new_model,
)


def make_change(number):
    rng, project = random.Random(number), Rentals()
    group = rng.choices([SQL_EDITS, PROJECT_EDITS, REFACTORINGS, HARMLESS], [11, 5, 2, 2])[0]
    edit = rng.choice(group)
    change = Change(edit.__name__, project, harmless=group in (REFACTORINGS, HARMLESS))
    if group in (PROJECT_EDITS, HARMLESS):
        change.reconfigured = edit(rng, project) or set()
    else:
        somewhere(rng, project, edit)
    if group is SQL_EDITS and rng.random() < 0.25:
        somewhere(rng, project, rng.choice(SQL_EDITS + REFACTORINGS))
    project.schema = rng.choice(["main", "ci_123"])
    return change
