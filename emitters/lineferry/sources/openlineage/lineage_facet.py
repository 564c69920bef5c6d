"""A job's `lineage` facet, restated as the inputs, outputs and column lineage of its event."""

import msgspec

from lineferry.sources.openlineage import facets
from lineferry.sources.openlineage.events import Event, EventDataset


def inputs_and_outputs(
    event: Event, read: facets.FacetReader
) -> tuple[list[EventDataset], list[EventDataset]]:
    inputs, outputs = list(event.inputs or ()), list(event.outputs or ())
    lineage = read(event.job.facets if event.job else None, "lineage", facets.LineageFacet)
    for entry in (lineage.entries or ()) if lineage else ():
        fields = {name: _tables(each.inputs) for name, each in (entry.fields or {}).items()}
        origins = [*_tables(entry.inputs), *(each for some in fields.values() for each in some)]
        named = dict.fromkeys((each.namespace or "", each.name or "") for each in origins)
        inputs += [EventDataset(namespace=namespace, name=name) for namespace, name in named]
        if entry.type == "DATASET":
            columns = {
                name: {"inputFields": [each for each in some if each.field]}
                for name, some in fields.items()
            }
            made = {"columnLineage": msgspec.Raw(msgspec.json.encode({"fields": columns}))}
            outputs.append(
                EventDataset(namespace=entry.namespace or "", name=entry.name or "", facets=made)
            )
    return inputs, outputs


def _tables(inputs: list[facets.LineageInput] | None) -> list[facets.LineageInput]:
    return [each for each in inputs or () if each.type == "DATASET"]
