"""The `range` family: the end moves by one. The operator stays, since it decides the type."""

from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Node,
    Plugin,
    Preset,
    literal,
    mutator,
    replace,
    stepped,
)

_COUNT = "fn f(a: u8) -> usize {{ ({}).count() }}".format


def _moved(node: Node, ctx: Context, symbol: str, step: str) -> Iterator[Edit]:
    end = node.children[-1]
    if not node.has(symbol) or end.type == symbol:
        return
    for bound in node.named:
        type_ = ctx.facts.type_of(bound)
        if (type_ and not type_.integers) or ctx.facts.likely_number(bound) == "float":
            return
    # rustc rejects a constant that overflows, and most zeros are unsigned.
    if not (step == "- 1" and (value := literal(end)) and value.value == 0):
        head = node.source[node.start : end.start].decode()
        yield replace(node, head + stepped(end, step))


@mutator(
    "range.exclusive_to_inclusive",
    on="range_expression",
    examples={_COUNT("0..a"): [_COUNT("0..a + 1")], _COUNT("'a'..'e'"): []},
    aliases=["ROR"],
)
def exclusive_to_inclusive(node: Node, ctx: Context) -> Iterator[Edit]:
    """Let a `..` range take in its end."""
    yield from _moved(node, ctx, "..", "+ 1")


@mutator(
    "range.inclusive_to_exclusive",
    on="range_expression",
    examples={_COUNT("0..=a"): [_COUNT("0..=a - 1")]},
    aliases=["ROR"],
)
def inclusive_to_exclusive(node: Node, ctx: Context) -> Iterator[Edit]:
    """Let a `..=` range leave out its end."""
    yield from _moved(node, ctx, "..=", "- 1")


_PRESETS = (Preset("boundary", "Off-by-one limits.", ("range",)),)
plugin = Plugin(
    lambda: Family([exclusive_to_inclusive, inclusive_to_exclusive], _PRESETS),
    api=1,
    summary="Moves the end of a range",
)
