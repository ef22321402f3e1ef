"""The `call` and `call_result` families: drop a call to a package function, or its result."""

from collections.abc import Iterator

from gamma_framework.api import (
    Confidence,
    Context,
    Edit,
    Family,
    Node,
    Plugin,
    Preset,
    mutator,
    replace,
)

_CALL = "fn g(a: i32) -> i32 {{ a / 2 }}\nfn f(a: i32) -> i32 {{ {} }}".format


def _default(call: Node, ctx: Context) -> str | None:
    callee, type_ = ctx.facts.callee(call), ctx.facts.type_of(call)
    if callee is None or type_ is None or callee["name"].text == "default":
        return None
    # Inside `default`, the default of a local type may well be a call to itself.
    if type_.std is None and ctx.function and ctx.function["name"].text == "default":
        return None
    return ctx.facts.default_of(type_, call)


def _confidence(call: Node) -> Confidence:
    """Method calls rank lower. Most are accessors, which `fn_value` tests once and not per call."""
    method = call["function"].type == "field_expression"
    return Confidence.OPTIMISTIC if method else Confidence.PROVEN


@mutator(
    "call.replace_with_default",
    on="call_expression",
    examples={_CALL("g(a)"): [_CALL("i32::default()")], _CALL("i32::abs(a)"): []},
    aliases=["SDL"],
)
def replace_with_default(node: Node, ctx: Context) -> Iterator[Edit]:
    """Drop a call and its effects, and use the default."""
    if code := _default(node, ctx):
        yield replace(node, code, _confidence(node))


@mutator(
    "call_result.default",
    on="call_expression",
    examples={_CALL("g(a)"): [_CALL("{ let _ = g(a); i32::default() }")]},
    aliases=["EVR"],
)
def default(node: Node, ctx: Context) -> Iterator[Edit]:
    """Make a call, but use the default instead of its result."""
    unused = node.parent is not None and node.parent.type == "expression_statement"
    if not unused and (code := _default(node, ctx)) and code != "()":
        yield replace(node, f"{{ let _ = {node.text}; {code} }}", _confidence(node))


_REMOVAL = (Preset("removal", "Code that goes missing.", ("call",)),)
_SEMANTICS = (Preset("semantics", "Misused library calls.", ("call_result",)),)
call = Plugin(lambda: Family([replace_with_default], _REMOVAL), api=1, summary="Drops calls")
call_result = Plugin(
    lambda: Family([default], _SEMANTICS), api=1, summary="Drops the results of calls"
)
