"""Chooses the piece of a function that is copied, with one edit, to find whose an error is.

A guard's arm holds plain code. If an error lies wholly in one arm, and the code around the arm
decides its type, then the plain edit has that error too.
"""

from collections.abc import Collection

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.functions import LOOPS, Body
from gamma_framework.rust.instrument.hosts import can_host

_GIVE_THEIR_VALUE = frozenset(
    {"block", "expression_statement", "if_expression", "else_clause", "match_arm", "match_block"}
    | {"unsafe_block", "parenthesized_expression"}
)
_OWN_RETURNS = frozenset({"closure_expression", "async_block", "gen_block", "function_item"})


def piece_around(code: Node, body: Body, spans: Collection[Span] = (), least: int = 0) -> Node:
    """The smallest piece that holds `code` and `spans`, and has at least `least` bytes."""
    for node in (code, *code.ancestors()):
        if node is body.node:
            break
        # A macro may treat a guard among its tokens otherwise than the plain code.
        is_plain = node.parsed is body.node.parsed
        is_large = node.end - node.start >= least and all(map(node.span.covers, spans))
        if is_plain and is_large and has_fixed_type(node, body) and can_host(node):
            return node
    return body.node


def has_fixed_type(node: Node, body: Body) -> bool:
    """Whether the code around it decides its type."""
    while node is not body.node and (parent := node.parent):
        if node.type == "expression_statement" and node.has(";"):
            return True
        if node.role == "condition":
            return not node.type.startswith("let_")
        if parent.type in LOOPS:
            return node.role == "body"
        if parent.type == "block" and node is not parent.named[-1]:
            return True
        if parent.type == "if_expression" and parent.get("alternative") is None:
            return True
        if parent.type == "let_declaration":
            written = parent.get("type")
            return node.role == "value" and written is not None and "_" not in tokens(written.text)
        if parent.type == "return_expression":
            left = next((above for above in node.ancestors() if above.type in _OWN_RETURNS), None)
            return left is body.node.parent and not body.opaque
        if parent.type not in _GIVE_THEIR_VALUE and node.type != "match_block":
            return False
        node = parent
    return not body.opaque


def loops_around(node: Node, body: Body) -> list[Node]:
    """Innermost first."""
    return [n for n in node.ancestors() if n.type in LOOPS and body.span.covers(n.span)]
