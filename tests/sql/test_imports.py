"""The modules of the package import one another in one direction only."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import lineferry.sql


def test_no_import_circle_even_for_types_or_inside_functions():
    graph = {}
    for file in Path(lineferry.sql.__file__).parent.glob("*.py"):
        module = f"lineferry.sql.{file.stem}".removesuffix(".__init__")
        nodes = ast.walk(ast.parse(file.read_text()))
        graph[module] = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}

    order = list(TopologicalSorter(graph).static_order())

    assert order.index("lineferry.sql.scope") < order.index("lineferry.sql.resolver")
