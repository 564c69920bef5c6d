"""The URNs and owners of a project's nodes, as its ingest gives them."""

from typing import cast

from msgspec import structs

from lineferry.config.settings import Settings
from lineferry.impact.pairing import Pairing
from lineferry.impact.versions import parents_of
from lineferry.model import MemoryRecord, ProjectDefinition
from lineferry.naming import Namer, platform_of_tool, urns
from lineferry.sources import Context
from lineferry.sources.base import Recorded
from lineferry.sources.dbt.artifacts import Manifest, ManifestNode
from lineferry.sources.dbt.labels import Labeller
from lineferry.sources.dbt.names import DbtNames
from lineferry.sources.dbt.options import DbtOptions
from lineferry.sources.memory import R
from lineferry.sources.times import Times
from lineferry.summary import Notices


class _NoMemory:
    def recall(self, kind: type[R], key: str) -> R | None:
        return None

    def remember(self, key: str, record: MemoryRecord) -> None:
        pass


class Identities:
    """Gives each node the URN that the store recorded, or else that of a default recipe."""

    def __init__(
        self,
        pairing: Pairing,
        manifest: Manifest,
        recorded: ProjectDefinition | None,
        settings: Settings,
        env: str,
    ) -> None:
        self._pairing = pairing
        self._urns = {node.id: node.urn for node in recorded.nodes} if recorded else {}
        options = DbtOptions(manifest_path="unused", env=env)
        notices, memory = Notices(), _NoMemory()
        nothing = cast(Recorded, None)  # Naming never asks what is recorded.
        context = Context(
            settings,
            Namer(settings),
            memory,
            nothing,
            Times(memory, notices),
            notices,
            lambda *_: None,
        )
        platform = platform_of_tool(manifest.metadata.adapter_type or "")
        self._names = DbtNames(options, context, pairing.head.project.name, platform, None)
        self._labeller = Labeller(options, notices)
        self._manifest = manifest

    def of_node(self, unique_id: str) -> str:
        """The URN of its table in production or, for an ephemeral model, of the model."""
        if unique_id not in self._urns:
            node = self._in_base(unique_id)
            is_inlined = node.config.materialized == "ephemeral"
            names = self._names
            self._urns[unique_id] = (
                names.on_dbt(names.dbt_name(node)) if is_inlined else names.table_of(node)
            )
        return self._urns[unique_id]

    def of_test(self, test: ManifestNode, parent: str) -> str:
        has_several = len(parents_of(test)) > 1
        return self._names.assertion(test.unique_id, parent if has_several else None)

    def of_exposure(self, exposure: ManifestNode) -> str:
        return urns.dashboard("dbt", exposure.unique_id, self._names.instance)

    def owners(self, unique_id: str) -> tuple[str, ...]:
        node = _described(self._manifest, unique_id) or _described(
            self._pairing.base.manifest, unique_id
        )
        owners = self._labeller.for_node(node).owners if node else ()
        return tuple(urns.readable_name(owner.urn) for owner in owners)

    def _in_base(self, unique_id: str) -> ManifestNode:
        if node := _described(self._pairing.base.manifest, unique_id):
            return node
        node = _described(self._manifest, unique_id)
        assert node is not None
        database, schema, _ = self._pairing.place_in_base(
            (node.database or "", node.schema or "", "")
        )
        if (database, schema) == (node.database or "", node.schema or ""):
            return node
        return structs.replace(node, database=database, schema=schema, relation_name=None)


def _described(manifest: Manifest | None, unique_id: str) -> ManifestNode | None:
    sections = (manifest.nodes, manifest.sources, manifest.exposures) if manifest else ()
    return next((each[unique_id] for each in sections if each and unique_id in each), None)
