"""Where the value of an expression goes, as far as its function's text shows."""

import re
from typing import Literal

from attrs import frozen

from gamma_findings.code import callee, quoted, up_to_item, uses_of
from gamma_framework.api import Node, gives_value, is_returned, operator

_MOST_LOCALS = 3
_MOST_USES = 8
_GIVE_BOOL = frozenset({"==", "!=", "<", "<=", ">", ">=", "&&", "||"})
_DECIDERS = ("match_expression", "let_condition", "for_expression")
_KEEPS_VALUE = re.compile(r"[A-Z]\w*|new|from|into|clone|to_(string|owned|vec)|as_\w+|format!|vec!")
_WRITES = re.compile(r"write|print|push|pad")
_ASSIGNMENTS = ("assignment_expression", "compound_assignment_expr")
# Through these a function can do more than return a value.
_MAY_CHANGE = re.compile(r"&\s*('\w+\s+)?mut\b|\*mut\b|\b(Fn|FnMut|FnOnce|Write|Cell|RefCell)\b")
_ACTS = re.compile(r"\b(unsafe|e?print(ln)?!|borrow_mut|lock|store|fetch_\w+|send|set|await|fs)\b")


@frozen
class Destination:
    kind: Literal["returned", "stored", "passed", "decides"]
    name: str = ""
    """The place that stores it, or the function that gets it."""

    def __str__(self) -> str:
        verbs = {"stored": "stores another value in", "passed": "passes another value to"}
        return f"{verbs[self.kind]} {quoted(self.name)}" if self.name else "returns another value"


def destination(node: Node, locals_left: int = _MOST_LOCALS) -> Destination | None:
    """`None` if that is not known, or if a call on the way may hide a change of the value."""
    for part in up_to_item(node):
        if (parent := part.parent) is None or is_returned(part):
            return Destination("returned")
        if part.role == "condition" or (part.role == "value" and parent.type in _DECIDERS):
            return Destination("decides")
        if parent.type in _ASSIGNMENTS and parent["left"].type != "identifier":
            return Destination("stored", parent["left"].text)
        if parent.type in (*_ASSIGNMENTS, "let_declaration"):
            return _through_local(parent, locals_left)
        if (name := callee(parent)) and not _KEEPS_VALUE.fullmatch(name):
            is_passed = part.role != "function" and _is_for_effect(parent)
            return Destination("passed", name) if is_passed else None
        if parent.type == "block" and not gives_value(part):
            return None
    return None


def _is_for_effect(call: Node) -> bool:
    """Whether it writes, or its result is dropped."""
    outer = next(above for above in call.ancestors() if above.type != "try_expression")
    return outer.type == "expression_statement" or bool(_WRITES.match(callee(call)))


def _through_local(declaration: Node, locals_left: int) -> Destination | None:
    """It only decides if every use does."""
    uses = uses_of(declaration)[:_MOST_USES] if locals_left else []
    found = [destination(use, locals_left - 1) for use in uses]
    leaving = (each for each in found if each and each.kind != "decides")
    return next(leaving, found[0] if found and all(found) else None)


def condition_around(node: Node) -> Node | None:
    """The outermost condition or comparison of its statement that holds it."""
    found = None
    for part in up_to_item(node):
        if part.type in ("block", "closure_expression", "match_block", "token_tree"):
            break
        is_test = part.role == "condition" and part.type not in ("let_condition", "let_chain")
        if is_test or (part.type == "binary_expression" and operator(part) in _GIVE_BOOL):
            found = part
    return found


def only_returns(function: Node) -> bool:
    """Whether it seems to have no effect beside its result."""
    if function.type != "function_item" or not (body := function.get("body")):
        return False
    head = function.source[function.start : body.start].decode()
    return not (_MAY_CHANGE.search(head) or _ACTS.search(function.text))
