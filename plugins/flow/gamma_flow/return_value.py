"""The `return_value` family: an early return gives the wrong value."""

from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Node,
    Plugin,
    Preset,
    mutator,
    replace,
)

_EARLY = "fn f(a: i32) -> i32 {{ if a > 0 {{ return {}; }} 1 }}".format


@mutator(
    "return_value.default",
    on="return_expression",
    examples={
        _EARLY("a"): [_EARLY("Default::default()")],
        "fn f(a: i32) -> Result<i32, i32> { return Ok(a); }": [],
    },
    aliases=["EVR"],
)
def default(node: Node, ctx: Context) -> Iterator[Edit]:
    """Let a `return` give the default."""
    for value in node.named:
        if code := ctx.facts.default_for(value):
            yield replace(value, code)


_PRESETS = (Preset("control", "Wrong paths through a function.", ("return_value",)),)
plugin = Plugin(lambda: Family([default], _PRESETS), api=1, summary="Defaults early returns")
