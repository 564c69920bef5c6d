"""Names this very code, so that an upgrade never trusts what older code worked out."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def revision() -> str:
    """A digest of the source. The version would not do: installs from git share one."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
