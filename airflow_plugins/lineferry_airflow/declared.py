"""Turns a task's inlets and outlets, of whichever library, into OpenLineage datasets."""

import logging
from dataclasses import dataclass, field
from typing import Any

from lineferry._util.masking import without_logins
from lineferry_airflow import compat
from lineferry_airflow.entities import Dataset, Urn
from lineferry_airflow.facets import Json, facet

log = logging.getLogger(__name__)

_DATAHUB_ENTITIES = "datahub_airflow_plugin.entities"
# Ends each template, so that Airflow takes it neither for a file's name nor for a Python literal.
_GUARD = "|"


@dataclass
class Declared:
    inputs: list[Json] = field(default_factory=list)
    outputs: list[Json] = field(default_factory=list)
    upstream_jobs: list[str] = field(default_factory=list)
    is_partial: bool = False
    """Something could not be read this time, so its absence says nothing."""


class UnreadableError(Exception):
    pass


class DeclarationReader:
    """Reads one try of one task, as it starts and again as it ends, since it may add outlets."""

    def __init__(self, context: Any | None) -> None:
        self._context = context
        self._rendered: dict[str, str] = {}
        self._warned: set[str] = set()

    def read(self, task: Any, *, may_render: bool = True) -> Declared:
        """The task's inlets and outlets. Without `may_render`, no new template is rendered."""
        self._task, self._may_render = task, may_render and self._context is not None
        declared = Declared()
        for entities, datasets in (task.inlets, declared.inputs), (task.outlets, declared.outputs):
            for entity in entities if isinstance(entities, list | tuple) else [entities]:
                try:
                    self._add(entity, datasets, declared)
                except Exception as error:
                    declared.is_partial = True
                    self._warn(entity, str(error))
        return declared

    def _add(self, entity: Any, datasets: list[Json], declared: Declared) -> None:
        is_inlet = datasets is declared.inputs
        if isinstance(entity, Urn) or _is_a(entity, _DATAHUB_ENTITIES, "Urn"):
            urn = self._render(entity.urn)
            if not urn.startswith("urn:li:dataJob:"):
                datasets.append(_dataset("datahub", urn, urn=urn))
            elif is_inlet:
                declared.upstream_jobs.append(urn)
            else:
                self._warn(entity, "a job can only be an inlet")
        elif _is_a(entity, "airflow", "AssetAlias", "DatasetAlias") and not is_inlet:
            datasets += map(_asset, compat.uris_behind_alias(entity, self._context))
        elif dataset := self._convert(entity):
            datasets.append(dataset)
        else:
            self._warn(entity, "it names no table or path; use lineferry_airflow.Dataset")

    def _convert(self, entity: Any) -> Json | None:
        if isinstance(entity, Dataset):
            return self._table(entity, env=entity.env, connection=entity.connection)
        if _is_a(entity, _DATAHUB_ENTITIES, "Dataset"):
            # That class fills in PROD, which must not overrule the configured env.
            return self._table(entity, env=None if entity.env == "PROD" else entity.env)
        if _is_a(entity, "openlineage", "Dataset"):
            from openlineage.client.serde import Serde

            names = {key: self._render(getattr(entity, key)) for key in ("namespace", "name")}
            return {**Serde.to_dict(entity), **names}
        if _is_a(entity, "airflow", "Asset", "AssetUriRef", "Dataset"):
            return _asset(self._render(entity.uri))
        if _is_a(entity, "airflow", "File"):
            return _asset(self._render(entity.url))
        if _is_a(entity, "airflow", "Table"):
            name = self._render(f"{entity.database}.{entity.name}")
            return {"namespace": self._render(entity.cluster), "name": name}
        return None

    def _table(self, entity: Any, **more: str | None) -> Json:
        given = {
            "platform": entity.platform,
            "name": entity.name,
            "platformInstance": entity.platform_instance,
            **more,
        }
        parts = {key: self._render(value) for key, value in given.items() if value}
        return _dataset(parts["platform"], parts["name"], **parts)

    def _render(self, text: str) -> str:
        if "{{" not in text and "{%" not in text:
            return text
        if text not in self._rendered:
            if not self._may_render:
                raise UnreadableError("its template cannot be rendered at this point")
            rendered = self._task.render_template(text + _GUARD, self._context)
            self._rendered[text] = compat.redact(str(rendered).removesuffix(_GUARD))
        return self._rendered[text]

    def _warn(self, entity: Any, reason: str) -> None:
        if (subject := without_logins(repr(entity))) not in self._warned:
            self._warned.add(subject)
            log.warning("lineferry leaves out %s: %s.", subject, reason.rstrip("."))


def _is_a(entity: object, package: str, *names: str) -> bool:
    """`isinstance`, for classes that move between releases or may not be installed."""
    return any(
        kind.__name__ in names and kind.__module__.startswith(package)
        for kind in type(entity).__mro__
    )


def _asset(uri: str) -> Json:
    uri = without_logins(uri)
    return _dataset("airflow", uri, uri=uri)


def _dataset(namespace: str, name: str, /, **identity: str) -> Json:
    return {"namespace": namespace, "name": name, "facets": {"lineferry": facet(**identity)}}
