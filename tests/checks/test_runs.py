"""`checks.run` makes a loop of results one run."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import lineferry
from lineferry import checks
from tests.alerts.receivers import Hook
from tests.alerts.scans import set_alerts, webhook
from tests.support.recipes import status

ORDERS = "postgres:shop.public.orders"


@pytest.fixture
def hook():
    with Hook() as server:
        set_alerts(webhook(server))
        yield server


def test_a_loop_is_one_message_whatever_its_threads_and_pipelines(hook):
    with checks.run("nightly"), ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda name: checks.record(ORDERS, name, False), "ab")) == [False] * 2
        assert checks.record(ORDERS, "c", True)
        checks.record(ORDERS, "d", False, pipeline="other")
        assert hook.posts == []
    assert hook.titles == ["shop.public.orders: 3 checks failed"]
    found = status("orders").checks
    assert [each.name for each in found][:3] == ["[nightly] a", "[nightly] b", "[other] d"]
    assert len({each.history[0].run for each in found}) == 1
    checks.record(ORDERS, "e", False)
    assert len(hook.posts) == 2


def test_neither_an_exception_nor_a_bad_name_loses_the_other_results(hook, caplog):
    @checks.run()
    def validate():
        checks.record("no table", "a", False)
        checks.record(ORDERS, "b", False)
        raise KeyError

    with pytest.raises(KeyError):
        validate()
    assert hook.titles == ["shop.public.orders: 1 check failed"]
    assert "names no table" in caplog.text


def test_under_bad_settings_the_whole_run_waits_in_the_spool(hook, caplog):
    Path("lineferry.yml").write_text("env: nowhere")
    with checks.run():
        for name in "abc":
            checks.record(ORDERS, name, False)
    assert "could not record the 3 checks of a run" in caplog.text
    set_alerts(webhook(hook))
    lineferry.flush()
    assert hook.titles == ["shop.public.orders: 3 checks failed"]
