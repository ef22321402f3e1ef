"""The `cond` family: the conditions of `if` and `while`."""

from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Node,
    Plugin,
    Preset,
    mutator,
    negated,
    replace,
    unparenthesized,
)

_IF = "fn f(a: i32) -> i32 {{ if {} {{ 1 }} else {{ 2 }} }}".format
_WHILE = "fn f(mut a: i32) -> i32 {{ while {} {{ a = 19 - a; }} a }}".format
_IF_LET = "fn f(a: Option<i32>) -> i32 { if let Some(b) = a { b } else { 0 } }"


def _tests(node: Node) -> list[Node]:
    """The boolean parts of a condition. A `let` binds names, so it has to stay."""
    if (condition := node.get("condition")) is None:
        return []
    parts = condition.named if condition.type == "let_chain" else [condition]
    return [part for part in parts if part.type != "let_condition"]


def inverted(node: Node) -> Iterator[Edit]:
    for test in _tests(node):
        yield replace(test, negated(test))


def forced(node: Node, value: str) -> Iterator[Edit]:
    for test in _tests(node):
        if unparenthesized(test).text != value:
            yield replace(test, value)


@mutator(
    "cond.negate",
    on=["if_expression", "while_expression"],
    examples={_IF("a > 0"): [_IF("!(a > 0)")], _WHILE("a > 9"): [_WHILE("!(a > 9)")], _IF_LET: []},
    aliases=["COR"],
)
def negate(node: Node, ctx: Context) -> Iterator[Edit]:
    """Invert the condition of an `if` or a `while`."""
    yield from inverted(node)


@mutator(
    "cond.always_true",
    on="if_expression",
    examples={_IF("a > 0"): [_IF("true")], _IF_LET: []},
    aliases=["COR"],
)
def always_true(node: Node, ctx: Context) -> Iterator[Edit]:
    """Always take the first branch of an `if`."""
    yield from forced(node, "true")


@mutator(
    "cond.always_false",
    on="if_expression",
    examples={_IF("a > 0"): [_IF("false")], _IF("false"): []},
    aliases=["COR"],
)
def always_false(node: Node, ctx: Context) -> Iterator[Edit]:
    """Never take the first branch of an `if`."""
    yield from forced(node, "false")


_PRESETS = (
    Preset("logical", "Wrong boolean logic.", ("cond",)),
    Preset("control", "Wrong paths through a function.", ("cond",)),
)
plugin = Plugin(
    lambda: Family([negate, always_true, always_false], _PRESETS),
    api=1,
    summary="Inverts or forces branch conditions",
)
