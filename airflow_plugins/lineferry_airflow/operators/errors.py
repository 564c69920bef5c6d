"""The error by which an operator fails its task."""

from lineferry.errors import LineferryError


class TaskFailedError(LineferryError):
    """The operator's answer is no."""
