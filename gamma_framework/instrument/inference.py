"""Edits that may compile under a guard and not by hand, or the other way round.

A guard's original arm keeps telling the compiler what the edit no longer does, and its arms must
have one type. In a body of its own, such a mutant compiles exactly if its plain edit does.
"""

import re
from itertools import pairwise

from gamma_framework.instrument.functions import ARITHMETIC, Body
from gamma_framework.model.mutant import Mutant
from gamma_framework.syntax.macro_code import metavariables
from gamma_framework.syntax.tokens import tokens
from gamma_framework.syntax.tree import Node

_UNTYPED = re.compile(r"None\b|(Ok|Err)\(|(Some\()?Default::default\(\)|vec!\[\s*\]")
_HANDS_ON = frozenset(
    {"parenthesized_expression", "tuple_expression", "reference_expression", "unsafe_block"}
    | {"block", "closure_expression", "try_expression"}
)
_GIVES_NO_TYPE = frozenset(
    {"field_expression", "macro_arguments", "token_tree", "let_condition", "match_expression"}
    | {"for_expression", "expression_statement", "unary_expression"}
)
_METAVARIABLE = re.compile(r"\$(\w+)")
_CODE_KINDS = ("expr", "expr_2021", "tt", "block", "stmt")
_ADAPTERS = (
    "rev|skip|take|filter|step_by|skip_while|take_while|chain|zip|enumerate|peekable"
    "|copied|cloned|map|filter_map|flat_map|flatten"
)
_ADAPTER = re.compile(rf"\.\s*({_ADAPTERS})\s*\(")


def changes_an_iterators_type(mutant: Mutant, node: Node, host: Node) -> bool:
    """Whether it swaps or drops an adapter in a chain that is handed on unconsumed."""
    method = host["function"].get("field") if host.type == "call_expression" else None
    if method is None or mutant.span != node.span or not _ADAPTER.match(f".{method.text}("):
        return False
    return _ADAPTER.findall(node.text) != _ADAPTER.findall(mutant.replacement)


def may_lose_a_type(mutant: Mutant, node: Node, body: Body) -> bool:
    if body.in_macro_rule and _drops_callers_code(mutant, node):
        return True
    if _UNTYPED.match(mutant.replacement) and _decides_its_own_type(node, body):
        return True
    return any(
        mutant.span.start <= at < mutant.span.end and not _may_settle(name, mutant.replacement)
        for at, name in body.deciding
    )


def _drops_callers_code(mutant: Mutant, node: Node) -> bool:
    """What a caller passes to a macro may be all that settles a type in that caller."""
    dropped = {*_METAVARIABLE.findall(mutant.original)} - {
        *_METAVARIABLE.findall(mutant.replacement)
    }
    variables = metavariables(node) if dropped else {}
    return any(variables[name].kind in _CODE_KINDS for name in dropped & variables.keys())


def _may_settle(name: str, code: str) -> bool:
    """Whether `code` uses the local in a way that can give it a type."""
    pairs = pairwise((*tokens(code), ""))
    return any(word == name and following not in ARITHMETIC for word, following in pairs)


def _decides_its_own_type(node: Node, body: Body) -> bool:
    """Whether nothing around it, such as a signature or another branch, gives it a type."""
    closure = False
    while (parent := node.parent) and parent.type in _HANDS_ON and parent.span != body.span:
        closure |= parent.type == "closure_expression" and parent.get("return_type") is None
        node = parent
    if parent is None or parent.span == body.span:
        return body.opaque
    if parent.type == "let_declaration":
        return parent.get("type") is None
    if parent.type == "arguments":
        return closure
    return parent.type in _GIVES_NO_TYPE
