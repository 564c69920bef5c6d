"""A table's numbers can be read whether or not a monitor watches them."""

from lineferry.config.home import find_home
from lineferry.queries.graph import Graph
from lineferry.queries.measurements import measurements
from lineferry.store import Store
from tests.support import events, soda
from tests.support.recipes import dataset

DAY = 86_400


def measured(table, since=0):
    with Store.snapshot(find_home(None)) as store:
        return measurements(store, Graph(store), table, since)


def test_each_metric_of_a_scan_is_one_series():
    for day in range(2):
        checks = [
            soda.check("row_count > 0", value=100 + day),
            soda.check("row_count < 1000", value=100 + day),
            soda.check("avg(price) between 1 and 9", value=2.5),
            soda.check("schema", value=0),
        ]
        soda.read_scans(None, soda.write_scan(day * DAY, *checks))
    found = measured(soda.table("orders"))
    assert [(each.metric, each.value) for each in found] == [
        *(("avg(price)", 2.5), ("row_count", 100), ("avg(price)", 2.5), ("row_count", 101))
    ]
    assert {(each.expected, each.unusual, each.learning) for each in found} == {
        (None, False, False)
    }
    assert measured(soda.table("orders"), since=found[-1].at) == found[2:]


def test_the_rows_of_a_part_are_not_mixed_with_those_of_the_table():
    part = soda.check("row_count > 0", value=7, name="Dutch orders", filter="country = 'NL'")
    soda.read_scans(None, soda.write_scan(0, soda.check("row_count > 0", value=100), part))
    assert {each.metric: each.value for each in measured(soda.table("orders"))} == {
        "row_count (daily)": 100,
        "row_count (daily: Dutch orders)": 7,
    }


def test_runs_give_durations_and_the_gaps_between_updates():
    for day, seconds in enumerate((60, 90)):
        ends = [("START", day * DAY), ("COMPLETE", day * DAY + seconds)]
        out = [events.mysql("out")]
        events.ingest_events([events.task_event(*end, [], out, dag_run=f"{day}") for end in ends])
    assert [(each.metric, each.value) for each in measured(dataset("mysql", "shop.out"))] == [
        *(("duration", 60), ("duration", 90), ("update_gap", DAY + 30))
    ]
