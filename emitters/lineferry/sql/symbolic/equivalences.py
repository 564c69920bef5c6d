"""Gives one term to the common ways of writing one expression, such as `IF` and `CASE`.

Each rule holds for NULLs too. A rule is given a node whose operands have been evaluated, and
returns None if it does not apply.
"""

from collections.abc import Callable, Iterable
from typing import Any

from sqlglot import exp

from lineferry.sql.symbolic.frame import Frame
from lineferry.sql.symbolic.terms import Term, TermPool


def equality(terms: TermPool, one: Term, other: Term) -> Term:
    """The term of `one = other`. It notes a condition such as `row_number() = 1` as pinned."""
    term = terms.of("eq", *sorted((one, other)))
    for numbering, constant in ((one, other), (other, one)):
        if numbering in terms.numberings and constant in terms.constants:
            terms.pinned[term] = numbering
    return term


def conjuncts(terms: TermPool, condition: Term) -> frozenset[Term]:
    """The conditions that must all hold. There are none for TRUE."""
    return _operands(terms, "and", condition) - {_true(terms)}


def _true(terms: TermPool) -> Term:
    return terms.of("boolean", False, "True")


def _operands(terms: TermPool, operator: str, term: Term) -> frozenset[Term]:
    own, operands = terms.connectives.get(term, ("", frozenset()))
    return operands if own == operator else frozenset([term])


def connected(terms: TermPool, operator: str, parts: Iterable[Term]) -> Term:
    """AND or OR of the parts, in whatever order and nesting."""
    operands = frozenset().union(*(_operands(terms, operator, each) for each in parts))
    if len(operands) == 1:
        return next(iter(operands))
    term = terms.of(operator, operands)
    terms.connectives[term] = operator, operands
    return term


def _negated(terms: TermPool, term: Term) -> Term:
    if term in terms.connectives:
        operator, operands = terms.connectives[term]
        opposite = "or" if operator == "and" else "and"
        return connected(terms, opposite, (terms.of("not", each) for each in operands))
    return terms.of("not", term)


def _term(node: exp.Expr, frame: Frame) -> Term:
    return frame.known[id(node)].term


def _compared(node: exp.Expr, frame: Frame, *, equal: bool) -> Term | None:
    terms, sides = frame.terms, (node.this, node.expression)
    if any(isinstance(side, exp.Any | exp.All) for side in sides):
        return None  # `a <> ANY (...)` is not the opposite of `a = ANY (...)`.
    for one, other in (sides, sides[::-1]):
        if not isinstance(other, exp.Boolean):
            continue
        # `a = false` is `NOT a` for a number too, but `2 = true` is false.
        fits_any_type = equal and not other.this and frame.platform.strict_types
        if fits_any_type or frame.known[id(one)].type == "BOOLEAN":
            return _term(one, frame) if other.this == equal else _negated(terms, _term(one, frame))
    if equal and node.this.is_int and node.this == node.expression:
        return _true(terms)
    term = equality(terms, *(_term(side, frame) for side in sides))
    return term if equal else _negated(terms, term)


def _in(node: exp.Expr, frame: Frame) -> Term | None:
    """A list as equalities, unless its types are mixed: those are first cast to one."""
    members, terms = node.expressions, frame.terms
    if not members or not any(all(is_a(each) for each in members) for is_a in _KINDS_OF_LITERAL):
        return None
    tested = _term(node.this, frame)
    return connected(terms, "or", (equality(terms, tested, _term(e, frame)) for e in members))


def _between(node: exp.Expr, frame: Frame) -> Term | None:
    if node.args.get("symmetric"):
        return None
    tested, low, high = (_term(node.args[key], frame) for key in ("this", "low", "high"))
    label, terms = ("lte", "expression", "this"), frame.terms
    return connected(terms, "and", [terms.of(label, tested, low), terms.of(label, high, tested)])


def _choice(node: exp.Expr, frame: Frame) -> Term:
    terms, is_case = frame.terms, isinstance(node, exp.Case)
    parts = []
    for branch in node.args["ifs"] if is_case else [node]:
        condition = _term(branch.this, frame)
        if is_case and node.this:
            condition = equality(terms, _term(node.this, frame), condition)
        parts += [condition, _term(branch.args["true"], frame)]
    otherwise = node.args.get("default" if is_case else "false")
    if otherwise and not isinstance(otherwise, exp.Null):
        parts.append(_term(otherwise, frame))
    return terms.of("case", *parts)


def _count(node: exp.Expr, frame: Frame) -> Term | None:
    counted = node.this
    is_of_rows = isinstance(counted, exp.Star) or (
        isinstance(counted, exp.Literal) and counted.is_int
    )
    return frame.terms.of("count rows") if is_of_rows and not node.expressions else None


_KINDS_OF_LITERAL: tuple[Callable[[Any], bool], ...] = (
    lambda node: node.is_string,
    lambda node: isinstance(node, exp.Literal) and node.is_int,
)

RULES: dict[type, Callable[[exp.Expr, Frame], Term | None]] = {
    exp.Between: _between,
    exp.Case: _choice,
    exp.Count: _count,
    exp.EQ: lambda node, frame: _compared(node, frame, equal=True),
    exp.If: _choice,
    exp.In: _in,
    exp.NEQ: lambda node, frame: _compared(node, frame, equal=False),
    exp.Not: lambda node, frame: _negated(frame.terms, _term(node.this, frame)),
}
