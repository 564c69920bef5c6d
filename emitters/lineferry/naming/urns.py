"""Builds and takes apart URNs exactly as DataHub's SDK does, without importing it.

Released URNs never change. Warehouse tables get theirs from `Namer`, not from here.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote_plus

from lineferry.config.settings import ENVIRONMENTS

MAX_ENCODED_LENGTH = 512

_ESCAPES = {",": "%2C", "(": "%28", ")": "%29", "␟": "%E2%90%9F"}
_ESCAPING = str.maketrans(_ESCAPES)
_RESERVED = re.compile("[,()␟]")
_DATASET = re.compile(r"urn:li:dataset:\(urn:li:dataPlatform:([^,]+),(.+),([^,]+)\)", re.DOTALL)
_FLOW = re.compile(r"urn:li:dataFlow:\(([^,]+),([^,]+),([^,]+)\)")
_JOB = re.compile(rf"urn:li:dataJob:\(({_FLOW.pattern}),([^,]+)\)")
_SIMPLE = re.compile(r"urn:li:\w+:")
_EMPTY_PART = re.compile(r"[(,:],|,\)|:$")
# Most URNs are a short name or a digest. In 64 characters, neither part can be too long.
_PLAIN = re.compile(r"urn:li:(?!dataset:)[a-zA-Z]{1,64}:[\w.-]{1,64}", re.ASCII)
_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class DatasetParts(NamedTuple):
    platform: str
    name: str
    """As in the URN: escaped, and with the instance in front."""
    env: str


def escape(part: str) -> str:
    return part.translate(_ESCAPING) if _RESERVED.search(part) else part


def unescape(part: str) -> str:
    if "%" not in part:
        return part
    for character, escaped in _ESCAPES.items() if "%" in part else ():
        part = part.replace(escaped, character)
    return part


def guid(identity: Mapping[str, object]) -> str:
    """DataHub's digest of an identity. Keys without a value do not count."""
    text = _canonical_json({key: value for key, value in identity.items() if value is not None})
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


def platform(name: str) -> str:
    return f"urn:li:dataPlatform:{escape(name)}"


def platform_instance(platform_name: str, instance: str) -> str:
    return f"urn:li:dataPlatformInstance:({platform(platform_name)},{escape(instance)})"


def dataset(platform_name: str, name: str, env: str, instance: str | None = None) -> str:
    return f"urn:li:dataset:({platform(platform_name)},{_within(instance, name)},{env})"


def field(dataset_urn: str, column: str) -> str:
    return fields(dataset_urn, [column])[0]


def fields(dataset_urn: str, columns: Iterable[str]) -> list[str]:
    start = f"urn:li:schemaField:({dataset_urn},"
    return [f"{start}{each if each.isidentifier() else escape(each)})" for each in columns]


def flow(orchestrator: str, name: str, cluster: str, instance: str | None = None) -> str:
    return f"urn:li:dataFlow:({escape(orchestrator)},{_within(instance, name)},{escape(cluster)})"


def job(flow_urn: str, name: str) -> str:
    return f"urn:li:dataJob:({flow_urn},{escape(name)})"


def dashboard(tool: str, name: str, instance: str | None = None) -> str:
    return f"urn:li:dashboard:({tool},{_within(instance, name)})"


def assertion(identity: Mapping[str, object]) -> str:
    return f"urn:li:assertion:{guid(identity)}"


def run(run_id: str) -> str:
    return f"urn:li:dataProcessInstance:{escape(run_id)}"


def simple(entity: str, name: str) -> str:
    """The URN of a tag, term, domain, user or the like. A URN is returned as it is."""
    return name if _SIMPLE.match(name) else f"urn:li:{entity}:{escape(name.strip())}"


def entity_type(urn: str) -> str:
    return urn.split(":", 3)[2]


def is_dataset(text: str) -> bool:
    return _DATASET.fullmatch(text) is not None


def dataset_parts(urn: str) -> DatasetParts:
    if not (found := _DATASET.fullmatch(urn)):
        raise ValueError(f"{urn} is not a dataset's URN")
    return DatasetParts(*found.groups())


def job_parts(urn: str) -> tuple[str, str]:
    """The flow's URN and the job's id."""
    if not (found := _JOB.fullmatch(urn)):
        raise ValueError(f"{urn} is not a job's URN")
    return found[1], found[5]


def readable_name(urn: str) -> str:
    """What a person calls the entity: `db.orders`, `dag.task`, a tag's or an owner's name."""
    if found := _DATASET.fullmatch(urn) or _FLOW.fullmatch(urn):
        return unescape(found[2])
    if found := _JOB.fullmatch(urn):
        # Outside Airflow, a job's id is already its full name.
        return unescape(found[5] if found[2] == "openlineage" else f"{found[3]}.{found[5]}")
    return unescape(urn.split(":", 3)[3].rstrip(")").rpartition(",")[2])


@lru_cache(maxsize=4096)
def fault(urn: str) -> str | None:
    """Why DataHub would drop whatever is written to `urn`, while answering 200."""
    if _PLAIN.fullmatch(urn):
        return None
    # No ASCII character takes more than three when encoded.
    may_be_long = not urn.isascii() or len(urn) * 3 > MAX_ENCODED_LENGTH
    if may_be_long and not urn.startswith("urn:li:schemaField:"):
        length = len(quote_plus(urn, safe="*").replace("~", "%7E"))
        if length > MAX_ENCODED_LENGTH:
            return (
                f"its URN has {length} characters when encoded and DataHub takes "
                f"{MAX_ENCODED_LENGTH}; shorten the name, for a table under `aliases`"
            )
    if "␟" in urn or urn != urn.strip() or urn.count("(") != urn.count(")"):
        return "its URN has stray whitespace, parentheses or U+241F"
    if _EMPTY_PART.search(urn):
        return "a part of its URN is empty"
    if urn.startswith("urn:li:dataset:"):
        found = _DATASET.fullmatch(urn)
        if not found or found[3] not in ENVIRONMENTS:
            return f"its URN must end with one of the envs {', '.join(ENVIRONMENTS)}"
    return None


def _within(instance: str | None, name: str) -> str:
    return escape(f"{instance}.{name}" if instance else name)
