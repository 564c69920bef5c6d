"""Prints the queries' answers for people."""

from lineferry.cli.rendering.checks import print_overview, print_status, print_verdict
from lineferry.cli.rendering.mermaid import print_mermaid
from lineferry.cli.rendering.tree import print_untraced, print_walk

__all__ = [
    "print_mermaid",
    "print_overview",
    "print_status",
    "print_untraced",
    "print_verdict",
    "print_walk",
]
