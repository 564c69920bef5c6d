"""Reads Google Cloud Storage and Azure's storage through fsspec.

Left alone, both client libraries ask the machine's metadata address for credentials. They may only
where the user says so: with no credentials given, access is anonymous.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from lineferry._util.masking import masked, without_secrets
from lineferry._util.paths import expanded
from lineferry._util.text import one_line
from lineferry.errors import InputError
from lineferry.sources.files.connections import AzureConnection, GcsConnection
from lineferry.sources.files.file import File, has_wildcards, without_queries
from lineferry.sources.files.patterns import matches

_SECONDS = 60
_LONGEST_CAUSE = 200
_AZURE_SECRETS = ("account_key", "sas_token", "connection_string", "client_secret")


class Bucket:
    """One bucket or container. `root` is its URI, and `name` what its file system calls it."""

    def __init__(
        self,
        root: str,
        name: str,
        connect: Callable[[], Any],
        option: str,
        secrets: tuple[str | None, ...] = (),
    ) -> None:
        self._root, self._name, self._connect = root, name, connect
        self._option, self._secrets = option, secrets

    def find(self, pattern: str) -> list[File]:
        if not pattern or not self._name or has_wildcards(self._name):
            raise InputError(f"{self._root}/{pattern} names no object. Add a bucket and a key.")
        with self._explained(pattern):
            return self._matching(pattern) if self.is_glob(pattern) else self._one(pattern)

    def is_glob(self, pattern: str) -> bool:
        if "*" in pattern or "?" in pattern:
            return True
        with self._explained(pattern):
            return "[" in pattern and not self._one(pattern)

    @cached_property
    def _files(self) -> Any:
        return self._connect()

    def _one(self, key: str) -> list[File]:
        try:
            about = self._files.info(f"{self._name}/{key}")
        except FileNotFoundError:
            return []
        if about["type"] != "file":
            raise InputError(f"{self._root}/{key} is a folder. Name a file in it, or a glob.")
        return [self._file(key, about)]

    def _matching(self, pattern: str) -> list[File]:
        parts = pattern.split("/")
        folder = "/".join([self._name, *takewhile(lambda part: not has_wildcards(part), parts)])
        listed = self._files.find(folder, detail=True)
        keys = {name.removeprefix(f"{self._name}/"): about for name, about in listed.items()}
        return [
            self._file(key, about)
            for key, about in sorted(keys.items())
            if about["type"] == "file" and not key.endswith("/") and matches(key.split("/"), parts)
        ]

    def _file(self, key: str, about: Mapping[str, Any]) -> File:
        version = str(about.get("md5Hash") or about["etag"])
        download = partial(self._download, key)
        modified = about.get("mtime") or about.get("last_modified")
        seconds = modified.timestamp() if modified else 0
        return File(
            f"{self._root}/{key}", about["size"], version, download, lambda: version, seconds
        )

    def _download(self, key: str) -> bytes:
        with self._explained(key):
            data: bytes = self._files.cat_file(f"{self._name}/{key}")
        return data

    @contextmanager
    def _explained(self, key: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # The libraries and their transports share no base class.
            text = without_secrets(str(error), self._secrets).partition("\n")[0]
            cause = one_line(masked(without_queries(text)), _LONGEST_CAUSE).rstrip(".")
            raise InputError(
                f"{self._root}/{key} cannot be read ({type(error).__name__}: {cause}). Check the "
                f"path, and the credentials under `{self._option}`; without any, access is "
                "anonymous."
            ) from None


def gcs_bucket(name: str, options: GcsConnection) -> Bucket:
    def connect() -> Any:
        with _needing("gcs", "gs://"):
            # The package's own export also asks a second service about each bucket.
            from gcsfs.core import GCSFileSystem
        token = "anon"
        if options.credentials_path:
            token = str(expanded(options.credentials_path))
            if not Path(token).is_file():  # gcsfs would take the text itself for a token.
                raise InputError("gcs_connection.credentials_path names no file. Correct it.")
        elif options.use_default_credentials or os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
            token = "google_default"
        return GCSFileSystem(
            project=options.project or "",
            token=token,
            access="read_only",
            endpoint_url=options.endpoint_url or None,
            requests_timeout=_SECONDS,
            session_kwargs={"trust_env": True},
            skip_instance_cache=True,
        )

    return Bucket(f"gs://{name}", name, connect, "gcs_connection")


def azure_container(scheme: str, authority: str, options: AzureConnection) -> Bucket:
    """`authority` is `container@account.dfs.core.windows.net`, or the container alone."""
    container, _, host = authority.partition("@")
    names = (*_AZURE_SECRETS, "account_name", "tenant_id", "client_id")
    given = {
        name: getattr(options, name) or os.environ.get(f"AZURE_STORAGE_{name.upper()}") or None
        for name in names
    }
    if host:
        given["account_name"] = host.partition(".")[0]
        given["account_host"] = host.replace(".dfs.", ".blob.") if "." in host else None

    def connect() -> Any:
        with _needing("azure", f"{scheme}://"):
            from adlfs import AzureBlobFileSystem
        return AzureBlobFileSystem(
            **given,
            anon=not options.use_default_credentials,
            read_timeout=_SECONDS,
            skip_instance_cache=True,
        )

    secrets = tuple(given[name] for name in _AZURE_SECRETS)
    return Bucket(f"{scheme}://{authority}", container, connect, "azure_connection", secrets)


@contextmanager
def _needing(extra: str, scheme: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InputError(
            f'{scheme} paths need the `{extra}` extra. Run `pip install ".[{extra}]"` in '
            "lineferry's clone."
        ) from None
