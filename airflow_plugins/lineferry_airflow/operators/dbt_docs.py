"""Runs `dbt docs generate` and publishes it."""

from typing import Any

from lineferry_airflow.operators.dbt import DbtOperator
from lineferry_airflow.operators.errors import TaskFailedError


class DbtDocsOperator(DbtOperator):
    """Run `dbt docs generate`, and upload the manifest and the catalog to the prefix `upload_to`.

    Its run_results.json stays behind: that marks every test a success without running one, and
    would replace the results of the last build.
    """

    def __init__(self, *, upload_to: str, **kwargs: Any) -> None:
        super().__init__(upload_to=upload_to, **kwargs)

    def _execute(self, context: Any) -> None:
        with self._run_dbt("docs", "generate") as (exit_code, target):
            if exit_code:
                raise TaskFailedError(f"dbt docs generate exited with {exit_code}.")
            self._upload([target / "catalog.json", target / "manifest.json"])
