"""Chooses a guard that drops each temporary where the plain code drops it.

A `match` drops an arm's temporaries when the arm ends. The runtime's `guard!` leaves them to the
enclosing scope, but it is made of labelled blocks, so there are two hosts that it cannot wrap.
"""

import re
from collections.abc import Iterable

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.functions import LOOPS

_JUMPS = ("break_expression", "continue_expression")
_SCOPE_HOLDERS = frozenset({"match_arm", "let_chain", "else_clause", "closure_expression"})
# Through these, `let` extends the life of a borrowed temporary to the end of its block.
_EXTENDING = frozenset(
    {"parenthesized_expression", "tuple_expression", "array_expression", "type_cast_expression"}
    | {"struct_expression", "field_initializer_list", "field_initializer", "reference_expression"}
    | {"block", "unsafe_block", "expression_statement", "if_expression", "else_clause"}
    | {"match_block", "match_arm"}
)
_EXTENDING_MACROS = ("pin", "format_args")
# Without any of these, code is arithmetic on locals and fields, which borrows no temporary.
_MAY_BORROW = re.compile(r"[(\[{?=<>&$]|\bawait\b|\b[A-Z]")
_PLAIN_TYPE = re.compile(
    r"[iu](8|16|32|64|128|size)|f32|f64|bool|char|str|String|Vec|Option|Box|PathBuf|\d+|\W+"
)


def needs_macro(host: Node, mutants: Iterable[Mutant]) -> bool:
    """Whether the guard must be `guard!`, because a `match` might drop a temporary early."""
    if host.type.endswith("_literal") or _is_scope(host) or _macro_cannot_wrap(host):
        return False
    return any(map(_MAY_BORROW.search, (host.text, *(mutant.replacement for mutant in mutants))))


def can_keep_temporaries(host: Node) -> bool:
    """Whether either kind of guard is right here. If not, the guard has to wrap more code."""
    if not _macro_cannot_wrap(host) or _is_scope(host) or _is_bound(host):
        return True
    return not any(node.type in ("call_expression", "macro_invocation") for node in host.walk())


def may_have_destructor(written_type: str) -> bool:
    """Whether dropping a value of this type may do more than free memory."""
    words = tokens(written_type)
    return words[0] not in ("&", "&&", "*") and not all(map(_PLAIN_TYPE.fullmatch, words))


def _is_scope(node: Node) -> bool:
    """Whether the plain code drops this node's temporaries as soon as it is evaluated."""
    if (parent := node.parent) is None:
        return True
    if parent.type == "expression_statement" and parent.end == node.end:
        return _is_scope(parent)
    if parent.type == "block":
        # The grammar calls a block's last `if` or `match` a statement, though it gives the value.
        return node is not parent.named[-1] or _ends_statement(node)
    if parent.type == "binary_expression":
        return parent["operator"].type in ("&&", "||")
    if parent.type in LOOPS and node.role == "body":
        return True
    return parent.type in _SCOPE_HOLDERS or node.role in ("condition", "consequence")


def _ends_statement(node: Node) -> bool:
    return node.source.endswith(b";", 0, node.end)


def _is_bound(node: Node) -> bool:
    """Whether it is the whole value of a `let`, so that nothing runs before the statement ends."""
    parent = node.parent
    return parent is not None and parent.type == "let_declaration" and parent["pattern"].text != "_"


def _macro_cannot_wrap(host: Node) -> bool:
    return _leaves_a_loop(host) or (_is_extended(host) and _borrows_a_temporary(host))


def _leaves_a_loop(host: Node) -> bool:
    """A `break` or `continue` with no label may not cross a labelled block."""
    if host.type in LOOPS or not re.search(r"\b(break|continue)\b", host.text):
        return False
    return any(node.type in _JUMPS and not node.has("label") for node in host.walk(stop=LOOPS))


def _is_extended(node: Node) -> bool:
    """Whether a `let` would extend a borrow here. It does through a `match`, not a `break`."""
    while (parent := node.parent) is not None and _extends(parent, node):
        node = parent
    return parent is not None and parent.type == "let_declaration" and node.role == "value"


def _borrows_a_temporary(node: Node) -> bool:
    if node.type == "macro_invocation":
        return tokens(node["macro"].text)[-1] in _EXTENDING_MACROS
    if node.type == "reference_expression":
        return not _is_variable(node["value"])
    return any(_borrows_a_temporary(child) for child in node.named if _extends(node, child))


def _is_variable(place: Node) -> bool:
    """Whether it is a local or a part of one."""
    while place.type in ("field_expression", "index_expression") or place.has("*"):
        if place.type == "binary_expression":
            return False
        place = place.named[0]
    return place.type == "self" or (place.type == "identifier" and not place.text[0].isupper())


def _extends(parent: Node, child: Node) -> bool:
    if parent.type == "arguments":
        return True
    if parent.type == "call_expression":
        # A tuple struct or a variant extends its fields, and a function does not.
        is_constructor = tokens(parent["function"].text)[-1][0].isupper()
        return is_constructor and child.type == "arguments"
    if parent.type == "block":
        return child is parent.named[-1] and not _ends_statement(child)
    if parent.type == "match_expression":
        return child.role == "body"
    return parent.type in _EXTENDING and child.role != "condition"
