"""The `unary` family: `-` and `!`."""

from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Node,
    Plugin,
    Preset,
    mutator,
    operator,
    replace,
)


@mutator(
    "unary.remove_neg",
    on="unary_expression",
    examples={"fn f(a: i32) -> i32 { -a }": ["fn f(a: i32) -> i32 { a }"]},
    aliases=["UOI"],
)
def remove_neg(node: Node, ctx: Context) -> Iterator[Edit]:
    """Drop a minus sign."""
    if operator(node) == "-":
        yield replace(node, node.children[-1].text)


@mutator(
    "unary.remove_not",
    on="unary_expression",
    examples={
        "fn f(a: bool) -> bool { !a }": ["fn f(a: bool) -> bool { a }"],
        "fn f(a: i32) -> i32 { -a }": [],
    },
    aliases=["UOI"],
)
def remove_not(node: Node, ctx: Context) -> Iterator[Edit]:
    """Drop a `!`."""
    if operator(node) == "!":
        yield replace(node, node.children[-1].text)


_PRESETS = (Preset("removal", "Code that goes missing.", ("unary",)),)
plugin = Plugin(
    lambda: Family([remove_neg, remove_not], _PRESETS), api=1, summary="Drops `-` and `!`"
)
