"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path with `~` as the home folder. Like a shell, it keeps a `~name` that has no home.

    `Path.expanduser` would raise for that, and for `~` under a user id that has no account.
    """
    return Path(os.path.expanduser(path))  # noqa: PTH111
