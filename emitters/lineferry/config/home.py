"""The folder that holds the store."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from lineferry._util.paths import expanded
from lineferry.errors import InputError

Home = str | os.PathLike[str] | None


def find_home(given: Home = None) -> Path:
    if chosen := given or os.environ.get("LINEFERRY_HOME"):
        return expanded(chosen)
    import platformdirs

    # For a user without a home folder, platformdirs raises, or in older releases leaves a `~`.
    with suppress(RuntimeError):
        if not (usual := platformdirs.user_state_dir("lineferry")).startswith("~"):
            return Path(usual)
    raise InputError("This user has no home folder. Set LINEFERRY_HOME to a folder that lasts.")


def make_private_folder(folder: Path) -> None:
    """Create `folder` for its owner alone, or for the group too where that shares its parent.

    A folder that exists keeps its permissions.
    """
    if folder.is_dir():
        return
    if not folder.parent.exists():
        make_private_folder(folder.parent)
    around = folder.parent.stat().st_mode
    is_shared = around & stat.S_IWGRP and not around & stat.S_ISVTX
    folder.mkdir(0o770 if is_shared else 0o700, exist_ok=True)
