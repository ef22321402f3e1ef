"""The `stmt` family: a statement is deleted."""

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
    operator,
)

_PUSH = "fn f(a: i32) -> Vec<i32> {{ let mut v = vec![0]; {} v }}".format


@mutator(
    "stmt.delete_call",
    on="expression_statement",
    examples={_PUSH("v.push(a);"): [_PUSH("")]},
    aliases=["SDL"],
)
def delete_call(node: Node, ctx: Context) -> Iterator[Edit]:
    """Drop a call whose result is not used, with its `.await` or `?`."""
    call = node.children[0]
    while call.type in ("try_expression", "await_expression"):
        call = call.children[0]
    if call.type == "call_expression" and node.has(";"):
        yield delete(node)


@mutator(
    "stmt.delete_assign",
    on="expression_statement",
    examples={
        "fn f(mut a: i32) -> i32 { a += 2; a }": ["fn f(mut a: i32) -> i32 { a }"],
        "fn f(a: i32) -> i32 { let b; b = a; b }": [],
    },
    aliases=["SDL"],
)
def delete_assign(node: Node, ctx: Context) -> Iterator[Edit]:
    """Drop an assignment, plain or compound."""
    change = node.children[0]
    assigns = change.type in ("assignment_expression", "compound_assignment_expr")
    if assigns and operator(change) and not _initialises(change["left"], ctx):
        yield delete(node)


def _initialises(target: Node, ctx: Context) -> bool:
    """Whether this is the only value that a `let x;` gets, so that later uses need it."""
    let = ctx.facts.binder(target) if target.type == "identifier" else None
    if let is None or let.type != "let_declaration" or let.get("value"):
        return False
    return let["pattern"].type == "identifier" and not let.has("mutable_specifier")


_PRESETS = (Preset("removal", "Code that goes missing.", ("stmt",)),)
plugin = Plugin(
    lambda: Family([delete_call, delete_assign], _PRESETS), api=1, summary="Deletes statements"
)
