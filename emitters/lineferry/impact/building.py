"""What dbt makes of a query's result: contracts, snapshots, incremental runs and hooks."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from lineferry.impact.incremental import later_runs
from lineferry.model import NodeDefinition
from lineferry.sources.dbt.artifacts import Config
from lineferry.sql.platforms import DialectRules
from lineferry.sql.symbolic.terms import Flaw, NamedValue, SymbolicTable, TermPool, Value, used
from lineferry.sql.symbolic.types import surely_differ, type_named

_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")
_NAME = re.compile(r"""["`]?(\w+)["`]?""")


def words_in(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def contract_flaws(
    node: NodeDefinition, table: SymbolicTable, platform: DialectRules
) -> Iterator[Flaw]:
    promised = {name.lower(): data_type for name, data_type in node.contract}
    is_sure = all(column.is_named for column in table.columns)
    for name, data_type in promised.items():
        value = table.get(name)
        if value is None and is_sure:
            yield Flaw("other", f"breaks its contract, which promises the column {name}")
        elif value and surely_differ(value.type, type_named(data_type, platform), platform):
            yield Flaw("other", f"breaks its contract, which promises {name} as {data_type}")
    for column in table.columns if promised else ():
        if column.is_named and column.name.lower() not in promised:
            yield Flaw("other", f"breaks its contract, which has no column {column.name.lower()}")


def under_contract(node: NodeDefinition, table: SymbolicTable) -> SymbolicTable:
    """The table with its columns in the order of its contract, as dbt builds it."""
    if not node.contract or node.materialized == "view":
        return table
    places = {name.lower(): place for place, (name, _) in enumerate(node.contract)}
    columns = sorted(table.columns, key=lambda column: places.get(column.name.lower(), 0))
    return replace(table, columns=columns)


def key_flaws(node: NodeDefinition, config: Config, table: SymbolicTable) -> Iterator[Flaw]:
    is_sure = all(column.is_named for column in table.columns)
    if node.materialized not in ("incremental", "snapshot") or not is_sure:
        return
    for setting, text in _keys(node, config):
        if (name := _NAME.fullmatch(text.strip())) and not table.get(name[1]):
            yield Flaw("other", f"has no column {name[1]}, which is its {setting}")


def with_history(
    node: NodeDefinition, config: Config, table: SymbolicTable, terms: TermPool
) -> SymbolicTable:
    """The table of an incremental model or a snapshot, whose keys decide which rows stay."""
    if node.materialized not in ("incremental", "snapshot"):
        return table
    deciding = _named_in(" ".join(text for _, text in _keys(node, config)), table)
    if node.materialized == "incremental":
        branch = " ".join(later_runs(node))
        deciding += [
            c.value for c in table.columns if re.search(rf"\({re.escape(c.name.lower())}\)", branch)
        ]
    elif config.strategy == "check" and config.check_cols == "all":
        deciding = table.values()
    rows = terms.derived(
        "history", table.rows, [terms.unordered("keys", [used(v, "join") for v in deciding])]
    )
    if node.materialized == "incremental":
        return table.with_rows(rows)
    names = [
        *_SNAPSHOT_COLUMNS,
        *(["dbt_is_deleted"] if config.hard_deletes == "new_record" else []),
    ]
    renamed = config.snapshot_meta_column_names or {}
    added = [NamedValue(renamed.get(n) or n, terms.combine(n, [terms.rows(rows)])) for n in names]
    return SymbolicTable([*table.columns, *added], rows, table.unlisted)


def after_hooks(
    hooks: str, table: SymbolicTable, read: Sequence[Value], terms: TermPool
) -> SymbolicTable:
    """The table after hooks that write to it. Its rows then depend on the columns they name."""
    named = terms.unordered("named", [*_named_in(hooks, table), *read])
    return table.with_rows(terms.derived("hooks", table.rows, [named]))


def _keys(node: NodeDefinition, config: Config) -> Iterator[tuple[str, str]]:
    settings = {"unique_key": config.unique_key}
    if node.materialized == "snapshot":
        settings["updated_at"] = config.updated_at
        settings["check_cols"] = None if config.check_cols == "all" else config.check_cols
    elif config.incremental_strategy in ("append", "insert_overwrite"):
        return
    for setting, value in settings.items():
        for text in value if isinstance(value, list) else filter(None, [value]):
            yield setting, str(text)


def _named_in(text: str, table: SymbolicTable) -> list[Value]:
    return [value for word in sorted(words_in(text)) if (value := table.get(word))]
