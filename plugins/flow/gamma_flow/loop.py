"""The `loop` family: `break` and `continue`."""

from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Node,
    Plugin,
    Preset,
    delete,
    mutator,
    replace,
)

_LOOPS = frozenset({"loop_expression", "while_expression", "for_expression"})
_BRANCHES = frozenset(
    {"else_clause", "match_arm", "match_block", "match_expression", "unsafe_block"}
)
_FOR = "fn f(mut a: i32) -> i32 {{ for i in 0..4 {{ if i == 1 {{ {} }} a /= 2; }} a }}".format
_VALUE = "fn f(a: i32) -> i32 {{ loop {{ break {}; }} }}".format


def _label(node: Node) -> str | None:
    return next((part.text for part in node.children[:2] if part.type == "label"), None)


def _value(jump: Node) -> Node | None:
    return next((part for part in jump.named if part.type != "label"), None)


def _target(jump: Node) -> Node | None:
    """The loop or labelled block that a `break` or `continue` belongs to."""
    label = _label(jump)
    for outer in jump.ancestors():
        if label is None and outer.type in _LOOPS:
            return outer
        if label and (outer.type in _LOOPS or outer.type == "block") and _label(outer) == label:
            return outer
    return None


def _is_last(statement: Node) -> bool:
    return statement.parent is not None and statement.index == len(statement.parent.children) - 2


def _may_be_unit(node: Node) -> bool:
    """Whether code that now diverges could end in `()` instead."""
    while (parent := node.parent) is not None:
        if parent.type == "function_item":
            return parent.get("return_type") is None
        if parent.type in _LOOPS or (parent.type == "block" and not _is_last(node)):
            return True
        if parent.type == "if_expression" and parent.get("alternative") is None:
            return True
        # After a last statement with a `;`, the block itself stops diverging.
        if parent.type not in (*_BRANCHES, "if_expression", "block", "expression_statement"):
            return False
        node = parent
    return False


def _ends_iteration(statement: Node, loop: Node | None) -> bool:
    """Whether nothing more of the loop's body would run after this statement anyway."""
    node = statement
    while (parent := node.parent) is not None and parent is not loop:
        passes = parent.type in (*_BRANCHES, "if_expression", "expression_statement")
        if node.role == "condition" or not (passes or (parent.type == "block" and _is_last(node))):
            return False
        node = parent
    return True


def _deleted(jump: Node) -> Iterator[Edit]:
    parent = jump.parent
    statement = parent if parent and parent.type == "expression_statement" else jump
    if statement.parent and statement.parent.type == "block" and _may_be_unit(statement):
        yield delete(statement)


@mutator(
    "loop.break_to_continue",
    on="break_expression",
    examples={_FOR("break;"): [_FOR("continue;")], _VALUE("a"): []},
)
def break_to_continue(node: Node, ctx: Context) -> Iterator[Edit]:
    """Go on with a loop instead of leaving it."""
    target = _target(node)
    if target and target.type in _LOOPS and _value(node) is None:
        yield replace(node, node.text.replace("break", "continue", 1))


@mutator(
    "loop.continue_to_break",
    on="continue_expression",
    examples={_FOR("continue;"): [_FOR("break;")]},
)
def continue_to_break(node: Node, ctx: Context) -> Iterator[Edit]:
    """Leave a loop instead of going on with it."""
    if (target := _target(node)) and _admits_bare_break(target):
        yield replace(node, node.text.replace("continue", "break", 1))


def _admits_bare_break(loop: Node) -> bool:
    if loop.type != "loop_expression":
        return True
    breaks = [n for n in loop.walk() if n.type == "break_expression" and _target(n) is loop]
    return not any(map(_value, breaks)) if breaks else _may_be_unit(loop)


@mutator(
    "loop.delete_break",
    on="break_expression",
    examples={_FOR("break;"): [_FOR("")]},
    aliases=["SDL"],
)
def delete_break(node: Node, ctx: Context) -> Iterator[Edit]:
    """Drop a `break`."""
    if _value(node) is None:
        yield from _deleted(node)


@mutator(
    "loop.delete_continue",
    on="continue_expression",
    examples={_FOR("continue;"): [_FOR("")]},
    aliases=["SDL"],
)
def delete_continue(node: Node, ctx: Context) -> Iterator[Edit]:
    """Drop a `continue`."""
    if not _ends_iteration(node, _target(node)):
        yield from _deleted(node)


@mutator(
    "loop.break_value_default",
    on="break_expression",
    examples={_VALUE("a"): [_VALUE("Default::default()")]},
    aliases=["EVR"],
)
def break_value_default(node: Node, ctx: Context) -> Iterator[Edit]:
    """Leave a loop with the default instead of its value."""
    value, target = _value(node), _target(node)
    if value and target and (code := ctx.facts.default_for(target) or ctx.facts.default_for(value)):
        yield replace(value, code)


def _family() -> Family:
    return Family(
        [break_to_continue, continue_to_break, delete_break, delete_continue, break_value_default],
        (Preset("control", "Wrong paths through a function.", ("loop",)),),
    )


plugin = Plugin(_family, api=1, summary="Swaps or drops `break` and `continue`")
