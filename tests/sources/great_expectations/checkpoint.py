"""Runs a real checkpoint over the shop's tables, and so leaves its saved results in gx/.

Usage: python checkpoint.py POSTGRES_URL SERVER_URL. It prints the outcome of each run.
"""

import os
import sys
from pathlib import Path

import great_expectations as gx
import great_expectations.expectations as gxe

from lineferry.great_expectations import LineferryAction

context = gx.get_context(mode="file", project_root_dir=".")
warehouse = context.data_sources.add_postgres("warehouse", connection_string=sys.argv[1])
Path("exports").mkdir()
Path("exports/orders.csv").write_text("id\n1\n")
exports = context.data_sources.add_pandas("exports")
orders = [
    gxe.ExpectColumnValuesToNotBeNull(column="email"),
    gxe.ExpectColumnValuesToBeUnique(column="id"),
    gxe.ExpectColumnValuesToBeBetween(
        column="amount", min_value=0, max_value=100, mostly=0.9, severity="warning"
    ),
    gxe.ExpectColumnMeanToBeBetween(column="amount", min_value=1, severity="info"),
    gxe.ExpectColumnMaxToBeBetween(column="amount", max_value=100, severity="info"),
    gxe.ExpectColumnValuesToMatchRegex(column="email", regex="@example[.]com$"),
    gxe.ExpectColumnDistinctValuesToBeInSet(column="status", value_set=["paid", "open"]),
    gxe.ExpectColumnValuesToNotBeNull(column="missing"),
    gxe.ExpectColumnValuesToNotBeNull(
        column="amount",
        row_condition='col("status")=="paid"',
        condition_parser="great_expectations",
    ),
    gxe.ExpectColumnPairValuesAToBeGreaterThanB(column_A="amount", column_B="id"),
    gxe.ExpectTableRowCountToBeBetween(min_value=1),
    gxe.ExpectTableColumnsToMatchSet(column_set=["id", "email", "amount", "status"]),
    gxe.UnexpectedRowsExpectation(
        unexpected_rows_query="select * from {batch} where amount > 500",
        description="No order is above 500",
    ),
    gxe.UnexpectedRowsExpectation(
        unexpected_rows_query="select * from {batch} where email::int > 0",
    ),
]
any_rows = [gxe.ExpectTableRowCountToBeBetween(min_value=1)]
batches = {
    "refunds": (warehouse.add_table_asset("refunds", table_name='"Refunds"'), any_rows),
    "orders": (
        warehouse.add_table_asset("all orders", table_name="orders", schema_name="public"),
        orders,
    ),
    "paid": (
        warehouse.add_query_asset("paid", "select * from public.orders where status = 'paid'"),
        any_rows,
    ),
}
definitions = [
    gx.ValidationDefinition(
        name=name,
        data=asset.add_batch_definition_whole_table("whole"),
        suite=context.suites.add(gx.ExpectationSuite(name, [each.copy() for each in expectations])),
    )
    for name, (asset, expectations) in batches.items()
]
definitions.append(
    gx.ValidationDefinition(
        name="export",
        data=exports.add_csv_asset(
            "export", "exports/orders.csv"
        ).add_batch_definition_whole_dataframe("whole"),
        suite=context.suites.add(gx.ExpectationSuite("export", [any_rows[0].copy()])),
    )
)
definitions = [context.validation_definitions.add(each) for each in definitions]
action = LineferryAction()
context.checkpoints.add(
    gx.Checkpoint(
        name="nightly",
        validation_definitions=definitions,
        result_format="COMPLETE",
        actions=[action],
    )
)
print(gx.get_context(project_root_dir=".").checkpoints.get("nightly").run().success)

# The refunds alone, with a limit that they miss: through a server, and with broken settings.
refunds = definitions[0]
refunds.suite.expectations[0].min_value = 5
refunds.suite.save()
actions = [LineferryAction(pipeline="nightly", schema="public")]
again = context.checkpoints.add(
    gx.Checkpoint(name="again", validation_definitions=[refunds], actions=actions)
)
for variables in (
    {"LINEFERRY_URL": sys.argv[2]},
    {"LINEFERRY_URL": "", "LINEFERRY_CONFIG": "absent.yml"},
):
    os.environ.update(variables)
    print(again.run().success)
