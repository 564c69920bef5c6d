"""Runs `dbt build` and reports it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lineferry_airflow.harmless import harmless
from lineferry_airflow.operators.dbt import DbtOperator
from lineferry_airflow.operators.errors import TaskFailedError


class DbtBuildOperator(DbtOperator):
    """Run `dbt build` in `project_dir`, and ingest its models and results even when it fails.

    The task's outcome is dbt's alone. `config` holds the options of a `type: dbt` source, without
    the manifest and the results. With `upload_to`, those two are also copied to that S3 prefix.
    """

    template_fields = (*DbtOperator.template_fields, "config")

    def __init__(self, *, config: Mapping[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.config = config

    def _execute(self, context: Any) -> None:
        with self._run_dbt("build") as (exit_code, target):
            manifest, results = target / "manifest.json", target / "run_results.json"
            if manifest.exists():
                written = [results] if results.exists() else []
                with harmless("ingest dbt's results"):
                    self._ingest(manifest, written, context["ti"])
                with harmless("upload dbt's results"):
                    self._upload([manifest, *written])
            else:
                self.log.warning("dbt wrote no manifest, so there is nothing to ingest.")
        if exit_code:
            raise TaskFailedError(f"dbt build exited with {exit_code}.")

    def _ingest(self, manifest: Path, results: list[Path], task_instance: Any) -> None:
        from lineferry_airflow.operators.submitting import recipe_for, submit_recipe

        config = {
            **({"aws_connection": self.aws_connection} if self.aws_connection else {}),
            **(self.config or {}),
            "manifest_path": str(manifest),
            "run_results_paths": list(map(str, results)),
        }
        submit_recipe(recipe_for("dbt", config, self.task_id), task_instance=task_instance)
