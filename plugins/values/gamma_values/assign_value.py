"""The `assign_value` family: an assignment stores the wrong value."""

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
    operator,
    replace,
)

_ASSIGN = "fn f(mut a: i32, b: i32) -> i32 {{ if a < b {{ a = {}; }} a }}".format


@mutator(
    "assign_value.default",
    on="assignment_expression",
    examples={_ASSIGN("b"): [_ASSIGN("Default::default()")]},
    aliases=["EVR"],
)
def default(node: Node, ctx: Context) -> Iterator[Edit]:
    """Assign the default instead."""
    if operator(node) is None or node["left"].text == "_":
        return
    value = node["right"]
    if code := ctx.facts.default_for(value):
        yield replace(value, code)
    elif literal(value) is None and ctx.facts.type_of(node["left"]) is None:
        kind = ctx.facts.likely_number(node["left"]) or ctx.facts.likely_number(value)
        if kind:
            yield replace(value, "0" if kind == "int" else "0.0")


_PRESETS = (Preset("semantics", "Misused library calls.", ("assign_value",)),)
plugin = Plugin(lambda: Family([default], _PRESETS), api=1, summary="Defaults assigned values")
