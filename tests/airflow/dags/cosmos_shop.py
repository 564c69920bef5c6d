"""A Cosmos DAG in which one test fails and one model does not build."""

import os
from pathlib import Path

from cosmos import DbtDag, ExecutionConfig, ProfileConfig, ProjectConfig, RenderConfig
from cosmos.constants import ExecutionMode, InvocationMode, TestBehavior

from lineferry_airflow.cosmos import report

PROJECT = Path(os.environ["SHOP_PROJECT"])
MODE = ExecutionMode(os.environ.get("SHOP_MODE", "local"))


def keep_artifacts(project_dir, context, **_):
    """A user's own callback, with the layout of Cosmos's uploads."""
    task = context["task_instance"]
    folder = PROJECT.parent / "uploads" / task.dag_id / task.run_id / task.task_id / "1" / "target"
    folder.mkdir(parents=True)
    for name in ("manifest.json", "run_results.json"):
        (folder / name).write_bytes(Path(project_dir, "target", name).read_bytes())


shop = DbtDag(
    dag_id="shop",
    schedule=None,
    project_config=ProjectConfig(PROJECT, manifest_path=PROJECT / "target" / "manifest.json"),
    profile_config=ProfileConfig("shop", "prod", PROJECT / "profiles.yml"),
    execution_config=ExecutionConfig(
        execution_mode=MODE,
        virtualenv_dir=PROJECT.parent / "venv" if MODE is ExecutionMode.VIRTUALENV else None,
        invocation_mode=InvocationMode.SUBPROCESS,
        dbt_executable_path=os.environ["SHOP_DBT"],
    ),
    render_config=RenderConfig(
        test_behavior=TestBehavior(os.environ.get("SHOP_TESTS", "after_each")),
        exclude=os.environ.get("SHOP_EXCLUDE", "").split(),
        should_detach_multiple_parents_tests=True,
    ),
    operator_args={"callback": [report, keep_artifacts]},
)

if MODE is ExecutionMode.WATCHER:
    # `dags test` runs one task at a time, in any order, so a sensor could wait for ever.
    producer = shop.get_task("dbt_producer_watcher")
    for sensor in shop.tasks:
        if sensor is not producer and sensor.upstream_task_ids <= {producer.task_id}:
            sensor.trigger_rule = "all_done"
            producer >> sensor
