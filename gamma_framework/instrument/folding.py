"""Arithmetic that rustc works out through constant locals, and rejects if it would panic.

A guard on the local hides its value, so only a copy of the body shows whether such an edit builds.
A guard in a macro's body hides the value of each call in the same way.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from gamma_framework.instrument.hosts import CHECKED_OPERATORS
from gamma_framework.model.text import Span
from gamma_framework.syntax.tree import Node

_TRANSPARENT = frozenset({"binary_expression", "parenthesized_expression", "unary_expression"})
_ARITHMETIC = CHECKED_OPERATORS | {"+", "-", "*"}
_GIVE_VALUE = _TRANSPARENT | {"block", "type_cast_expression"}
_MACRO_CALL = re.compile(
    rb"([-+*/%]=?|<<=?|>>=?|[\w\])]\[|\blet \w+(?::\s*\w+)?\s*=|=>\s*[({])?[\s(]*(?:[\w$]+::)*"
    rb"\b(\w+)\s*!\s*[(\[{]([^()\[\]{}]*)[)\]}](?=[\s)]*(?:as \w+[\s)]*)?([-+*/%]|<<|>>)|)"
)
_VARIABLE = re.compile(rb"(?<![\w$'])[a-z_]\w*\b(?!::)")


def folded_spans(nodes: Sequence[Node]) -> Iterator[Span]:
    """Each such expression among a body's `nodes`, and the values of the locals that it uses."""
    values: dict[str, Node] = {}
    for node in nodes:
        if node.type == "let_declaration" and (value := node.get("value")):
            if not node.has("mutable_specifier") and _locals_of(value, values) is not None:
                values[node["pattern"].text] = value
        elif values and node.type == "binary_expression" and node["operator"].type in _ARITHMETIC:
            checked = node["operator"].type in CHECKED_OPERATORS
            known = node["right"] if checked else node
            if used := _locals_of(known, values):
                yield from (known.span, *(value.span for value in used))


def folded_macros(sources: Iterable[bytes]) -> set[str]:
    """The macros with a call that has only constant arguments, and may be an operand or index."""
    return {
        name.decode()
        for source in sources
        if b"!" in source
        for before, name, arguments, after in _MACRO_CALL.findall(source)
        if (before or after) and not _VARIABLE.search(arguments)
    }


def macro_of_value(node: Node) -> str | None:
    """The name of the macro whose whole value is arithmetic on constants, if `node` is in that."""
    while node.role != "tokens" and node.parent and node.parent.type in _GIVE_VALUE:
        node = node.parent
    names = (n for n in node.walk() if n.type == "identifier" and not n.text.startswith("$"))
    acts = (n for n in node.walk() if n.type in ("call_expression", "let_declaration"))
    if node.role != "tokens" or any(acts) or not all(name.text.isupper() for name in names):
        return None
    definitions = (above for above in node.ancestors() if above.type == "macro_definition")
    return next((definition["name"].text for definition in definitions), None)


def is_constant_arithmetic(operand: Node, whole: Node) -> bool:
    """Whether `operand` is constant, and `whole`, which starts with it, may overflow from there."""
    operators = whole.source[operand.end : whole.end].decode()
    return any(op in operators for op in _ARITHMETIC) and _locals_of(operand, {}) is not None


def _locals_of(node: Node, values: Mapping[str, Node]) -> list[Node] | None:
    """The values of the locals in a constant expression, or `None` if it is not constant."""
    if node.type in _TRANSPARENT:
        found: list[Node] = []
        for operand in node.named:
            if (own := _locals_of(operand, values)) is None:
                return None
            found += own
        return found
    if node.type in ("identifier", "scoped_identifier"):
        is_const = node.text.rpartition(":")[2].isupper()
        return [values[node.text]] if node.text in values else [] if is_const else None
    return [] if node.type == "integer_literal" else None
