"""Keeps the secrets in a tool's output out of the store, and so out of all that comes from it.

A source reaches the store in three ways: by the names that it asks for, by its facts and by its
memory. `submit` puts each of them behind this module.
"""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from lineferry._util.masking import (
    masked,
    masked_document,
    masked_name,
    may_hold_a_secret,
    without_logins,
)
from lineferry.model import Inventory, Lineage, MemoryRecord, Result, Retirement, Statement
from lineferry.naming import Namer
from lineferry.sources import ScopedFact
from lineferry.sources.memory import Memory
from lineferry.summary import Notice

R = TypeVar("R", bound=MemoryRecord)
S = TypeVar("S", bound=msgspec.Struct)


class MaskingNamer(Namer):
    """Masks a name before it becomes a URN, in which a password can no longer be told."""

    def path(self, uri: str, *arguments: Any, **options: Any) -> str:
        return super().path(without_logins(masked_name(uri)), *arguments, **options)

    def verbatim(self, platform: str, name: str, *arguments: Any, **options: Any) -> str:
        # Databases end a text at NUL, or refuse it, and the table would not be found again.
        name = masked_name(name).replace("\0", "\ufffd")
        return super().verbatim(platform, name, *arguments, **options)


class MaskingMemory:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def recall(self, kind: type[R], key: str) -> R | None:
        return self._memory.recall(kind, key)

    def remember(self, key: str, record: MemoryRecord) -> None:
        is_safe = record.only_names and b"://" not in msgspec.msgpack.encode(record)
        self._memory.remember(key, record if is_safe else _masked(record))


def masked_facts(facts: Iterable[ScopedFact]) -> Iterator[ScopedFact]:
    for scope, fact in facts:
        if isinstance(fact, Result) and not (fact.message or fact.details or fact.url):
            yield scope, fact
        elif isinstance(fact, Statement):
            # Lineage is most of a project's bytes, and holds only names.
            safe = tuple(
                each if isinstance(each, Lineage) else _masked(each) for each in fact.facts
            )
            yield scope, fact if safe == fact.facts else msgspec.structs.replace(fact, facts=safe)
        else:
            yield scope, fact if isinstance(fact, Inventory | Retirement) else _masked(fact)


def masked_notices(notices: Iterable[Notice]) -> list[Notice]:
    return [Notice(each.kind, masked(each.subject), masked(each.reason)) for each in notices]


def _masked(record: S) -> S:
    encoded = msgspec.json.encode(record)
    if not may_hold_a_secret(encoded.decode()):
        return record
    plain = msgspec.json.decode(encoded)
    safe = masked_document(plain)
    return (
        record
        if safe == plain
        else msgspec.json.decode(msgspec.json.encode(safe), type=type(record))
    )
