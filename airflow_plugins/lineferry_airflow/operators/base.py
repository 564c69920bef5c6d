"""What the operators share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lineferry.errors import LineferryError
from lineferry_airflow import compat

if TYPE_CHECKING:
    BaseOperator = Any
else:
    BaseOperator = compat.find("BaseOperator")


class Operator(BaseOperator):
    ui_color = "#d7ebf5"

    def execute(self, context: Any) -> Any:
        try:
            return self._execute(context)
        except LineferryError as error:
            # The message says it all, and a chain of causes would bury it.
            raise compat.find("AirflowException")(str(error)) from None

    def _execute(self, context: Any) -> Any:
        raise NotImplementedError


def as_list(given: Any) -> list[str]:
    """One value or several, as text. A template may have rendered to a number."""
    if given is None:
        return []
    return [str(each) for each in given] if isinstance(given, list | tuple) else [str(given)]
