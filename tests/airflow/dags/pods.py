"""dbt builds, Soda fails twice and then passes, and a gate follows each step."""

import os
from datetime import datetime, timezone
from pathlib import Path

from airflow import DAG

from lineferry_airflow import DbtBuildOperator, GateOperator, SodaScanOperator

HOME = Path(os.environ["AIRFLOW_HOME"])
SODA = {
    "data_source": "shop",
    "configuration": HOME / "shop_soda/configuration.yml",
    "checks": HOME / "shop_soda/day.yml",
}
START = datetime(2026, 1, 1, tzinfo=timezone.utc)

with DAG("pods", default_args={"trigger_rule": "all_done"}, start_date=START, schedule=None):
    last = DbtBuildOperator(
        task_id="build",
        project_dir=HOME / "shop_dbt",
        dbt_executable="{{ var.value.dbt_executable }}",
        arguments=["--exclude", "test_name:unique"],
    ) >> GateOperator(task_id="gate_built", table="main.orders", allow_unrun=True)
    for number, day in enumerate(["2026-01-13", "2026-01-14", "2026-01-15"]):
        scan = SodaScanOperator(task_id=f"scan_{number}", variables={"day": day}, **SODA)
        last = last >> scan >> GateOperator(task_id=f"gate_{number}", table="public.orders")
