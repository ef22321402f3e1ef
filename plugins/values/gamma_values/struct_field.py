"""The `struct_field` family: a field keeps the value that `..base` gives it."""

from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Node,
    Plugin,
    Preset,
    Span,
    mutator,
)

_STRUCT = (
    "#[derive(Default)] struct S {{ a: i32, b: i32 }}\n"
    "fn f(a: i32) -> (i32, i32) {{ let s = S {{ {} }}; (s.a, s.b) }}"
).format
_BASE = "..S::default()"


@mutator(
    "struct_field.omit",
    on=["field_initializer", "shorthand_field_initializer"],
    examples={
        _STRUCT(f"a, b: 2, {_BASE}"): [_STRUCT(f"b: 2, {_BASE}"), _STRUCT(f"a, {_BASE}")],
        _STRUCT("a, b: 2"): [],
    },
    aliases=["SDL"],
)
def omit(node: Node, ctx: Context) -> Iterator[Edit]:
    """Drop a field from a struct expression that has a base."""
    fields = node.parent
    if fields and fields.parent and fields.has("base_field_initializer"):
        comma = fields.children[node.index + 1]
        yield Edit(fields.parent, Span(node.start, comma.end), "")


_PRESETS = (Preset("removal", "Code that goes missing.", ("struct_field",)),)
plugin = Plugin(lambda: Family([omit], _PRESETS), api=1, summary="Drops fields before `..base`")
