"""The page's data, held against the queries, whole and node by node."""

import msgspec

import lineferry
from lineferry import clock
from lineferry.report.parts import PageParts
from lineferry.store import Store
from tests.report import morning


def plain(record):
    return msgspec.json.decode(msgspec.json.encode(record))


def test_the_data_agree_with_the_queries_and_are_the_same_either_way():
    morning.record()
    with Store.snapshot(None) as store, lineferry.open_catalog() as catalog:
        parts, names = PageParts(store, clock.now()), ("schemas", "code", "links", "details")
        overview = parts.overview(None)
        whole = dict(zip(names, map(plain, parts.read(names, parts.all_nodes())), strict=True))
        for number, node in enumerate(overview.nodes):
            for part in names:
                alone = plain(PageParts(store, clock.now()).by_urn(part, [node.urn])[node.urn])
                assert alone == whole[part][number], (part, node.name)
            columns = [
                [c.name, c.type, c.description, list(c.tags)]
                for c in catalog.schema(node.urn).columns
            ]
            assert whole["schemas"][number].get("columns", []) == columns
        first = {cause.urn for node in overview.nodes for cause in catalog.why(node.urn).causes}
        assert {overview.nodes[n].urn for cause in overview.causes for n in cause.tables} == first
        assert len(first) == 4
