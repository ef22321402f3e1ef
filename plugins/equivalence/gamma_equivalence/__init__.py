"""A prover for edits that leave the program as it was."""

import re

from gamma_equivalence.defaults import Defaults
from gamma_equivalence.forwarding import forwards
from gamma_equivalence.spelling import same, skeleton
from gamma_framework.api import (
    Context,
    Edit,
    Node,
    Plugin,
    Proof,
    literal,
    operator,
    parse_expression,
    tokens,
    unparenthesized,
)

# Each operator's opposite, and the right operand with which both do nothing.
_OPPOSITES = {"*": ("/", 1), "+": ("-", 0), "<<": (">>", 0)}
_OPPOSITES |= {other: (symbol, neutral) for symbol, (other, neutral) in _OPPOSITES.items()}
# A quick filter. If two different spellings are both a default, both match the second pattern and
# at least one matches the first.
_NAMES_A_DEFAULT = re.compile(r'\b(?:default|new)\s*\(\s*\)|vec!\[\]|""\.')
_SHOWS_A_DEFAULT = re.compile(r"""\b(?:default|new|None|false|0\w*)\b|\(\)|\[\]|""|'\\|\{\s*\}""")
_PLACES = frozenset({"field_expression", "field_identifier", "self", "reference_expression"})
_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
_SIGN = re.compile(r"[-+*/%<>=!&|^;?]")


class Equivalence:
    def prove(self, edit: Edit, ctx: Context) -> Proof | None:
        original = edit.node.source[edit.span.start : edit.span.end].decode()
        reason = _respelling(edit, original)
        if not reason and edit.span == edit.node.span:
            reason = _identity(edit, ctx) or _unit_call(edit, ctx) or _default(edit, original, ctx)
        return Proof(reason) if reason else None


def _operator_characters(code: str) -> list[str]:
    """The operator characters, as a quick filter before lexing. A mistake only loses a proof."""
    return _SIGN.findall(_COMMENT.sub("", code))


def _respelling(edit: Edit, original: str) -> str | None:
    if _operator_characters(original) != _operator_characters(edit.replacement):
        return None
    before, after = tokens(original), tokens(edit.replacement)
    # `tokens` drops a last comma, which is all that tells `(a,)` from `(a)`.
    if before == after and original.count(",") == edit.replacement.count(","):
        return "the replacement has the same tokens as the original"
    if edit.span != edit.node.span or skeleton(before) != skeleton(after):
        return None
    new = parse_expression(edit.replacement)
    respelled = new is not None and same(edit.node, new)
    return "the replacement is another spelling of the original" if respelled else None


def _default(edit: Edit, original: str, ctx: Context) -> str | None:
    texts = (edit.replacement, original)
    if not all(map(_SHOWS_A_DEFAULT.search, texts)) or not any(map(_NAMES_A_DEFAULT.search, texts)):
        return None
    if ";" in _operator_characters(original):
        return None
    new = parse_expression(edit.replacement)
    if new is None:
        return None
    if Defaults(edit.node, ctx.facts).respells(new):
        return "the original is already that default value"
    forwarded = forwards(edit.node, new, ctx.facts)
    return "one of `new` and `default` only calls the other" if forwarded else None


def _identity(edit: Edit, ctx: Context) -> str | None:
    old = edit.node
    if old.type not in ("binary_expression", "compound_assignment_expr"):
        return None
    symbol = operator(old) or ""
    assigns = "=" * (old.type == "compound_assignment_expr")
    other, neutral = _OPPOSITES.get(symbol.removesuffix(assigns), ("", None))
    value = literal(unparenthesized(old["right"])) if other else None
    if value is None or value.value != neutral or not (left := ctx.facts.type_of(old["left"])):
        return None
    # `-0.0 + 0.0` is `0.0`, and `-0.0 - 0.0` is `-0.0`.
    if left.integers is None and not (left.std in ("f32", "f64") and neutral == 1):
        return None
    if (new := parse_expression(edit.replacement)) is None:
        return None
    new = unparenthesized(new)
    if new.type != old.type or operator(new) != other + assigns:
        return None
    if not (same(old["left"], new["left"]) and same(old["right"], new["right"])):
        return None
    return (
        f"`{symbol} {neutral}` and `{other}{assigns} {neutral}` both leave any {left.name} as it is"
    )


def _unit_call(edit: Edit, ctx: Context) -> str | None:
    call = edit.node
    if call.type != "call_expression" or "{" not in edit.replacement:
        return None
    unit = ctx.facts.type_of(call)
    if unit is None or unit.std != "tuple" or unit.arguments or not _keeps_drop_order(call, ctx):
        return None
    new = parse_expression(edit.replacement)
    if new is None or (new := unparenthesized(new)).type != "block" or len(new.named) != 2:
        return None
    first, result = new.named
    if first.type == "let_declaration" and first["pattern"].text == "_":
        kept = first.get("value")
    else:
        kept = first.children[0] if first.type == "expression_statement" else None
    if kept and same(call, kept) and Defaults(call, ctx.facts).is_default(result, unit):
        return "the call is still made, and it returns only `()`"
    return None


def _keeps_drop_order(call: Node, ctx: Context) -> bool:
    """Whether making the call a statement keeps the drop order.

    It does if the call is already a statement, or has no temporaries.
    """
    if call.parent is not None and call.parent.type == "expression_statement":
        return True
    function = call["function"]
    receiver = [function["value"]] if function.type == "field_expression" else []
    return all(
        part.type in _PLACES
        or part.type == "mutable_specifier"
        or part.type.endswith("_literal")
        or not part.raw.is_named
        or (part.type == "identifier" and ctx.facts.binder(part))
        for given in (*receiver, *call["arguments"].named)
        for part in given.walk(stop=frozenset({"string_literal"}))
    )


plugin = Plugin(Equivalence, api=1, summary="Removes edits that leave the program as it was")
