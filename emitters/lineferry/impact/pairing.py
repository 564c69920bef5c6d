"""Lines up two versions of a project, which may have been compiled for different targets."""

import re
from collections import defaultdict
from collections.abc import Iterator

from lineferry._util.masking import HIDDEN, masked_sql
from lineferry.impact.versions import ProjectVersion, is_source
from lineferry.model import NodeDefinition
from lineferry.sources.dbt.definitions import PLACES
from lineferry.sql import Name
from lineferry.sql.meaning import without_moments

_WORD_BREAKS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte in b"_$" else 32 for byte in range(256)
)


class Pairing:
    """Tells what differs between two versions only because their targets do."""

    def __init__(self, base: ProjectVersion, head: ProjectVersion) -> None:
        self.base, self.head = base, head
        self._in_base: list[dict[str, dict[str, None]]] = [defaultdict(dict), defaultdict(dict)]
        """For databases and for schemas: what each of the head's is called in the base."""
        for new in head.nodes.values():
            old = base.nodes.get(new.id)
            if (
                old
                and old.relation
                and new.relation
                and not is_source(new)
                and not has_moved(old, new)
            ):
                for level, names in enumerate(self._in_base):
                    names[new.relation[level].lower()][old.relation[level]] = None
        self._mentions: dict[str, list[str]] | None = None

    def place_in_base(self, name: Name) -> Name:
        """A table's name, with production's database and schema in place of those of CI."""
        parts = list(name)
        for level, names in enumerate(self._in_base):
            at = len(parts) - 3 + level
            if at >= 0 and (known := names.get(parts[at].lower())):
                parts[at] = next(iter(known))
        return tuple(parts)

    def is_same_source(self, old: NodeDefinition, new: NodeDefinition) -> bool:
        for level, key in enumerate(("database", "schema")):
            before, after = old.relation[level], new.relation[level]
            follows_target = key in old.settings and old.settings[key] == new.settings.get(key)
            is_renamed = before in self._in_base[level].get(after.lower(), ())
            if before.lower() != after.lower() and not (follows_target or is_renamed):
                return False
        same_files = old.settings.get("external") == new.settings.get("external")
        return same_files and old.relation[2].lower() == new.relation[2].lower()

    def has_same_text(self, old: NodeDefinition, new: NodeDefinition) -> bool:
        """Whether their SQL differs at most in where the project's tables are."""
        if old.sql is None or new.sql is None or set(old.parents) != set(new.parents):
            return False
        if old.sql == new.sql:
            return True
        sql = new.sql
        for node in (new, *self.head.inlined_parents(new)):
            before = self.base.nodes.get(node.id)
            if before and before.relation_name and node.relation_name:
                sql = sql.replace(node.relation_name, before.relation_name)
        is_unedited = (old.code, old.macros) == (new.code, new.macros)
        if is_unedited and "moments" in new.traits and "variables" not in new.traits:
            return without_moments(old.sql) == without_moments(sql)
        # The store has masked its SQL.
        is_masked = HIDDEN in old.sql and is_unedited
        return old.sql == (masked_sql(sql) if is_masked and not self.base.manifest else sql)

    def may_name(self, node: NodeDefinition) -> Iterator[str]:
        """The head's nodes whose SQL may read this one's table without `ref()` or `source()`."""
        if self._mentions is None:
            self._mentions = self._find_mentions()
        if node.relation:
            words = _words(node.relation[-1])
            yield from self._mentions.get(words[-1].decode() if words else "", ())

    def _find_mentions(self) -> dict[str, list[str]]:
        nodes = (*self.base.nodes.values(), *self.head.nodes.values())
        tables = {
            word for node in nodes if node.relation for word in _words(node.relation[-1])[-1:]
        }
        found = defaultdict(list)
        for node in self.head.nodes.values():
            if (sql := node.sql or self._earlier_sql(node)) is None:
                continue
            for parent in self.head.inlined_parents(node):
                sql = sql.replace(parent.relation_name, " ") if parent.relation_name else sql
            for word in tables.intersection(_words(sql)):
                if _stands_as_table(word.decode(), sql):
                    found[word.decode()].append(node.id)
        return found

    def _earlier_sql(self, node: NodeDefinition) -> str | None:
        old = self.base.nodes.get(node.id)
        return old.sql if old else None


def has_moved(old: NodeDefinition, new: NodeDefinition) -> bool:
    """Whether its settings, and not just the target, give it another name."""
    is_edited = any(old.settings.get(key) != new.settings.get(key) for key in PLACES)
    return is_edited and old.relation != new.relation and bool(old.relation and new.relation)


def _words(text: str) -> list[bytes]:
    return text.lower().encode(errors="replace").translate(_WORD_BREAKS).split()


def _stands_as_table(word: str, sql: str) -> bool:
    """Whether the word may name a table in the SQL, and not only a CTE."""
    lower = sql.lower()
    is_cte = re.search(
        rf"(with|,)\s*{re.escape(word)}\s+as\s*\(\s*(?!select\s+\*\s+from\s+{re.escape(word)}\b)",
        lower,
    )
    return not is_cte or re.search(rf"""\.\s*["`\[]?{re.escape(word)}\b""", lower) is not None
