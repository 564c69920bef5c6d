"""Runs transformers from DataHub's registry over a whole run's aspects."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import msgspec

from lineferry.config.documents import suggest
from lineferry.config.recipe import Block
from lineferry.config.server import Server
from lineferry.datahub.aspects import Aspect, Json, Mode
from lineferry.datahub.aspects.labels import SHARED_MODES
from lineferry.datahub.delivery.client import Client, load_sdk
from lineferry.datahub.projection import Rewrite
from lineferry.errors import InputError
from lineferry.naming import urns

_SLOT = "lineferry_slot"


class DataHubTransformers:
    def __init__(
        self, blocks: Sequence[Block], server: Server | None, pipeline_name: str | None
    ) -> None:
        load_sdk()
        from datahub.ingestion.api.common import PipelineContext

        context = PipelineContext("lineferry", pipeline_name=pipeline_name)
        # Given to the constructor, the graph would be asked at once, and DataHub may be down.
        context.graph = Client(server).emitter.to_graph() if server else None
        self._file = blocks[0].file
        self._transformers = [_create(block, context) for block in blocks]

    def for_source(self, *, has_models: bool) -> Rewrite:
        return partial(self._rewrite, has_models)

    def _rewrite(self, has_models: bool, groups: Sequence[list[Aspect]]) -> list[list[Aspect]]:
        from datahub.ingestion.api.common import EndOfStream, RecordEnvelope

        rewritten: list[list[Aspect]] = [[] for _ in groups]
        group_of: dict[str, int] = {}
        envelopes: list[Any] = []
        for number, group in enumerate(groups):
            for aspect in group:
                # DataHub's dbt source only patches warehouse tables, which transformers pass by.
                if (has_models and _is_warehouse_table(aspect.urn)) or (
                    aspect.mode is Mode.PATCH and aspect.name not in SHARED_MODES
                ):
                    rewritten[number].append(aspect)
                else:
                    group_of.setdefault(aspect.urn, number)
                    metadata = {
                        "workunit_id": f"{aspect.urn}-{aspect.name}",
                        _SLOT: (number, aspect),
                    }
                    envelopes.append(RecordEnvelope(_to_sdk(aspect), metadata))
        envelopes.append(RecordEnvelope(EndOfStream(), {"workunit_id": "end-of-stream"}))
        for envelope in self._run(envelopes):
            number, before = envelope.metadata.get(_SLOT, (None, None))
            if after := _from_sdk(envelope.record, before):
                rewritten[group_of.get(after.urn, 0) if number is None else number].append(after)
        return rewritten

    def _run(self, envelopes: Any) -> Iterator[Any]:
        for transformer in self._transformers:
            envelopes = transformer.transform(envelopes)
        try:
            yield from envelopes
        except Exception as error:
            raise InputError(
                f"{self._file}, transformers: a transformer failed, so nothing was recorded: "
                f"{type(error).__name__}: {error}"
            ) from error


def _create(block: Block, context: Any) -> Any:
    from datahub.ingestion.transformer.transform_registry import transform_registry

    known = sorted(transform_registry.mapping)
    if block.name not in known and "." not in block.name:
        raise block.error(
            f"DataHub has no transformer `{block.name}`. {suggest(block.name, known)}"
        )
    try:
        return transform_registry.get(block.name).create(block.config, context)
    except Exception as error:
        faults = getattr(error, "errors", None)
        cause = str(error)
        if callable(faults):
            # pydantic's own text repeats the values, which may be secrets.
            cause = "; ".join(f"{'.'.join(map(str, f['loc']))}: {f['msg']}" for f in faults())
        raise block.error(
            f"DataHub cannot set up `{block.name}` ({cause}). Check its config."
        ) from error


def _is_warehouse_table(urn: str) -> bool:
    return urns.is_dataset(urn) and urns.dataset_parts(urn).platform != "dbt"


def _to_sdk(aspect: Aspect) -> Any:
    from datahub.emitter.aspect import ASPECT_MAP
    from datahub.emitter.mcp import MetadataChangeProposalWrapper
    from datahub.emitter.serialization_helper import post_json_transform

    value = ASPECT_MAP[aspect.name].from_obj(post_json_transform(aspect.value))
    return MetadataChangeProposalWrapper(entityUrn=aspect.urn, aspect=value)


def _from_sdk(record: Any, before: Aspect | None) -> Aspect | None:
    from datahub.emitter.serialization_helper import pre_json_transform

    if getattr(record, "aspect", None) is None:
        return None
    urn, name = record.entityUrn, record.aspectName
    if record.changeType == "PATCH":
        patch = msgspec.json.decode(record.aspect.value)
        operations = patch["patch"] if isinstance(patch, dict) else patch
        return Aspect(urn, name, {"operations": operations}, Mode.PATCH, urns.guid(operations[0]))
    value: Json = _timeless(pre_json_transform(record.aspect.to_obj()))
    if before and (before.urn, before.name) == (urn, name):
        return Aspect(urn, name, value, before.mode, before.key)
    fallback = Mode.FILL if _is_warehouse_table(urn) else Mode.REPLACE
    return Aspect(urn, name, value, SHARED_MODES.get(name, fallback))


def _timeless(value: Json) -> Json:
    """The aspect without the times that transformers add, which would make each run a change."""
    if "terms" in value or "owners" in value:
        for stamp in ("auditStamp", "lastModified"):
            if stamp in value:
                value[stamp] |= {"time": 0}
    return value
