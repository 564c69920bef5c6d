"""Keeps the secrets in a tool's output out of the store, and so out of all that comes from it.

A source reaches the store in three ways: by the names that it asks for, by its facts and by its
memory. `submit` puts each of them behind this module.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from lineferry._util.masking import (
    masked,
    masked_document,
    masked_name,
    may_hold_a_secret,
    without_logins,
)
from lineferry.model import (
    NO_LABELS,
    Inventory,
    Lineage,
    MemoryRecord,
    Model,
    Restatement,
    Retirement,
    Statement,
)
from lineferry.naming import Namer
from lineferry.sources import ScopedFact
from lineferry.sources.memory import Memory
from lineferry.summary import Notice

R = TypeVar("R", bound=MemoryRecord)
S = TypeVar("S", bound=msgspec.Struct)

# Names are most of a project's bytes, and the namer has seen to them.
_NAME_FIELDS = frozenset(
    ("urn", "id", "table", "check", "of", "flow", "inputs", "outputs", "after", "column_lineage")
)
_ONLY_NAMES = frozenset({Lineage, Restatement, Inventory, Retirement})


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
        self._memory.remember(key, _masked(record, record.quoted_text()))


def masked_facts(facts: Iterable[ScopedFact]) -> Iterator[ScopedFact]:
    for scope, fact in facts:
        if isinstance(fact, Statement):
            safe = tuple(map(_masked_fact, fact.facts))
            yield scope, fact if safe == fact.facts else msgspec.structs.replace(fact, facts=safe)
        else:
            yield scope, _masked_fact(fact)


def masked_notices(notices: Iterable[Notice]) -> list[Notice]:
    return [Notice(each.kind, masked(each.subject), masked(each.reason)) for each in notices]


def _masked_fact(fact: S) -> S:
    if type(fact) in _ONLY_NAMES:
        return fact
    text = _text_fields(type(fact))(fact)
    if isinstance(fact, Model):
        labels = [each.labels for each in fact.columns if each.labels is not NO_LABELS]
        text = (text, labels, {each.description for each in fact.columns})
    return _masked(fact, text)


@cache
def _text_fields(kind: type[msgspec.Struct]) -> Callable[[object], object]:
    """Gets all but the names, so that a new field is searched without being listed anywhere."""
    skipped = {*_NAME_FIELDS, "columns"} if kind is Model else _NAME_FIELDS
    return attrgetter(*(name for name in kind.__struct_fields__ if name not in skipped))


def _masked(record: S, text: object) -> S:
    """`text` is the part of the record that could hold a secret. Hardly any does."""
    if not may_hold_a_secret(msgspec.json.encode(text).decode()):
        return record
    plain = msgspec.json.decode(msgspec.json.encode(record))
    safe = masked_document(plain)
    if safe == plain:
        return record
    return msgspec.json.decode(msgspec.json.encode(safe), type=type(record))
