"""Whether an expression looks like a number, where the source does not show which type."""

from typing import Literal

from gamma_framework.ground.syntax import library
from gamma_framework.ground.syntax.expressions import literal, operator, unparenthesized
from gamma_framework.ground.syntax.inference import Inference
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.ground.syntax.types import UNKNOWN, Type

Kind = Literal["int", "float"]

_MAX_DEPTH = 6
_COUNTS = library.BIT_COUNTS | {"len", "count"}
_KEEPS_PAYLOAD = library.UNWRAPS | {"ok_or", "ok_or_else"}
_ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"})


def kind_of(type_: Type) -> Kind | None:
    if not type_.is_number:
        return None
    return "int" if type_.integers else "float"


def likely_kind(node: Node, inference: Inference, depth: int = 0) -> Kind | None:
    """Trusts literals and conventional method names, so it may be wrong."""
    node = unparenthesized(node)
    if (type_ := inference.type(node)) != UNKNOWN:
        return kind_of(type_)
    if value := literal(node):
        return "int" if value.kind == "int" else "float" if value.kind == "float" else None
    if _counts(node):
        return "int"
    if depth < _MAX_DEPTH:
        for source in _sources(node, inference):
            if kind := likely_kind(source, inference, depth + 1):
                return kind
    return None


def _method(node: Node) -> Node | None:
    target = node["function"] if node.type == "call_expression" else None
    return target if target and target.type == "field_expression" else None


def _counts(node: Node) -> bool:
    """Whether this is a length, or an unwrapped result of checked arithmetic."""
    method = _method(node)
    if method and method["field"].text in _COUNTS:
        return not node["arguments"].named
    unwrapped = False
    while node.type == "try_expression" or (method and method["field"].text in _KEEPS_PAYLOAD):
        unwrapped = unwrapped or method is None or method["field"].text in library.UNWRAPS
        node = method["value"] if method else node.named[0]
        method = _method(node)
    if not unwrapped or method is None or method["field"].text not in library.CHECKED:
        return False
    return any(literal(argument) for argument in node["arguments"].named)


def _sources(node: Node, inference: Inference) -> list[Node]:
    """Expressions that make this one a number if they are."""
    if node.type == "identifier":
        binder = inference.bindings.binder(node)
        value = binder.get("value") if binder else None
        if binder is None or value is None or binder["pattern"].text != node.text:
            return []
        if binder.type == "let_declaration":
            return [value]
        counted = binder.type == "for_expression" and value.type == "range_expression"
        return value.named if counted else []
    if node.type == "binary_expression" and operator(node) in _ARITHMETIC:
        # Anything may be scaled by a number, as a `Duration` is.
        scaled = operator(node) in ("*", "/")
        return [node["left"]] if scaled else [node["left"], node["right"]]
    if node.type == "unary_expression" and operator(node) != "*":
        return [node.children[-1]]
    if (method := _method(node)) and method["field"].text in library.SAME_NUMBER:
        # A pointer has `wrapping_add` too, so only the arguments of `min`, `max` and `clamp` show
        # that the receiver is a number.
        ordered = method["field"].text in ("min", "max", "clamp")
        return [method["value"], *(node["arguments"].named if ordered else ())]
    return []
