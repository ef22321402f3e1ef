"""The `match_arm` family: an arm never matches."""

from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Node,
    Plugin,
    Preset,
    mutator,
)

_MATCH = "fn f(a: i32) -> i32 {{ match a {{ {} => 5, _ => 2 }} }}".format


@mutator(
    "match_arm.never_matches",
    on="match_pattern",
    examples={
        _MATCH("0 | 1"): [_MATCH("0 | 1 if false")],
        "fn f(a: bool) -> i32 { match a { true => 5, false => 2 } }": [],
    },
    aliases=["SDL"],
)
def never_matches(node: Node, ctx: Context) -> Iterator[Edit]:
    """Let an arm's values fall through to a later wildcard."""
    arm = node.parent
    # For a guarded arm this is `match_guard.always_false`.
    if arm is None or arm.parent is None or node.get("condition"):
        return
    if any(map(_catches_all, reversed(arm.parent.children[arm.index + 1 :]))):
        yield Edit(node, node.span, node.text + " if false")


def _catches_all(arm: Node) -> bool:
    if arm.type != "match_arm":
        return False
    if any(part.type == "attribute_item" and "cfg" in part.text for part in arm.children):
        return False
    # A capital marks a constant or a variant.
    text = arm["pattern"].text.removeprefix("ref ").removeprefix("mut ")
    return text.isidentifier() and text == text.lower() and text not in ("true", "false")


_PRESETS = (
    Preset("control", "Wrong paths through a function.", ("match_arm",)),
    Preset("removal", "Code that goes missing.", ("match_arm",)),
)
plugin = Plugin(lambda: Family([never_matches], _PRESETS), api=1, summary="Disables match arms")
