"""Asks DataHub which tables it knows from somebody other than us."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lineferry.datahub.aspects import Json
from lineferry.datahub.delivery.client import Client
from lineferry.datahub.delivery.removal import is_only_a_title
from lineferry.store.proposals import Proposals
from lineferry.store.results import env_of
from lineferry.summary import Progress

_BATCH_SIZE = 200
_DESCRIPTIONS = {"status", "container", "subTypes", "datasetProperties"}


class DataHubTables:
    """Tells DataHub's own tables from those that lineferry made there."""

    def __init__(self, client: Client, proposals: Proposals, progress: Progress) -> None:
        self._client = client
        self._proposals = proposals
        self._progress = progress

    def known(self, tables: Sequence[str]) -> set[str]:
        """The tables that have an aspect which we never sent. Our own writes do not count."""
        return {
            urn
            for urn, aspects in self._read(tables, {"datasetKey", *_DESCRIPTIONS})
            if not aspects.get("status", {}).get("removed")
            and not all(self._is_ours(urn, aspect) for aspect in aspects)
        }

    def copies(self, tables: Sequence[str]) -> set[str]:
        """Those that stand for themselves in their env, and not for a table of another.

        Such a table was made by lineferry from another home, or dbt builds it in that env.
        """
        found = set(tables)
        for urn, aspects in self._read(tables, {"upstreamLineage", *_DESCRIPTIONS}):
            upstreams = aspects.pop("upstreamLineage", {}).get("upstreams", ())
            models = (e["dataset"] for e in upstreams if ":dataPlatform:dbt," in e["dataset"])
            properties = aspects.pop("datasetProperties", {})
            is_described = bool(aspects) or not is_only_a_title(urn, properties)
            if is_described and env_of(urn) not in map(env_of, models):
                found.discard(urn)
        return found

    def _read(
        self, tables: Sequence[str], aspects: set[str]
    ) -> Iterator[tuple[str, dict[str, Json]]]:
        for start in range(0, len(tables), _BATCH_SIZE):
            batch = tables[start : start + _BATCH_SIZE]
            found: dict[str, dict[str, Json]] = defaultdict(dict)
            for (urn, aspect), value in self._client.read(dict.fromkeys(batch, aspects)).items():
                found[urn][aspect] = value
            yield from found.items()
            self._progress("Asking DataHub", start + len(batch), len(tables))

    def _is_ours(self, urn: str, aspect: str) -> bool:
        # Any write makes the key, whether or not it was sent.
        if aspect == "datasetKey":
            return self._proposals.has_any_for(urn)
        return self._proposals.value(urn, aspect) is not None
