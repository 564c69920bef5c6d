"""The page's data, held against the queries, and the file's against the server's."""

import msgspec

import lineferry
from lineferry.report.parts import PageParts
from lineferry.store import Store
from tests.report import morning


def plain(record):
    return msgspec.json.decode(msgspec.json.encode(record))


def test_the_data_agree_with_the_queries_and_are_the_same_either_way():
    morning.record()
    with Store.snapshot(None) as store, lineferry.open_catalog() as catalog:
        parts = PageParts(store)
        overview = parts.overview(None)
        whole = {name: plain(records) for name, records in parts.all_parts(overview)}
        for number, node in enumerate(overview.nodes):
            for part in ("schemas", "links", "details"):
                alone = plain(PageParts(store).part(part, [node.urn])[node.urn])
                assert alone == whole[part][number], (part, node.name)
            columns = [
                [c.name, c.type, c.description, list(c.tags)]
                for c in catalog.schema(node.urn).columns
            ]
            assert whole["schemas"][number].get("columns", []) == columns
        first = {cause.urn for node in overview.nodes for cause in catalog.why(node.urn).causes}
        assert {overview.nodes[n].urn for cause in overview.causes for n in cause.tables} == first
        assert len(first) == 4
