"""examples/validation in real Airflow, against PostgreSQL, S3, an SMTP server and a webhook."""

import pytest

from lineferry.store import Store
from tests.alerts.receivers import PASSWORD, TOKEN
from tests.support.airflow import installed
from tests.support.facts import ORDERS
from tests.support.recipes import dataset
from tests.support.tools import ROOT

pytestmark = pytest.mark.tools

EXAMPLE = ROOT / "examples" / "validation"
STEPS = ("extract_orders", "extract_refunds", "validate", "branch")
ENDINGS = {"good": ("success", "skipped"), "bad": ("skipped", "success")}


@pytest.fixture
def log(postgres):
    return postgres.create_database()


@pytest.fixture
def airflow(tmp_path, postgres, log, bucket, hub, hook, mail):
    variables = {
        "AIRFLOW__CORE__DAGS_FOLDER": EXAMPLE / "dags",
        "LINEFERRY_CONFIG": EXAMPLE / "lineferry.yml",
        "DATAHUB_GMS_URL": hub.url,
        "AIRFLOW_CONN_SHOP": postgres.url(postgres.create_database("shop")),
        "AWS_ENDPOINT_URL": bucket.endpoint,
        "SHOP_BUCKET": bucket.name,
        "SLACK_WEBHOOK_URL": hook.url,
        "SMTP_HOST": "127.0.0.1",
        "SMTP_PORT": mail.port,
        "SMTP_USERNAME": "pipeline",
        "SMTP_PASSWORD": PASSWORD,
        "SSL_CERT_FILE": mail.ca_path,
        "ALERT_EMAIL": "team@example.com",
        "FAILURE_LOG_URL": postgres.url(log),
    }
    with installed(3, tmp_path, postgres, **variables) as airflow:
        yield airflow


def test_failure_and_recovery_are_heard_once_even_by_a_channel_that_was_down(
    airflow, postgres, log, bucket, hub, hook, mail
):
    refunds = dataset("s3", f"{bucket.name}/refunds.csv")
    failed = "shop.public.orders and 1 more table: 2 checks failed"
    recovered = failed.replace("failed", "recovered")

    def run(data, day, *, down=()):
        airflow.run("python", EXAMPLE / "make_data.py", data)
        ended = airflow.test_dag("validation", f"2026-01-{day}")
        paths = dict(zip(("publish", "hold_back"), ENDINGS[data], strict=True))
        assert (ended.state, ended.states) == ("success", dict.fromkeys(STEPS, "success") | paths)
        airflow.wait_for_delivery()
        airflow.wait_until(lambda: waiting() == dict.fromkeys(down, True))
        assert not [
            each for each in (TOKEN, PASSWORD) if each in ended.output + airflow.courier_log
        ]

    def waiting():
        with Store.open(airflow.home) as store:
            return {each.name: bool(each.problem) for each in store.channels.backlogs()}

    def flush():
        airflow.run("lineferry", "flush")

    def rows():
        columns = "check_name, outcome, value, message"
        return postgres.execute(
            log, f"SELECT {columns} FROM lineferry_failures ORDER BY checked_at"
        )

    def in_datahub():
        return [
            (hub.health(urn), sorted(e["status"]["state"] for e in hub.incidents(urn).values()))
            for urn in (ORDERS, refunds)
        ]

    run("bad", 11)
    assert hook.titles == mail.titles == [failed]
    assert rows() == [
        ("[validation.validate] Amounts have no outliers", "fail", 2, "the largest is 125,000.00"),
        ("[validation.validate] Refunds have their columns", "fail", 1, "amount is str"),
    ]
    assert "Owner: shop_engineers" in mail.mails[0].get_body(["plain"]).get_content()
    assert in_datahub() == [("FAIL", ["ACTIVE"])] * 2

    postgres.execute("postgres", f"ALTER DATABASE {log} ALLOW_CONNECTIONS false")
    run("bad", 12, down=["sql"])
    assert in_datahub() == [("FAIL", ["ACTIVE"])] * 2
    postgres.execute("postgres", f"ALTER DATABASE {log} ALLOW_CONNECTIONS true")
    flush()
    assert (hook.titles, mail.titles, len(rows())) == ([failed], [failed], 4)

    mail.stop()
    run("good", 13, down=["email"])
    assert (hook.titles, mail.titles) == ([failed, recovered], [failed])
    assert in_datahub() == [("PASS", ["RESOLVED"])] * 2
    mail.start()
    flush()
    assert (mail.titles, len(rows())) == ([failed, recovered], 4)

    hook.stop()
    run("bad", 14, down=["slack"])
    assert (len(hook.posts), len(mail.mails), len(rows())) == (2, 3, 6)
    assert in_datahub() == [("FAIL", ["ACTIVE", "RESOLVED"])] * 2
    hook.start()
    flush()
    assert hook.titles == mail.titles == [failed, recovered, failed]
    assert "Tables at risk: shop.public.revenue" in str(hook.posts[-1])
