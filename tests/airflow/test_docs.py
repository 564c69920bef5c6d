"""A new user follows the Airflow guide."""

import os

import pytest

from tests.airflow.seen import inputs, job, table
from tests.support.airflow import installed
from tests.support.manual import text_of


@pytest.mark.tools
def test_the_guide_brings_its_dag_to_datahub(manual, tmp_path, postgres, hub):
    reader = manual("docs/guides/airflow.md")
    with installed(3, tmp_path, postgres) as airflow:
        os.environ.update(airflow.environment)
        os.chdir(airflow.folder)
        reader.follow(until="lineferry upstream")
        airflow.wait_for_delivery()
        reader.follow()

        sources = {table("mysql", "shop.orders"), table("mysql", "shop.customers")}
        assert inputs(hub, job("kpi", "build")) == sources
        parse = "import runpy; print(len(runpy.run_path('dags/orders.py')['gate'].dag.tasks))"
        assert airflow.run("python", "-c", parse).endswith("3\n")


def test_the_reference_names_the_whole_public_api():
    import lineferry_airflow

    page = text_of("docs/reference/airflow.md")
    assert [name for name in lineferry_airflow.__all__ if name not in page] == []
