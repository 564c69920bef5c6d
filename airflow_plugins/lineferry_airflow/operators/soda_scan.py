"""Runs a Soda scan and reports it."""

import json
import os
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from lineferry_airflow import tries
from lineferry_airflow.harmless import harmless
from lineferry_airflow.operators.base import Operator, as_list
from lineferry_airflow.operators.errors import TaskFailedError

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_OUTCOMES = ("warn", "fail", "error")


class SodaScanOperator(Operator):
    """Run `soda scan`, report every check, and fail if any has an outcome in `fail_on`.

    `pipeline` is part of each check's identity, and is the DAG's id unless given. The number of
    checks for each outcome goes to the XCom `outcomes`, even when the task fails.
    """

    template_fields = ("data_source", "configuration", "checks", "variables", "arguments")

    def __init__(
        self,
        *,
        data_source: str,
        configuration: Paths,
        checks: Paths,
        variables: Mapping[str, Any] | None = None,
        arguments: Sequence[str] = (),
        pipeline: str | None = None,
        fail_on: Collection[str] = ("fail", "error"),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not set(fail_on) <= set(_OUTCOMES):
            raise ValueError(f"`fail_on` must be a list of any of {', '.join(_OUTCOMES)}.")
        self.data_source = data_source
        self.configuration = _as_templates(configuration)
        self.checks = _as_templates(checks)
        self.variables = variables
        self.arguments = arguments
        self.pipeline = pipeline
        self.fail_on = fail_on

    def _execute(self, context: Any) -> None:
        from lineferry.soda.scanning import scan_only

        scan = scan_only(self._soda_arguments())
        if scan.results is None:
            raise TaskFailedError(f"Soda exited with {scan.exit_code}. {scan.problem}")
        with harmless("report the scan"):
            self._report(scan.results)
        outcomes = scan.outcomes
        context["ti"].xcom_push(key=tries.OUTCOMES, value=outcomes)
        if bad := [f"{outcomes[each]} {each}" for each in self.fail_on if outcomes[each]]:
            raise TaskFailedError(f"The scan of {self.data_source} ended with {', '.join(bad)}.")

    def _soda_arguments(self) -> list[str]:
        return [
            f"--data-source={self.data_source}",
            *(f"--configuration={path}" for path in as_list(self.configuration)),
            *(f"--variable={name}={value}" for name, value in (self.variables or {}).items()),
            *as_list(self.arguments),
            "--",
            *as_list(self.checks),
        ]

    def _report(self, results: dict[str, Any]) -> None:
        from lineferry_airflow.operators.submitting import recipe_for, submit_recipe

        with tempfile.TemporaryDirectory(prefix="lineferry-") as folder:
            file = Path(folder, "scan.json")
            file.write_text(json.dumps(results))
            config = {"results_path": str(file), "pipeline": self.pipeline or self.dag_id}
            submit_recipe(recipe_for("soda", config, self.task_id))


def _as_templates(paths: Any) -> Any:
    """Paths as text, which Airflow renders. Anything else may be another task's output."""
    if isinstance(paths, list | tuple):
        return [_as_templates(path) for path in paths]
    return os.fspath(paths) if isinstance(paths, os.PathLike) else paths
