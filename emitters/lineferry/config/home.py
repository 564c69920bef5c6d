"""The folder that holds the store."""

import os
import stat
from pathlib import Path

Home = str | os.PathLike[str] | None


def find_home(given: Home = None) -> Path:
    if chosen := given or os.environ.get("LINEFERRY_HOME"):
        return Path(chosen).expanduser()
    import platformdirs

    return Path(platformdirs.user_state_dir("lineferry")).expanduser()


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
