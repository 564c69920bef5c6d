"""Finds nodes by what a person types."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from lineferry._util.text import plain
from lineferry.config.home import Home
from lineferry.config.remote import find_remote
from lineferry.config.settings import load_settings
from lineferry.config.store import STORE_VARIABLE, StoreLocation, find_store, where
from lineferry.errors import InputError
from lineferry.model import Column
from lineferry.naming import canonical_platform, urns
from lineferry.queries.graph import Graph, is_table
from lineferry.queries.nodes import kind_of, platform_of
from lineferry.store import Store
from lineferry.store.results import env_of

_CANDIDATES_SHOWN = 10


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


def empty_store(location: StoreLocation) -> str:
    other = "--home" if isinstance(location, Path) else STORE_VARIABLE
    return (
        f"The store in {where(location)} is empty. "
        f"Run `lineferry ingest`, or name another with {other}."
    )


def empty_catalog(home: Home) -> str:
    """The same for what `open_catalog` opens, which may be a server."""
    if remote := find_remote():
        return f"The store of {remote.url} is empty. Run `lineferry ingest`."
    return empty_store(find_store(home))


class Lookup:
    def __init__(self, store: Store, graph: Graph, env: str | None = None) -> None:
        """With an `env`, a name fits only the tables in it."""
        self._entities = store.entities
        self._graph = graph
        self._env = env

    def admits(self, urn: str) -> bool:
        return self._env is None or not is_table(urn) or env_of(urn) == self._env

    def matches(self, text: str) -> list[str]:
        text = _tidied(text)
        return self._by_urn(text) if text.startswith("urn:li:") else self._by_name(text)

    def resolve(self, text: str) -> str:
        """The node named by a URN, a name's tail, or either behind `platform:`.

        Where a name fits tables in several envs, the one in the settings is meant.
        """
        text = _tidied(text)
        matches = self.matches(text)
        envs = {env_of(urn) for urn in matches if is_table(urn)}
        if len(envs) > 1 and (usual := load_settings(with_alerts=False).env) in envs:
            matches, envs = [urn for urn in matches if env_of(urn) == usual], {usual}
        if len(matches) == 1:
            return matches[0]
        if matches:
            more = "an env with --env" if len(envs) > 1 else "more of the name"
            advice = f"Give {more}, `platform:name` or the URN:"
            raise UnknownNameError(f"`{text}` fits {len(matches):,} names. {advice}", matches)
        similar, where = self._similar(text), f" in {self._env}" if self._env else ""
        advice = "Similar names:" if similar else "`lineferry status` lists the tables."
        raise UnknownNameError(f"Nothing{where} is called `{text}`. {advice}", similar)

    def search(self, text: str) -> list[str]:
        """Nodes that hold every word: first in the name, then in a column's, then in prose."""
        words = text.casefold().split()
        ranks: dict[str, tuple[int, int]] = {}
        for urn, name, body in self._entities.searchable():
            node, rank = self._graph.node(urn), _search_rank(words, urn, name, body)
            if rank is not None and self.admits(node):
                ranks[node] = min((rank, len(name)), ranks.get(node, (rank, len(name))))
        return sorted(ranks, key=lambda node: (ranks[node], node))

    def _by_urn(self, urn: str) -> list[str]:
        is_node = self._entities.has(urn) and not urn.startswith("urn:li:dataFlow:")
        return [self._graph.node(urn)] if is_node else []

    def _by_name(self, text: str) -> list[str]:
        if matches := self._best(text, None):
            return matches
        platform, _, name = text.partition(":")
        return self._best(name.removeprefix("//").rstrip("/"), canonical_platform(platform))

    def _best(self, tail: str, platform: str | None) -> list[str]:
        """The best matches: tables before tasks, own names before dbt's, whole before tails."""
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
        datasets = self._entities.datasets_that_may_end_with(tail.rpartition(".")[2])
        named = [(urn, urns.readable_name(urn)) for urn in datasets if self.admits(urn)]
        named += self._entities.of_type("dataJob") + self._entities.of_type("dashboard")
        return [(urn, name) for urn, name in named if name.lower().endswith(tail.lower())]

    def _similar(self, text: str) -> list[str]:
        from difflib import get_close_matches

        wanted = _last_part(urns.readable_name(text) if urns.is_dataset(text) else text)
        by_last_part: dict[str, set[str]] = {}
        for urn, name in self._entities.names():
            by_last_part.setdefault(_last_part(name), set()).add(self._graph.node(urn))
        close = get_close_matches(wanted, by_last_part, 5, cutoff=0.7)
        holding = sorted((part for part in by_last_part if wanted and wanted in part), key=len)
        parts = dict.fromkeys(close + holding[:5])
        return [node for part in parts for node in sorted(by_last_part[part])]


def _tidied(text: str) -> str:
    """A command line may hold bytes that are no text, which the store would refuse."""
    return text.strip().encode(errors="replace").decode()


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
