"""A team's store on a bad morning, with one of each thing that the page must show."""

import random
from datetime import timedelta

import lineferry
from lineferry import clock
from lineferry.model import (
    Check,
    Column,
    Dashboard,
    Flow,
    Job,
    Labels,
    Lineage,
    Outcome,
    Result,
    Run,
    RunOutcome,
    Statement,
    Table,
    Upstream,
)
from lineferry.naming import urns
from tests.queries.shop import HOUR, checked, job, model, owned_by
from tests.support.recipes import dataset, submit_facts, write_settings

DAYS = 45
LONG_MESSAGE = (
    "Database Error in model stg_payments\n  " + "x" * 975 + " 👩‍👩‍👧 is no number\nLINE 4"
)


def dw(name, env="PROD"):
    return dataset("postgres", f"dw.{name}", env)


ORDERS_EU, ORDERS_US = (dataset("postgres", f"shop_{e}.public.orders") for e in ("eu", "us"))
RAW_ORDERS, RAW_PAYMENTS, RATES = dw("raw.orders"), dw("raw.payments"), dw("raw.fx_rates")
STG_ORDERS, STG_PAYMENTS = dw("staging.stg_orders"), dw("staging.stg_payments")
PAID, REVENUE, CUSTOMERS = dw("marts.paid_orders"), dw("marts.revenue"), dw("marts.customers")
CASH, LEDGER, EVENTS = dw("marts.cash_flow"), dw("finance.ledger"), dw("raw.events")
NIGHTLY, HOURLY = (urns.flow("airflow", name, "prod") for name in ("nightly", "hourly"))
LOAD, LOAD_RATES = urns.job(NIGHTLY, "load"), urns.job(HOURLY, "load")
EXPORT, DEDUPE, NOTIFY = (urns.job(NIGHTLY, name) for name in ("export", "dedupe", "notify"))
BOARD = urns.dashboard("looker", "7")


def on_dbt(table):
    return table.replace("postgres", "dbt")


def columns(**types):
    return tuple(Column(name, kind) for name, kind in types.items())


def built(table, *upstreams, at=None, **more):
    lineage = Lineage(on_dbt(table), upstreams), Lineage(table, (Upstream(on_dbt(table)),), True)
    statement = model(on_dbt(table), table, *lineage, **more)
    return Statement(statement.subject, statement.facts, at)


def passes(source, *names, uses=()):
    pairs = tuple(each if isinstance(each, tuple) else (each, each) for each in names)
    return Upstream(source, pairs, uses)


def run(of, age, outcome, *, error=None, index=None, **more):
    start, is_task = clock.now() - age, of.startswith("urn:li:dataJob")
    said = {"message": error, "map_index": index}
    return Run(
        f"urn:li:dataProcessInstance:{abs(hash((of, age, index)))}",
        of,
        "run",
        start,
        outcome and start + 154_000,
        outcome and RunOutcome(outcome),
        "airflow" if is_task else "dbt",
        url=f"https://airflow.example/runs/{age // HOUR}" if is_task else None,
        properties={name: value for name, value in said.items() if value},
        **more,
    )


def staged_orders(sql, at):
    return built(
        STG_ORDERS,
        passes(RAW_ORDERS, "id", "amount", "status"),
        columns=columns(id="bigint", amount="numeric", status="text"),
        labels=owned_by("mina", "core"),
        description="One row for each order, from both shops.",
        sql=sql,
        at=at,
    )


def pipelines():
    amounts = tuple(passes(each, ("Amount", "amount"), "id") for each in (ORDERS_EU, ORDERS_US))
    return [
        Statement(NIGHTLY, (Flow(NIGHTLY, "nightly", labels=owned_by("platform")),)),
        Statement(HOURLY, (Flow(HOURLY, "hourly", labels=owned_by("treasury")),)),
        job(
            "load",
            [ORDERS_EU, ORDERS_US],
            [RAW_ORDERS, RAW_PAYMENTS],
            column_lineage=(Lineage(RAW_ORDERS, amounts),),
            url="https://airflow.example/dags/nightly",
        ),
        *(run(LOAD, (24 * day + 5) * HOUR, "success") for day in range(4)),
        Statement(LOAD_RATES, (Job(LOAD_RATES, HOURLY, "load", outputs=(RATES,)),)),
        run(LOAD_RATES, 3 * HOUR, "success"),
        run(LOAD_RATES, 2 * HOUR, "success", index="0", parent="second"),
        run(LOAD_RATES, 2 * HOUR + 1, "failure", index="1", parent="second", error="HTTP 503"),
        job("export", [CUSTOMERS]),
        run(EXPORT, 30 * HOUR, "success"),
        run(EXPORT, 6 * HOUR, None),
        job("dedupe", [EVENTS], [EVENTS]),
        job("notify"),
        run(NOTIFY, HOUR, "failure", error="SMTP refused"),
    ]


