"""The catalog of a server, with the members of the local one."""

from typing import Any

from lineferry.client.operations import queries_of
from lineferry.config.remote import Remote


class RemoteCatalog:
    """Each call is one request, and sees the store as it is then. A property is asked once."""

    def __init__(self, catalog: type, remote: Remote, env: str | None) -> None:
        self._catalog = catalog
        self._remote = remote
        self._env = env

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in queries_of(self._catalog):
            raise AttributeError(f"A catalog has no attribute {name!r}")
        operation = queries_of(self._catalog)[name]

        def ask(*args: object, **kwargs: object) -> Any:
            given = operation.signature.bind(self, *args, **kwargs).arguments
            return operation.call(self._remote, given, self._env)

        is_property = isinstance(getattr(self._catalog, name), property)
        return vars(self).setdefault(name, ask() if is_property else ask)
