"""Runs a recipe."""

import os
from collections.abc import Mapping
from typing import Any

from lineferry_airflow.operators.base import Operator


class IngestOperator(Operator):
    """Run a recipe, given as a path or a mapping. Both are templates.

    Without a `sink`, the server is that of the listener. The task fails on bad input, when DataHub
    rejects something, or when something waits and nothing else would deliver it.
    """

    template_fields = ("recipe",)

    def __init__(self, *, recipe: str | os.PathLike[str] | Mapping[str, Any], **kwargs: Any):
        super().__init__(**kwargs)
        self.recipe = os.fspath(recipe) if isinstance(recipe, os.PathLike) else recipe

    def _execute(self, context: Any) -> None:
        from lineferry_airflow.operators.submitting import refuse_rejections, run_written_recipe

        refuse_rejections(run_written_recipe(self.recipe, context["ti"]))
