"""Chooses the values that a trace records: a function's result, conditions and arithmetic."""

import re
from collections.abc import Iterator

from attrs import frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.attributes import attributes, is_inert
from gamma_framework.ground.syntax.tokens import one_line
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.functions import Body, Patch

LEAVE_BODY = "break '__gamma_body"

# A block cannot have these types, or no trace could tell two of their values apart.
_UNTRACED_TYPE = re.compile(r"\b(impl|mut|dyn|fn)\b|[!$*]|^(\(\)|Self|(\w+::)*fmt::Result)$")
_OWN_RETURNS = frozenset(
    {"function_item", "impl_item", "trait_item", "mod_item", "const_item", "static_item"}
    | {"closure_expression", "async_block", "gen_block", "macro_invocation", "macro_definition"}
)
_OPERATIONS = frozenset(
    {"binary_expression", "unary_expression", "parenthesized_expression", "type_cast_expression"}
)
_GIVE_BOOL = frozenset({"==", "!=", "<", "<=", ">", ">=", "&&", "||"})
_OWN_STATEMENT = frozenset({"block", "closure_expression", "match_block", "token_tree"})


@frozen
class ResultProbe:
    """The body becomes a labelled block, and each `return` a `break` out of it."""

    site: int
    type: str
    returns: tuple[Patch, ...]


def result_probe(holder: Node, body: Body, numbers: Iterator[int]) -> ResultProbe | None:
    written = holder.get("return_type") if holder.type == "function_item" else None
    if written is None or body.runtime.constant or body.in_macro_rule or holder.raw.has_error:
        return None
    if _UNTRACED_TYPE.search(written.text) or not all(map(is_inert, attributes(holder))):
        return None
    returns = (n for n in holder["body"].walk(stop=_OWN_RETURNS) if n.type == "return_expression")
    patches = (Patch(Span(n.start, n.start + len("return")), LEAVE_BODY) for n in returns)
    return ResultProbe(next(numbers), one_line(written.text), tuple(patches))


def arithmetic_around(host: Node) -> list[Node]:
    """The arithmetic of which `host` is an operand, or which it is, outermost first."""
    found = []
    for node in (host, *host.ancestors()):
        if _gives_bool(node) or (node is not host and node.type not in _OPERATIONS):
            break
        found += [node] if node.type == "binary_expression" else []
    return found[::-1]


def conditions_around(host: Node) -> list[Node]:
    """The conditions and comparisons in its statement that hold it, outermost first."""
    found = []
    for node in (host, *host.ancestors()):
        if node.type in _OWN_STATEMENT:
            break
        found += [node] if _gives_bool(node) else []
    return found[::-1]


def _gives_bool(node: Node) -> bool:
    if node.role == "condition":
        return node.type not in ("let_condition", "let_chain")
    return node.type == "binary_expression" and node["operator"].type in _GIVE_BOOL