def models():
    private = Labels(tags=("urn:li:tag:pii",))
    return [
        built(
            STG_PAYMENTS,
            Upstream(RAW_PAYMENTS),
            labels=owned_by("joon"),
            columns=columns(order_id="bigint", paid="numeric"),
        ),
        run(on_dbt(STG_PAYMENTS), 28 * HOUR, "success"),
        run(on_dbt(STG_PAYMENTS), 4 * HOUR, "failure", error=LONG_MESSAGE),
        built(CASH, passes(STG_PAYMENTS, "paid"), Upstream(RATES), labels=owned_by("treasury")),
        run(on_dbt(CASH), 28 * HOUR, "success"),
        run(on_dbt(CASH), 4 * HOUR, "skipped"),
        built(PAID, passes(STG_ORDERS, "id", "amount", uses=(("status", "filter"),))),
        built(
            REVENUE,
            passes(PAID, ("amount", "total")),
            columns=(Column("day", "date"), Column("total", "numeric", "Gross takings in won")),
            labels=owned_by("finance"),
            untraced=("day",),
        ),
        built(
            CUSTOMERS,
            passes(STG_ORDERS, ("amount", "spend"), ("amount", "spend_micro")),
            columns=(
                *columns(spend_micro="bigint", spend="numeric", platform="text"),
                *(Column("email", "text", labels=private), Column("First Order"), Column("주문")),
            ),
            labels=owned_by("growth"),
        ),
        Statement("dev", (Table(dw("marts.revenue", "DEV")),)),
        Statement(
            BOARD,
            (Dashboard(BOARD, "Weekly Sales", inputs=(REVENUE, CASH), labels=owned_by("ceo")),),
        ),
    ]


def checks():
    counting = urns.assertion({"name": "rows"})
    rows = [
        9000 + 1500 * (day % 7 < 5) + random.Random(day).randint(-300, 300) for day in range(44)
    ]
    counts = [
        Result(counting, RAW_ORDERS, clock.now() - (24 * day + 4) * HOUR, f"{day}", Outcome.PASS, n)
        for day, n in enumerate([4120, *rows])
    ]
    unique = checked(STG_ORDERS, "unique_id", *["pass"] * (DAYS - 2), "fail", "fail", tool="dbt")
    for at in (-1, -2):
        unique[at] = Result(
            unique[at].check, STG_ORDERS, unique[at].at, "r", Outcome.FAIL, failing_rows=41 + 9 * at
        )
    return [
        Statement(counting, (Check(counting, RAW_ORDERS, "soda", "Row count", "row_count > 0"),)),
        *counts,
        *unique,
        *checked(STG_ORDERS, "not_null_id", *["pass"] * DAYS, tool="dbt"),
        *checked(STG_PAYMENTS, "not_null_paid", "pass", "pass", "skipped", tool="dbt"),
        *checked(PAID, "unique_id", "pass", "pass", "fail", tool="dbt", failing_rows=2),
        *checked(REVENUE, "share", "pass", "pass", "pass", value=0.9999996),
        *checked(CUSTOMERS, "valid emails", "pass", "warn", value=3),
        *checked(CASH, "balanced", "pass", "pass"),
        *checked(LEDGER, "sums agree", "pass", "pass", "error", message="no such\ncolumn"),
        *checked(EVENTS, "fresh", *["pass"] * 8, age=9 * clock.DAY),
    ]


def record():
    """The SQL of stg_orders changed just before its test began to fail."""
    write_settings(monitors=True, datahub_ui="datahub.example")
    select = "select id, amount, status\nfrom {{ source('raw', 'orders') }}"
    submit_facts([staged_orders(f"{select}\nwhere is_latest", clock.now() - 9 * clock.DAY)])
    submit_facts(
        [staged_orders(select, clock.now() - 27 * HOUR), *pipelines(), *models(), *checks()]
    )
    lineferry.mute(LEDGER, duration=timedelta(days=2), reason="moving to the new ERP")
