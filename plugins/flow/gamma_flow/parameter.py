"""The `parameter` family: a function ignores an argument."""

import re
from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Node,
    Plugin,
    mutator,
    prepend,
)

_BODY = "fn f(a: i32, b: i32) -> i32 {{ {} a }}".format


@mutator(
    "parameter.default_shadow",
    on="function_item",
    examples={_BODY(""): [_BODY("let a: i32 = Default::default();")]},
    aliases=["EVR"],
)
def default_shadow(node: Node, ctx: Context) -> Iterator[Edit]:
    """Hide a parameter behind its type's default."""
    body, parameters = node["body"], node["parameters"]
    for parameter in parameters.named:
        if parameter.type != "parameter" or parameter["pattern"].type != "identifier":
            continue
        name, written = parameter["pattern"].text, parameter["type"]
        attribute = parameters.children[parameter.index - 1]
        # A `let` cannot name an `impl Trait`, and a `cfg` may remove the parameter.
        if re.search(r"\bimpl\b", written.text) or "cfg" in attribute.text:
            continue
        if not ctx.facts.has_default(ctx.facts.resolve(written)):
            continue
        # The text is searched, since a format string may hold the only use.
        used = re.search(rf"\b{name.removeprefix('r#')}\b", body.text)
        if used and not ctx.facts.is_shadowed("Default", body):
            mut = "mut " if parameter.has("mutable_specifier") else ""
            yield prepend(body, f"let {mut}{name}: {written.text} = Default::default();")


plugin = Plugin(lambda: Family([default_shadow]), api=1, summary="Defaults parameters")
