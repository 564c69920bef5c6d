"""Finds nodes by what a person types."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from lineferry._util.text import plain
from lineferry.errors import InputError
from lineferry.model import Column
from lineferry.naming import canonical_platform, urns
from lineferry.queries.graph import Graph
from lineferry.queries.nodes import kind_of, platform_of

_CANDIDATES_SHOWN = 10
_LONGEST_PATTERN = 200


class UnknownNameError(InputError):
    """A name fits no table or column, or fits several."""

    def __init__(self, message: str, candidates: Sequence[str] = ()) -> None:
        lines = [message, *(f"  {each}" for each in candidates[:_CANDIDATES_SHOWN])]
        if len(candidates) > _CANDIDATES_SHOWN:
            lines.append(f"  and {len(candidates) - _CANDIDATES_SHOWN:,} more")
        super().__init__("\n".join(map(plain, lines)))
        self.candidates = tuple(candidates)


class _Searchable(msgspec.Struct, gc=False):
    name: str = ""
    description: str = ""
    columns: tuple[Column, ...] = ()


def empty_store(home: Path) -> str:
    return f"The store in {home} is empty. Run `lineferry ingest`, or name another with --home."


class Lookup:
    def __init__(self, db: sqlite3.Connection, graph: Graph) -> None:
        self._db = db
        self._graph = graph

    def resolve(self, text: str) -> str:
        """The node named by a URN, a name's tail, or either behind `platform:`."""
        text = text.strip().encode(errors="replace").decode()
        matches = self._by_urn(text) if text.startswith("urn:li:") else self._by_name(text)
        if len(matches) == 1:
            return matches[0]
        if matches:
            advice = "Give more of the name, `platform:name` or the URN:"
            raise UnknownNameError(f"`{text}` fits {len(matches):,} names. {advice}", matches)
        similar = self._similar(text)
        advice = "Similar names:" if similar else "`lineferry status` lists the tables."
        raise UnknownNameError(f"Nothing is called `{text}`. {advice}", similar)

    def search(self, text: str) -> list[str]:
        """Nodes that hold every word: first in the name, then in a column's, then in prose."""
        words = text.casefold().split()
        ranks: dict[str, tuple[int, int]] = {}
        rows = self._db.execute("SELECT node, name, body FROM entities WHERE kind != 'flow'")
        for urn, name, body in rows:
            node, rank = self._graph.node(urn), _search_rank(words, urn, name, body)
            if rank is not None:
                ranks[node] = min((rank, len(name)), ranks.get(node, (rank, len(name))))
        return sorted(ranks, key=lambda node: (ranks[node], node))

    def _by_urn(self, urn: str) -> list[str]:
        query = "SELECT 1 FROM entities WHERE urn = ? AND kind != 'flow'"
        return [self._graph.node(urn)] if self._db.execute(query, [urn]).fetchone() else []

    def _by_name(self, text: str) -> list[str]:
        if matches := self._best(text, None):
            return matches
        platform, _, name = text.partition(":")
        return self._best(name.removeprefix("//").rstrip("/"), canonical_platform(platform))

    def _best(self, tail: str, platform: str | None) -> list[str]:
        """Tables come before tasks, their own names before dbt's, whole names before tails."""
        ranked: dict[tuple[bool, ...], set[str]] = {}
        for urn, name in self._ending_with(tail) if tail else ():
            before = name[: -len(tail)]
            if before[-1:] in ("", ".", "/") and platform in (None, platform_of(urn)):
                node = self._graph.node(urn)
                rank = (kind_of(urn) != "table", node != urn, not name.endswith(tail), bool(before))
                ranked.setdefault(rank, set()).add(node)
        if not ranked:
            return []
        best = min(ranked)
        # Letter case tells two whole names apart, but a tail might mean either half of a split.
        rivals = ranked.get((*best[:2], True, True), set()) if best[3] else set()
        return sorted(ranked[best] | rivals)

    def _ending_with(self, tail: str) -> Iterable[tuple[str, str]]:
        # SQL only sifts: a URN escapes some characters, and LIKE folds the case of ASCII alone.
        ending = re.sub(r"\W+", "%", tail.rpartition(".")[2][-_LONGEST_PATTERN:], flags=re.ASCII)
        rows = self._db.execute(
            """SELECT DISTINCT urn FROM entities WHERE urn GLOB 'urn:li:dataset:*' AND urn LIKE ?
               UNION ALL SELECT DISTINCT urn FROM entities WHERE urn GLOB 'urn:li:dataJob:*'""",
            [f"%{ending},%"],
        )
        named = [(urn, urns.readable_name(urn)) for (urn,) in rows] + self._dashboards()
        return [(urn, name) for urn, name in named if name.lower().endswith(tail.lower())]

    def _dashboards(self) -> list[tuple[str, str]]:
        query = "SELECT urn, name FROM entities WHERE urn GLOB 'urn:li:dashboard:*'"
        return self._db.execute(query).fetchall()

    def _similar(self, text: str) -> list[str]:
        from difflib import get_close_matches

        wanted = _last_part(urns.readable_name(text) if urns.is_dataset(text) else text)
        by_last_part: dict[str, set[str]] = {}
        for urn, name in self._db.execute("SELECT node, name FROM entities WHERE kind != 'flow'"):
            by_last_part.setdefault(_last_part(name), set()).add(self._graph.node(urn))
        close = get_close_matches(wanted, by_last_part, 5, cutoff=0.7)
        holding = sorted((part for part in by_last_part if wanted and wanted in part), key=len)
        parts = dict.fromkeys(close + holding[:5])
        return [node for part in parts for node in sorted(by_last_part[part])]


def _last_part(name: str) -> str:
    return name.replace("/", ".").rpartition(".")[2].rpartition(":")[2].lower()


def _search_rank(words: Sequence[str], urn: str, name: str, body: bytes | None) -> int | None:
    if words == [_last_part(name)]:
        return 0
    said = msgspec.json.decode(body, type=_Searchable) if body else _Searchable()
    layers = (
        (platform_of(urn), name, said.name),
        (column.name for column in said.columns),
        (said.description, *(column.description for column in said.columns)),
    )
    for rank, layer in enumerate(layers, start=1):
        text = " ".join(layer).casefold()
        if not (words := [word for word in words if word not in text]):
            return rank
    return None
