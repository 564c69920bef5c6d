"""The selector that makes `dbt build` build the affected models in an empty schema."""

from collections import defaultdict

from lineferry.impact.analysis import ChangeAnalysis
from lineferry.impact.reach import after_parents
from lineferry.impact.versions import is_source, name_of, parents_of


def selector(analysis: ChangeAnalysis) -> str:
    """`+name` for the last nodes of each chain, which brings in all before them.

    dbt also runs each test that has a selected parent, so the test's other parents are needed too.
    """
    head = analysis.pairing.head.nodes
    declared = {node.id: node.parents for node in head.values()}
    companions: dict[str, list[str]] = defaultdict(list)
    for unique_id, test in analysis.manifest.nodes.items():
        parents = parents_of(test)
        for parent in parents if unique_id.startswith("test.") and len(parents) > 1 else ():
            companions[parent] += parents
    affected = [
        node for node, finding in analysis.findings.items() if finding.effect and node in head
    ]
    needs = {
        node: [*parents, *companions[node]] for node, parents in analysis.reach.parents.items()
    }
    wanted = [node for node in after_parents(affected, needs) if node in head]
    implied = {parent for node in wanted for parent in declared[node]}
    last = [node for node in wanted if node not in implied and not is_source(head[node])]
    return " ".join(sorted(f"+{name_of(node)}" for node in last))
