"""Names the platforms that DataHub does not ship, which its pages would otherwise leave blank."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from lineferry.datahub.aspects import to_ascii_json
from lineferry.datahub.delivery import failures
from lineferry.datahub.delivery.client import Change, Client
from lineferry.naming import urns

_ASPECT = "dataPlatformInfo"
_NAME_A_PLATFORM = ("datasetKey", "dataPlatformInstance")
# The title, the type, and the delimiter at which DataHub cuts a name into a browse path.
_PLATFORMS = {
    "abs": ("Azure Blob Storage", "FILE_SYSTEM", "/"),
    "duckdb": ("DuckDB", "RELATIONAL_DB", "."),
    "openlineage": ("OpenLineage", "OTHERS", "."),
    "python": ("Python", "OTHERS", "."),
    "soda": ("Soda", "OTHERS", "."),
}


class PlatformNames:
    """Offers each name once, ahead of the first entity that needs it, and overwrites none."""

    def __init__(self, client: Client, unnamed: Iterable[str] = _PLATFORMS) -> None:
        self._client = client
        self.unnamed = set(unnamed)

    def offer_for(self, changes: Sequence[Change]) -> None:
        used = self.unnamed & _platforms_in(changes)
        if not used:
            return
        # A name is only a courtesy, and few tokens may write one.
        with suppress(failures.ForbiddenError, failures.RejectedError, failures.ServerFaultError):
            known = self._client.read({urns.platform(name): {_ASPECT} for name in used})
            named = [_naming(name) for name in sorted(used)]
            if lacking := [each for each in named if (each.urn, _ASPECT) not in known]:
                self._client.send(lacking)
        self.unnamed -= used


def _platforms_in(changes: Sequence[Change]) -> set[str]:
    keys = b"".join(each.json for each in changes if each.aspect in _NAME_A_PLATFORM)
    flows = "".join(each.urn for each in changes if each.aspect == "dataFlowInfo")
    return {
        name
        for name in _PLATFORMS
        if f':dataPlatform:{name}"'.encode() in keys or f":dataFlow:({name}," in flows
    }


def _naming(name: str) -> Change:
    title, kind, delimiter = _PLATFORMS[name]
    info = {"name": name, "displayName": title, "type": kind, "datasetNameDelimiter": delimiter}
    return Change(urns.platform(name), _ASPECT, to_ascii_json(info))
