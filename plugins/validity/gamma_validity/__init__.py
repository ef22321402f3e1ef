"""A prover for edits that the source shows cannot type-check."""

import re
from collections.abc import Iterable

from gamma_framework.api import (
    Context,
    Edit,
    Node,
    Plugin,
    Proof,
    Type,
    literal,
    operator,
    parse_expression,
    tokens,
    unparenthesized,
)
from gamma_validity.operators import ARITHMETIC, INTEGER, has_binary, has_unary, kind_of

_OPERATIONS = ("binary_expression", "compound_assignment_expr")
_OWN_BODIES = ("function_item", "closure_expression", "async_block")
_DEFAULT = re.compile(r"(\{ | let [^=]+= )?Default::default\(\)( \}|;)?")
_HAS_OPERATOR = re.compile(r"[-+*/%^]|<<|>>|(?<!&)&(?!&)|(?<!\|)\|(?!\|)")
_OPENS_WITH_SIGN = re.compile(r"[(\s]*[-!]")
_IMPORTS_DURATION = re.compile(rb"\b(?:std|core)::[^;]*\btime::[^;]*\bDuration\b")
_CONDITIONAL_LET = re.compile(r"#\[cfg[^;{#]*\]\s*let\b")
_CONDITIONAL_USE = re.compile(rb"#\[cfg[^;{#]*\buse\s+(?!std::|core::|alloc::)([^;]*)")
_WORD = re.compile(rb"\w+")
_LITERALS = {"int": Type("{integer}"), "float": Type("{float}")}


class Validity:
    def prove(self, edit: Edit, ctx: Context) -> Proof | None:
        old = edit.node
        if _DEFAULT.fullmatch(edit.replacement) and _runs_in_const_fn(old):
            return Proof("a `const fn` cannot call `Default::default`")
        if edit.span != old.span or old.type in ("block", "expression_statement"):
            return None
        signed = _OPENS_WITH_SIGN.match(edit.replacement)
        if not signed and not _HAS_OPERATOR.search(edit.replacement):
            return None
        parts = [old, old["left"], old["right"]] if old.type in _OPERATIONS else [old]
        known = {part: type_ for part in parts if (type_ := _type(part, ctx))}
        if not signed and all(kind_of(type_) == INTEGER for type_ in known.values()):
            return None
        if not known or (new := parse_expression(edit.replacement)) is None:
            return None
        new = unparenthesized(new)
        if new.type == "unary_expression":
            proof = _unary(new, old, known, ctx)
        else:
            proof = _binary(new, known) if new.type in _OPERATIONS else None
        return None if proof is None or _depends_on_cfg(old, known.values()) else proof


def _runs_in_const_fn(node: Node) -> bool:
    """A closure in one may call anything."""
    owners = (n for n in (node, *node.ancestors()) if n.type in _OWN_BODIES)
    owner = next(owners, None)
    modifiers = (n for n in owner.children if n.type == "function_modifiers") if owner else ()
    return any(part.has("const") for part in modifiers)


def _depends_on_cfg(site: Node, types: Iterable[Type]) -> bool:
    """Facts use one of several bindings or imports, and `cfg` may compile a different one."""
    function = next((n for n in site.ancestors() if n.type == "function_item"), site)
    if _CONDITIONAL_LET.search(function.text):
        return True
    imported = {
        word for use in _CONDITIONAL_USE.findall(site.source) for word in _WORD.findall(use)
    }
    return any(type_.referent.name.encode() in imported for type_ in types)


def _type(node: Node, ctx: Context) -> Type | None:
    """The type, if it is a standard one. A crate may define any operator for its own types."""
    type_ = ctx.facts.type_of(node) or _unsuffixed(node)
    if type_ is None or kind_of(type_) is None:
        return None
    # A glob import may bring in another crate's `Duration`, which may have more operators.
    if type_.referent.std == "Duration" and not _IMPORTS_DURATION.search(node.source):
        return None
    return type_


def _unsuffixed(node: Node) -> Type | None:
    value = literal(unparenthesized(node))
    return _LITERALS.get(value.kind) if value else None


def _operand(node: Node, known: dict[Node, Type]) -> Type | None:
    """The type of a part of the replacement, if it is a number or was in the original."""
    node = unparenthesized(node)
    if (value := literal(node)) and value.kind in _LITERALS:
        return Type(value.suffix) if value.suffix else _LITERALS[value.kind]
    words = tokens(node.text)
    return next((t for old, t in known.items() if tokens(unparenthesized(old).text) == words), None)


def _unary(new: Node, old: Node, known: dict[Node, Type], ctx: Context) -> Proof | None:
    symbol, type_ = new.children[0].type, _operand(new.children[-1], known)
    if type_ == _LITERALS["int"] and _unsuffixed(old) == type_:
        expected = ctx.facts.expected_type(old)
        type_ = expected if expected and expected.integers else None
    if type_ is None or has_unary(symbol, type_):
        return None
    return Proof(f"`{type_.referent.name}` has no unary `{symbol}`")


def _binary(new: Node, known: dict[Node, Type]) -> Proof | None:
    written = operator(new) or ""
    symbol = written.removesuffix("=") if new.type == "compound_assignment_expr" else written
    if symbol not in ARITHMETIC:
        return None
    left, right = _operand(new["left"], known), _operand(new["right"], known)
    if left is None or right is None or has_binary(left, symbol, right):
        return None
    return Proof(f"there is no `{left.referent.name} {written} {right.referent.name}`")


plugin = Plugin(Validity, api=1, summary="Removes edits that cannot type-check")
