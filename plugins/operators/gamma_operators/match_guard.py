"""The `match_guard` family: the `if` of a match arm."""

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
from gamma_operators.cond import forced, inverted

_MATCH = "fn f(a: i32) -> i32 {{ match a {{ b if {} => b, _ => 2 }} }}".format


@mutator(
    "match_guard.negate",
    on="match_pattern",
    examples={_MATCH("b > 0"): [_MATCH("!(b > 0)")]},
    aliases=["COR"],
)
def negate(node: Node, ctx: Context) -> Iterator[Edit]:
    """Invert an arm's guard."""
    yield from inverted(node)


@mutator(
    "match_guard.always_true",
    on="match_pattern",
    examples={_MATCH("b > 0"): [_MATCH("true")]},
    aliases=["COR"],
)
def always_true(node: Node, ctx: Context) -> Iterator[Edit]:
    """Let an arm's guard always pass."""
    yield from forced(node, "true")


@mutator(
    "match_guard.always_false",
    on="match_pattern",
    examples={_MATCH("b > 0"): [_MATCH("false")]},
    aliases=["COR"],
)
def always_false(node: Node, ctx: Context) -> Iterator[Edit]:
    """Let an arm's guard never pass."""
    yield from forced(node, "false")


_PRESETS = (
    Preset("logical", "Wrong boolean logic.", ("match_guard",)),
    Preset("control", "Wrong paths through a function.", ("match_guard",)),
)
plugin = Plugin(
    lambda: Family([negate, always_true, always_false], _PRESETS),
    api=1,
    summary="Inverts or forces match guards",
)
