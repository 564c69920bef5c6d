"""The tags, owners and other labels of dbt's nodes and columns."""

import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec

from lineferry.model import NO_LABELS, Labels, Owner
from lineferry.naming import urns
from lineferry.sources.dbt.artifacts import DocumentedColumn, ManifestNode
from lineferry.sources.dbt.meta import MetaMapper
from lineferry.sources.dbt.options import DbtOptions
from lineferry.sources.dbt.project import meta_of, tags_of
from lineferry.summary import Notices


class Labeller:
    def __init__(self, options: DbtOptions, notices: Notices) -> None:
        self._options = options
        self._notices = notices
        prefix, strip = options.tag_prefix, options.strip_user_ids_from_email
        self._for_nodes = MetaMapper(options.meta_mapping, prefix, strip)
        self._for_columns = MetaMapper(options.column_meta_mapping, prefix, strip)
        self._for_query_tags = MetaMapper(options.query_tag_mapping, prefix, strip)

    def for_node(self, node: ManifestNode) -> Labels:
        options, meta = self._options, meta_of(node)
        labels = self._from(node, meta, self._for_nodes, node.unique_id)
        if options.query_tag_mapping and options.enable_query_tag_mapping:
            warn = partial(self._notices.warn, node.unique_id)
            labels |= Labels(tags=self._for_query_tags.labels(_query_tags(node), warn).tags)
        owners = labels.owners or self._owners(node, meta)
        return msgspec.structs.replace(
            labels,
            owners=owners if options.enable_owner_extraction else (),
            overwrite=options.write_semantics == "OVERRIDE",
        )

    def for_column(self, node: ManifestNode, column: DocumentedColumn) -> Labels:
        subject = f"{node.unique_id}.{column.name}"
        labels = self._from(column, meta_of(column), self._for_columns, subject)
        if labels.owners or labels.domains or labels.links:
            self._notices.skip(subject, "DataHub gives a column no owner, domain or link")
            labels = Labels(labels.tags, labels.terms, structured=labels.structured)
        return labels

    def _from(
        self, described: Any, meta: dict[str, Any], mapper: MetaMapper, subject: str
    ) -> Labels:
        labels = NO_LABELS
        if tags := tags_of(described):
            prefixed = (urns.simple("tag", self._options.tag_prefix + tag) for tag in tags)
            labels = Labels(tags=tuple(dict.fromkeys(prefixed)))
        if meta and self._options.enable_meta_mapping:
            labels |= mapper.labels(meta, partial(self._notices.warn, subject))
        return labels

    def _owners(self, node: ManifestNode, meta: dict[str, Any]) -> tuple[Owner, ...]:
        names = _listed(meta.get("owner"))
        if node.owner:
            by_name = (node.owner.name or "").lower().replace(" ", "_")
            names = _listed(node.owner.email or by_name)
        owners = []
        for name in names:
            if not isinstance(name, str):
                self._notices.skip(
                    node.unique_id, "its `meta.owner` is not a name or a list of names"
                )
                continue
            pattern = self._options.owner_extraction_pattern
            if pattern and (found := re.match(pattern, name)):
                name = found["owner"] or name
            owners.append(self._for_nodes.owner(name, "DATAOWNER", source=None))
        return tuple(owner for owner in dict.fromkeys(owners) if not owner.urn.endswith(":"))


def _listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _query_tags(node: ManifestNode) -> dict[str, Any]:
    """The JSON object in the node's Snowflake query tag, if there is one."""
    tags = node.query_tag or node.config.query_tag
    if isinstance(tags, str):
        try:
            tags = msgspec.json.decode(tags)
        except msgspec.DecodeError:
            return {}
    return tags if isinstance(tags, dict) else {}
