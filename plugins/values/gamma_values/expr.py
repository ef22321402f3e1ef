"""The `expr` family: a number is off by one where it is passed, returned or used as a limit."""

from collections.abc import Iterator

from gamma_framework.api import (
    Confidence,
    Context,
    Edit,
    Family,
    Mutator,
    Node,
    Plugin,
    Preset,
    is_returned,
    mutator,
    replace,
    stepped,
)

# These have a type of their own. `x.into()` infers its type from the context, which fails in
# `x.into() + 1`.
_SELF_TYPED = (
    *("identifier", "scoped_identifier", "field_expression", "index_expression"),
    *("binary_expression", "unary_expression"),
)
_KINDS = (
    *_SELF_TYPED,
    *("type_cast_expression", "parenthesized_expression", "call_expression", "try_expression"),
    *("if_expression", "match_expression", "block", "unsafe_block", "float_literal"),
)
_RESULT = "fn f(a: i32) -> i32 {{ {} }}".format
_INDEX = "fn f(a: &[i32], i: usize) -> bool {{ a[{}] > 0 }}".format


def _is_sensitive(node: Node) -> bool:
    parent = node.parent
    if parent is None:
        return False
    if parent.type == "index_expression":
        return node.index > 0
    return parent.type in ("arguments", "range_expression") or is_returned(node)


def _kind(node: Node, ctx: Context) -> str | None:
    if kind := ctx.facts.likely_number(node):
        return kind
    if node.type not in _SELF_TYPED or ctx.facts.type_of(node):
        return None
    expected = ctx.facts.expected_type(node)
    if expected is None or not expected.is_number:
        return None
    return "int" if expected.integers else "float"


def _step(transform: str, sign: str, description: str) -> Mutator:
    @mutator(
        f"expr.{transform}",
        on=_KINDS,
        examples={_RESULT("a"): [_RESULT(f"a {sign} 1")], _INDEX("i"): [_INDEX(f"i {sign} 1")]},
        aliases=["EVR"],
        description=description,
    )
    def mutate(node: Node, ctx: Context) -> Iterator[Edit]:
        if not _is_sensitive(node) or _is_limit(node):
            return
        if kind := _kind(node, ctx):
            yield replace(node, stepped(node, f"{sign} {'1' if kind == 'int' else '1.0'}"))
        elif _is_position(node) and node.type in _SELF_TYPED and not ctx.facts.type_of(node):
            yield replace(node, stepped(node, f"{sign} 1"), Confidence.OPTIMISTIC)

    return mutate


def _is_position(node: Node) -> bool:
    return node.parent is not None and node.parent.type in ("index_expression", "range_expression")


def _is_limit(node: Node) -> bool:
    """True for `MIN` and `MAX`. rustc rejects `u8::MAX + 1`, and `u8::MAX - 1` tests little."""
    return node.type == "scoped_identifier" and node["name"].text in ("MIN", "MAX")


def _family() -> Family:
    mutators = [
        _step("increment", "+", "Add one to an argument, index, bound or result."),
        _step("decrement", "-", "Take one from an argument, index, bound or result."),
    ]
    return Family(mutators, (Preset("numeric", "Wrong numbers.", ("expr",)),))


plugin = Plugin(_family, api=1, summary="Moves numbers by one")
