"""What a summary says of a corrected name and of a name that is close to a known one."""

import re

import pytest
import yaml

from lineferry.queries import open_catalog
from tests.support import soda
from tests.support.dbt import DbtProject
from tests.support.events import MYSQL, checked, event, ingest_events, mysql, table
from tests.support.recipes import dataset, notices, write_settings

OLD, NEW = dataset("oracle", "orcl.hr.staff"), dataset("oracle", "hr.staff")
LEGACY = {"platforms": {"oracle": {"legacy_names": True}}}


def by_dbt(hub, day):
    project = DbtProject(adapter="oracle", database="orcl")
    source = project.source("staff", schema="hr", relation_name="orcl.hr.staff")
    results = project.results({project.test("has_id", source): "pass"}, minute=day)
    return project.ingest(hub, run_results_paths=[results])


def by_event(hub, day):
    staff = table("oracle://db:1521", "orcl.hr.staff", ["id"])
    read = checked(staff, {"assertion": "not_null", "column": "id", "success": True})
    return ingest_events([event(at=day, inputs=[read], outputs=[mysql("b")], run=str(day))], hub)


def by_soda(hub, day):
    scan = soda.write_scan(day, soda.check("row_count > 0", on="staff"))
    return soda.read_scans(hub, scan, platform="oracle", database="orcl", schema="hr")


TOOLS = (by_dbt, by_event, by_soda)


def first_day(hub, tools):
    write_settings(**LEGACY)
    for tool in tools:
        assert "legacy_names" not in notices(tool(hub, 1))
    write_settings()


@pytest.mark.parametrize("tool", TOOLS)
def test_a_correction_is_told_once_and_its_setting_keeps_the_old_name(hub, tool):
    first_day(hub, [tool])
    (notice,) = tool(hub, 2).notices
    assert notice.subject == "oracle:hr.staff (was oracle:orcl.hr.staff)"
    assert tool(hub, 2).notices == tool(hub, 3).notices == []
    write_settings(**yaml.safe_load(re.search("`(.+)`", notice.reason)[1]))
    tool(hub, 4)
    assert NEW not in {urn for edge in hub.edges() for urn in edge}
    assert not hub.assertions(NEW)


def test_edges_and_checks_move_with_their_history(hub):
    first_day(hub, TOOLS)
    checks, edges = hub.urns("assertion"), hub.edges()
    for tool in TOOLS:
        tool(hub, 2)
    assert hub.urns("assertion") == checks
    assert (len(hub.assertions(OLD)), len(hub.assertions(NEW))) == (0, 2)
    assert [len(hub.events(urn)) for urn in checks] == [2, 2, 2]
    assert hub.edges() == {tuple(NEW if urn == OLD else urn for urn in edge) for edge in edges}
    with open_catalog() as catalog:
        status = catalog.status("hr.staff")
    assert (status.urn, [len(check.history) for check in status.checks]) == (NEW, [2, 2, 2])


def test_a_new_home_hears_of_a_correction_only_where_datahubs_dbt_source_differs(hub):
    assert by_event(hub, 1).notices == by_soda(hub, 1).notices == []
    assert "legacy_names" in notices(by_dbt(hub, 1))


def reading(*tables, run="1"):
    return notices(ingest_events([event(inputs=tables, job=run, run=run)]))


@pytest.mark.parametrize("others", [0, 10], ids=["alone", "among many"])
@pytest.mark.parametrize(
    ("known", "new"),
    [
        (mysql("Orders"), mysql("orders")),
        (table("spark://db", "sales.orders"), table("spark://db", "lake.sales.orders")),
        (table("spark://db", "lake.sales.orders"), table("spark://db", "Sales.orders")),
        (table("s3://lake", "Raw/orders"), table("s3://lake", "raw/orders")),
    ],
)
def test_a_new_table_that_is_close_to_a_known_one_is_named_once(known, new, others):
    assert reading(known) == ""
    tables = [new, *(mysql(f"t{n}") for n in range(others))]
    (line,) = reading(*tables, run="2").splitlines()
    assert new["name"] in line
    assert known["name"] in line
    assert "lineferry doctor" in line
    assert reading(*tables, run="3") == ""


def test_two_spellings_in_one_ingest_are_named():
    assert len(reading(mysql("Orders"), mysql("orders")).splitlines()) == 1


def test_another_database_platform_or_env_is_another_table():
    reading(table("spark://db", "a.shop.orders"), mysql("orders"), table("s3://a", "orders"))
    others = table("spark://db", "b.shop.orders"), table(MYSQL, "myshop.orders")
    assert reading(*others, table("s3://b", "orders"), run="2") == ""
    write_settings(env="DEV")
    assert reading(mysql("Orders"), run="3") == ""
