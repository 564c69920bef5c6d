"""Finds the columns of a model whose lineage is incomplete although its SQL was parsed."""

from collections.abc import Collection, Mapping

from lineferry.model import ALL_COLUMNS
from lineferry.sql import Name, QueryLineage

REASON = (
    "these columns could not be traced in full, so its column lineage is incomplete; "
    "`upstream` and `downstream` say so where it matters"
)
_SHOWN = 3


def untraced_columns(
    query: QueryLineage, unnamed: Collection[Name | str], *, reads_a_parent: bool
) -> dict[str, str]:
    """Each such column with the cause. `unnamed` holds the tables in the SQL that got no URN."""
    found = {each.name: next(iter(each.reasons), "") for each in query.untraced}
    for column in query.columns if unnamed else ():
        if any(origin.table in unnamed for origin in column.origins):
            found.setdefault(column.name, "it comes from a table whose name is incomplete")
    if not (found or reads_a_parent or any(column.origins for column in query.columns)):
        found[ALL_COLUMNS] = "the SQL reads none of the model's parents"
    return found


def subject(model: str, untraced: Mapping[str, str]) -> str:
    """`model.shop.orders (a, b and 2 more: it comes from a file)`."""
    names = list(untraced)
    more = f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return f"{model} ({', '.join(names[:_SHOWN])}{more}: {untraced[names[0]]})"
