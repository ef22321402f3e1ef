"""The `bool_expr` family: booleans that are stored, passed or returned, and not branched on."""

from collections.abc import Iterator

from gamma_framework.api import (
    Context,
    Edit,
    Family,
    Node,
    Plugin,
    Preset,
    is_returned,
    mutator,
    negated,
    replace,
)

_KINDS = (
    *("identifier", "field_expression", "index_expression", "call_expression", "try_expression"),
    *("binary_expression", "unary_expression", "parenthesized_expression", "macro_invocation"),
    *("if_expression", "match_expression", "block", "unsafe_block"),
)
_KEPT = frozenset(
    {("let_declaration", "value"), ("assignment_expression", "right"), ("arguments", None)}
    | {("field_initializer", "value")}
)
_RESULT = "fn f(a: i32) -> bool {{ {} }}".format
_LET = "fn f(a: i32) -> i32 {{ let b = {}; if b {{ 1 }} else {{ 2 }} }}".format


@mutator(
    "bool_expr.negate",
    on=_KINDS,
    examples={_RESULT("a > 0"): [_RESULT("!(a > 0)")], _LET("a > 0"): [_LET("!(a > 0)")]},
    aliases=["UOI"],
)
def negate(node: Node, ctx: Context) -> Iterator[Edit]:
    """Invert a boolean that is returned, stored or passed."""
    if node.parent is None or not ((node.parent.type, node.role) in _KEPT or is_returned(node)):
        return
    type_ = ctx.facts.type_of(node) or ctx.facts.expected_type(node)
    if type_ and type_.std == "bool" and _has_own_type(node):
        yield replace(node, negated(node))


def _has_own_type(node: Node) -> bool:
    """False for a conversion, which cannot infer its type from the context once it is under `!`."""
    if node.type == "macro_invocation":
        return node["macro"].text in ("matches", "cfg")
    return not node.text.endswith((".into()", "::default()"))


_PRESETS = (Preset("logical", "Wrong boolean logic.", ("bool_expr",)),)
plugin = Plugin(lambda: Family([negate], _PRESETS), api=1, summary="Inverts boolean values")
