"""What was edited in a node itself, before any SQL is parsed."""

from dataclasses import dataclass

from lineferry.impact import incremental
from lineferry.impact.pairing import Pairing, has_moved
from lineferry.impact.versions import is_source
from lineferry.model import NodeDefinition
from lineferry.sources.dbt.definitions import PLACES

_REBUILT = frozenset({"table", "view", "ephemeral"})
"""Materializations that hold just what their query gives."""
_KEEP_THE_DATA = frozenset(
    {"contract", "indexes", "cluster_by", "sort", "dist", "sort_type", "transient", "secure"}
    | {"copy_grants", "bind", "backup", "tblproperties", "on_configuration_change"}
)
_QUERIES_THE_WAREHOUSE = frozenset({"reads columns", "reads data"})
_OF_SEEDS = frozenset({"column_types", "delimiter"})


@dataclass
class Edit:
    base_sql: str | None = None
    head_sql: str | None = None
    """The same object as `base_sql` where one text stands for both."""
    sql: str | None = None
    """If the SQL or a seed's file differs, a clause that says why."""
    setting: str | None = None
    """A clause about a changed setting."""
    alters_data: bool = False
    """That setting may change any of its data."""
    doubt: str | None = None
    """Why it cannot be told whether it changed."""

    def __bool__(self) -> bool:
        return bool(self.sql or self.setting or self.doubt)


def find_edit(old: NodeDefinition, new: NodeDefinition, pairing: Pairing) -> Edit:
    edit = Edit()
    if is_source(new):
        if not pairing.is_same_source(old, new):
            edit.setting, edit.alters_data = "points to another table", True
        return edit
    if (old.settings, old.materialized) != (new.settings, new.materialized):
        _compare_settings(old, new, edit)
    if new.materialized == "seed":
        _compare_seeds(old, new, edit)
    elif "sql" not in (old.language, new.language):
        edit.doubt = "is a Python model, and is edited" if old.code != new.code else None
    elif old.sql is None or new.sql is None:
        _compare_templates(old, new, edit)
    elif pairing.has_same_text(old, new):
        edit.base_sql = edit.head_sql = old.sql
        _compare_later_runs(old, new, edit)
    else:
        _compare_sql(old, new, pairing, edit)
    return edit


def _compare_settings(old: NodeDefinition, new: NodeDefinition, edit: Edit) -> None:
    keys = {
        key for key in old.settings | new.settings if old.settings.get(key) != new.settings.get(key)
    }
    keys -= set(PLACES)
    harmless = _KEEP_THE_DATA | _OF_SEEDS
    if "rewrites" not in (*old.traits, *new.traits):
        harmless |= {"hooks"}
    if {old.materialized, new.materialized} <= _REBUILT:
        harmless |= {"unique_key", "incremental_strategy", "on_schema_change", "partition_by"}
    edit.alters_data = bool(keys - harmless)
    if old.materialized != new.materialized:
        edit.setting = f"is materialized as {new.materialized} in place of {old.materialized}"
        edit.alters_data |= not {old.materialized, new.materialized} <= _REBUILT
    elif keys:
        named = ", ".join(sorted(keys))
        edit.setting = "has other hooks" if named == "hooks" else f"has another {named}"
    elif has_moved(old, new):
        edit.setting = f"moves to {'.'.join(new.relation[1:])}"


def _compare_seeds(old: NodeDefinition, new: NodeDefinition, edit: Edit) -> None:
    if old.content != new.content:
        edit.sql = "has an edited file"
    elif any(old.settings.get(key) != new.settings.get(key) for key in _OF_SEEDS):
        edit.sql = edit.setting


def _compare_templates(old: NodeDefinition, new: NodeDefinition, edit: Edit) -> None:
    """Judge a model that lacks compiled SQL on one side. Unedited, either stands for both."""
    is_same = (old.code, old.macros, old.parents) == (new.code, new.macros, new.parents)
    if is_same and "variables" not in new.traits:
        edit.base_sql = edit.head_sql = old.sql or new.sql
        return
    edit.base_sql, edit.head_sql = old.sql, new.sql
    if old.language != new.language:
        edit.doubt = f"is now written in {new.language}"
    else:
        cause = "uses variables" if is_same else "is edited"
        edit.doubt = f"{cause}, and the {'base' if new.sql else 'head'} has no compiled SQL for it"


def _compare_sql(old: NodeDefinition, new: NodeDefinition, pairing: Pairing, edit: Edit) -> None:
    edit.base_sql, edit.head_sql = old.sql, new.sql
    is_same_template = (old.code, old.macros) == (new.code, new.macros)
    if old.code != new.code:
        edit.sql = "is edited"
    else:
        edit.sql = "compiles to other SQL" if is_same_template else "calls an edited macro"
    is_incremental = old.materialized == new.materialized == "incremental"
    before, after = (incremental.first_run_sql(n) if is_incremental else None for n in (old, new))
    is_later = [
        bool(sql) or incremental.reads_itself(n) for sql, n in ((before, old), (after, new))
    ]
    # What the warehouse held while it was compiled is no part of the change.
    has_queried = not _QUERIES_THE_WAREHOUSE.isdisjoint(new.traits)
    saw_other_tables = is_later[0] != is_later[1] or has_queried
    inlines = any(not each.relation for each in pairing.head.inlined_parents(new))
    is_fixed = is_same_template and old.parents == new.parents and "variables" not in new.traits
    if is_fixed and saw_other_tables and not inlines:
        edit.sql = None
        edit.base_sql = edit.head_sql = new.sql if is_later == [False, True] else old.sql
        return
    if bool(before) != bool(after):
        edit.base_sql, edit.head_sql = before or old.sql, after or new.sql
    _compare_later_runs(old, new, edit)


def _compare_later_runs(old: NodeDefinition, new: NodeDefinition, edit: Edit) -> None:
    """Note an edit to the `is_incremental()` branch, which the compiled SQL may not show."""
    if old.code == new.code or new.materialized != "incremental":
        return
    both_show_it = incremental.first_run_sql(old) and incremental.first_run_sql(new)
    if not both_show_it and incremental.later_runs(old) != incremental.later_runs(new):
        edit.setting, edit.alters_data = "has an edited is_incremental() branch", True
