"""Where input waits to be recorded: in a folder, under an S3 prefix or in the store.

An entry is a JSON Lines file that appears whole or not at all, and is durable once `write` has
returned. A line is an OpenLineage event, or a source that an operator could not deliver:

    {"lineferry": {"source": {"type": "soda", "config": {...}}, "files": {"<name>": <JSON>}}}

There, the source's path options name the embedded files. No line holds a secret.

Every Airflow task imports this package, so it imports little.
"""

import os
from pathlib import Path

from lineferry._util.paths import expanded
from lineferry.config.home import Home, find_home
from lineferry.config.store import StoreUrl, find_store
from lineferry.errors import InputError
from lineferry.spool.base import Document, Spool, SpoolError
from lineferry.spool.folder import FolderSpool

__all__ = ["Document", "FolderSpool", "Spool", "SpoolError", "open_spool", "spool_is_local"]


def open_spool(location: str | os.PathLike[str] | None = None, *, home: Home = None) -> Spool:
    """The spool at `location`, else at LINEFERRY_SPOOL, else in the home. Nothing is created."""
    chosen = os.fspath(location or os.environ.get("LINEFERRY_SPOOL", "")).strip()
    scheme, is_uri, rest = chosen.partition("://")
    if not is_uri:
        return FolderSpool(expanded(chosen) if chosen else find_home(home) / "spool")
    if scheme.lower() == "file":
        return FolderSpool(Path(rest))
    bucket, _, prefix = rest.partition("/")
    if scheme.lower() != "s3" or not bucket or "@" in bucket:
        raise InputError(
            f"This {scheme}:// URI cannot be a spool. "
            "Set LINEFERRY_SPOOL to a folder or to s3://bucket/prefix."
        )
    from lineferry.spool.s3 import S3Spool

    return S3Spool(bucket, prefix)


def lasting_spool(home: Home = None) -> Spool:
    """The spool that best outlasts this machine: on S3, else in PostgreSQL, else the usual one."""
    if spool_is_local() and isinstance(store := find_store(home), StoreUrl):
        from lineferry.spool.postgres import PostgresSpool

        return PostgresSpool(store)
    return open_spool(home=home)


def spool_is_local() -> bool:
    """Whether LINEFERRY_SPOOL leaves the spool on this machine, known without importing boto3."""
    return shared_spool() is None


def shared_spool() -> str | None:
    """The `s3://` URI in LINEFERRY_SPOOL, if it has one."""
    scheme, _, rest = os.environ.get("LINEFERRY_SPOOL", "").strip().partition("://")
    return f"s3://{rest.rstrip('/')}" if scheme.lower() == "s3" else None
