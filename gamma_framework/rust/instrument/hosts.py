"""Chooses the code that a guard wraps, so that wrapping it changes nothing."""

from enum import Enum, auto

from gamma_framework.ground.syntax.metavariables import is_balanced
from gamma_framework.ground.syntax.precedence import BLOCK_LIKE
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.temporaries import can_keep_temporaries


class Shape(Enum):
    """How a guard is written so as to fit where its host stands."""

    OPERAND = auto()
    BARE = auto()
    BLOCK = auto()
    STATEMENT = auto()


_PLACES = frozenset(
    {"identifier", "self", "scoped_identifier", "field_expression", "index_expression"}
)
_VALUES = _PLACES | {"compound_assignment_expr", "macro_invocation", "async_block", "block"}
_PASS_THROUGH = frozenset({"parenthesized_expression", "unary_expression"})
_CONSUMERS = frozenset(
    {"arguments", "block", "return_expression", "break_expression", "range_expression"}
    | {"field_initializer", "array_expression", "tuple_expression", "match_arm", "let_chain"}
)
_CHECKED_OPERATORS = frozenset({"/", "%", "<<", ">>", "/=", "%=", "<<=", ">>="})
_OPERATIONS = frozenset({"binary_expression", "unary_expression", "type_cast_expression"})
_DELIMITED = frozenset({"block", "arguments", "parenthesized_expression", "token_tree"})
_ASSIGNMENTS = ("assignment_expression", "compound_assignment_expr")
_TAKE_A_PLACE = ("reference_expression", "field_expression", "match_expression", "let_condition")
_AGGREGATES = frozenset(
    {"array_expression", "tuple_expression", "parenthesized_expression", "unary_expression"}
)
# Hoisting a guard out of an aggregate repeats the aggregate once for each mutant in it.
_SMALL_BYTES = 200


def host_of(node: Node, body: Node) -> Node:
    """The nearest node at or above `node` that can be guarded; at worst the function's body."""
    if node.parent is not None and node.parent.type == "expression_statement":
        # A statement that ends in a block has the span of its expression, and a macro may expand
        # to several statements.
        is_whole = node.parent.end == node.end or node.type == "macro_invocation"
        node = node.parent if is_whole else node
    if node.type == "call_expression":
        node = _chain_end(node)
    while node is not body and node.parent is not None and not can_host(node):
        node = node.parent
    return node


def _chain_end(call: Node) -> Node:
    """An edited call often has another type, which matters less to what finally consumes it."""
    while (field := call.parent) and field.type == "field_expression" and field.role == "function":
        call = field.parent or call
    return call.parent if call.parent and call.parent.type == "for_expression" else call


def shape_of(host: Node) -> Shape:
    parent = host.parent.type if host.parent else ""
    if host.type == "expression_statement":
        return Shape.STATEMENT if host.children[-1].type == ";" else Shape.BARE
    if host.type == "macro_invocation" and parent == "block" and host.text.endswith("}"):
        return Shape.STATEMENT
    if host.type == "block" or parent == "else_clause":
        return Shape.BLOCK
    return Shape.BARE if parent in ("block", "expression_statement", "match_arm") else Shape.OPERAND


def can_host(node: Node) -> bool:
    if node.parsed.shift and _is_split_by_expansion(node):
        return False
    if (parent := node.parent) is None or node.type == "expression_statement":
        return True
    if not _is_expression(node) or node.role in ("function", "pattern", "name", "macro", "tokens"):
        return False
    if node.type == "array_expression" and parent.type == "reference_expression":
        # Through a guard, the type of the slice would no longer coerce the entries.
        return False
    if node.type == "block" and node.has("label"):
        return False
    if node.type == "assignment_expression" and parent.type == "macro_arguments":
        return False
    if (is_place(node) and not _is_consumed(node, parent)) or _may_expand_to_a_place(node):
        return False
    if _is_promoted(node, parent) or not can_keep_temporaries(node):
        return False
    return not (_takes_type_from_cast(node) or (_is_constant(node) and _is_folded(node, parent)))


def _is_split_by_expansion(node: Node) -> bool:
    """Whether a repetition or a `$operator` may group its tokens otherwise than they parse."""
    if b"$" in node.source[node.start : node.end] and not is_balanced(node.text):
        return True
    top = node
    while top.parent is not None and top.parent.type in _OPERATIONS:
        top = top.parent
    if top is node or node.type.endswith("_literal"):
        return False
    operations = (n for n in top.walk(stop=_DELIMITED) if n.type == "binary_expression")
    gaps = (n.source[n["left"].end : n["right"].start] for n in operations)
    return any(b"$" in gap or b")" in gap for gap in gaps)


def _is_expression(node: Node) -> bool:
    return node.type.endswith(("_expression", "_literal")) or node.type in _VALUES | BLOCK_LIKE


def is_place(node: Node) -> bool:
    while node.type == "parenthesized_expression":
        node = node.named[0]
    return node.type in _PLACES or (node.type == "unary_expression" and node.has("*"))


def _may_expand_to_a_place(call: Node) -> bool:
    """Whether it is a macro call that is used as a place could be, as in `&mut m!(..)`."""
    if call.type != "macro_invocation" or not call.has("token_tree"):
        return False
    while (parent := call.parent) is not None and parent.type == "parenthesized_expression":
        call = parent
    if parent is None or parent.type == "index_expression":
        return call.index == 0
    is_assigned = parent.type in _ASSIGNMENTS and call.role == "left"
    return is_assigned or parent.type in _TAKE_A_PLACE


def _is_consumed(node: Node, parent: Node) -> bool:
    """Whether a place is read for its value here, as a guard would read it."""
    if parent.role == "tokens":
        # The last expression of a macro's body is a place for its caller too.
        return False
    if parent.type == "binary_expression":
        return parent["operator"].type not in ("==", "!=", "<", "<=", ">", ">=")
    if parent.type == "index_expression":
        return node.index > 0
    return parent.type in _CONSUMERS or node.role in ("condition", "right", "body")


def _is_promoted(node: Node, parent: Node) -> bool:
    """Whether a value here outlives its expression: `&5` is static, and `&guard` is not."""
    while parent.type in _AGGREGATES and parent.parent and parent.end - parent.start < _SMALL_BYTES:
        node, parent = parent, parent.parent
    return parent.type == "reference_expression" and _is_constant(node)


def _is_constant(node: Node) -> bool:
    if node.type in _AGGREGATES or node.type == "binary_expression":
        return node.end - node.start < _SMALL_BYTES and all(map(_is_constant, node.named))
    if node.type in ("identifier", "scoped_identifier"):
        return node.text.rpartition(":")[2][0].isupper()
    return node.type.endswith("_literal")


def _takes_type_from_cast(node: Node) -> bool:
    """`4_000_000_000 as u64` types its literal as `u64`, and would not through a guard."""
    top = node
    while top.parent is not None and top.parent.type in _PASS_THROUGH:
        top = top.parent
    return top.parent is not None and top.parent.type == "type_cast_expression"


def _is_folded(constant: Node, parent: Node) -> bool:
    """Whether rustc looks at this constant together with its parent.

    `-128i8` is one value, and `x / 0` or `array[9]` does not build. A guard would hide both.
    """
    if parent.type in _PASS_THROUGH or parent.type == "index_expression":
        return True
    if parent.type not in ("binary_expression", "compound_assignment_expr"):
        return False
    checked = constant.role == "right" and parent["operator"].type in _CHECKED_OPERATORS
    return checked or _is_constant(parent)
