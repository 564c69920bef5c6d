"""Which nodes a change can reach, and the order in which to look at them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from lineferry.impact.pairing import Pairing
from lineferry.impact.tables import Tables
from lineferry.impact.versions import is_source


class Reach:
    """The edited nodes and all that read them, however indirectly."""

    def __init__(self, pairing: Pairing, tables: Tables, edited: Collection[str]) -> None:
        self._pairing, self._tables = pairing, tables
        base, head = pairing.base, pairing.head
        self.parents = {node.id: list(node.parents) for node in head.nodes.values()}
        """In the head, with those that are read by a hard-coded name or through a source."""
        self._read: dict[str, Collection[str]] = {}
        children = defaultdict(list)
        for node in head.nodes.values():
            if is_source(node) and node.relation:
                builder = base.find(node.relation) or head.find(node.relation)
                if builder and not is_source(builder):
                    self.parents[node.id].append(builder.id)
            for parent in self.parents[node.id]:
                children[parent].append(node.id)
        self.nodes = dict.fromkeys(edited)
        pending = list(edited)
        for node_id in pending:
            for child in (*children[node_id], *self._hard_coded_readers(node_id)):
                if child not in self.nodes:
                    self.nodes[child] = None
                    pending.append(child)

    def in_order(self, more: Iterable[str]) -> Iterator[str]:
        """These nodes and some more, each after its parents in both versions."""
        nodes, base = self.nodes | dict.fromkeys(more), self._pairing.base.nodes
        graph = {
            node: [*self.parents.get(node, ()), *(base[node].parents if node in base else ())]
            for node in (*base, *self.parents)
        }
        # A change may turn an edge around, and then the head's direction counts.
        return (
            node
            for node in after_parents(nodes, _without_reversed(graph, self.parents))
            if node in nodes
        )

    def _hard_coded_readers(self, node_id: str) -> Iterator[str]:
        pairing = self._pairing
        versions = filter(None, (each.nodes.get(node_id) for each in (pairing.base, pairing.head)))
        for reader in dict.fromkeys(each for node in versions for each in pairing.may_name(node)):
            if (
                reader != node_id
                and node_id not in self.parents[reader]
                and self._reads(reader, node_id)
            ):
                self.parents[reader].append(node_id)
                yield reader

    def _reads(self, reader: str, node_id: str) -> bool:
        node = self._pairing.head.nodes[reader]
        if reader not in self._read:
            sql = node.sql or self._pairing.base.nodes[reader].sql or ""
            found = self._tables.evaluate(sql, node, in_head=True)
            if found.error:
                return True
            self._read[reader] = found.read
        return node_id in self._read[reader]


def after_parents(starts: Iterable[str], parents: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """The starts and their ancestors, each after its parents wherever no cycle prevents that."""
    seen: set[str] = set()
    stack = [("", iter(starts))]
    while stack:
        node, waiting = stack[-1]
        parent = next((each for each in waiting if each not in seen), None)
        if parent is not None:
            seen.add(parent)
            stack.append((parent, iter(parents.get(parent, ()))))
        elif stack.pop() and stack:
            yield node


def _without_reversed(
    graph: dict[str, list[str]], in_head: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """The graph less those edges of the base that point the other way in the head."""
    for node, parents in graph.items():
        for parent in set(parents).difference(in_head.get(node, ())):
            if node in after_parents([parent], in_head):
                graph[node] = [each for each in graph[node] if each != parent]
    return graph
