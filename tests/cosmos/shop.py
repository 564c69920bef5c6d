"""What should be known of tests/airflow/cosmos_dbt."""

from tests.support.dbt import assertion
from tests.support.recipes import dataset, field, status

RELATIONSHIP = "relationships_orders_id__id__ref_stg_orders_"
UNIQUE = assertion("test.shop.unique_orders_id.1360ecc70e")
NOT_NULL = {
    assertion("test.shop.not_null_orders_id.84ef11d8fe"),
    assertion("test.shop.not_null_orders_amount.106140f9fd"),
}
RELATED = {
    name: assertion(f"test.shop.{RELATIONSHIP}.d0933588ce", on_dbt_upstream=f"model.shop.{name}")
    for name in ("orders", "stg_orders")
}
OF_REFUNDS = assertion("test.shop.not_null_refunds_id.a24d0f5188")
ALL_CHECKS = {UNIQUE, *NOT_NULL, *RELATED.values(), OF_REFUNDS}


def model(name):
    return dataset("dbt", f"shop.main.{name}")


def table(name):
    return dataset("duckdb", f"shop.main.{name}")


COLUMN_EDGES = {
    (field(model("raw_orders"), "order_id"), field(model("stg_orders"), "id")),
    (field(model("raw_orders"), "cents"), field(model("stg_orders"), "amount")),
    (field(table("stg_orders"), "id"), field(model("orders"), "id")),
    (field(table("stg_orders"), "amount"), field(model("orders"), "amount")),
}


def outcomes(name="orders"):
    """Those of each check on the table, the newest first."""
    checks = status(f"shop.main.{name}").checks
    return {check.urn: [each.outcome.value for each in check.history] for check in checks}


def health(name="orders"):
    return status(f"shop.main.{name}").health.value


def live(hub, kind):
    return {urn for urn in hub.urns(kind) if not (hub.aspect(urn, "status") or {}).get("removed")}
