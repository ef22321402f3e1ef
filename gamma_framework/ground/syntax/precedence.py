"""When an expression needs parentheses to stay one expression."""

from gamma_framework.ground.syntax.tree import Node, parse_expression

JUMP, ASSIGN, RANGE, OR, AND, COMPARE, BIT_OR, BIT_XOR, BIT_AND = range(9)
SHIFT, SUM, PRODUCT, CAST, PREFIX, POSTFIX = range(9, 15)

BINARY = {
    operator: level
    for level, operators in {
        OR: "||",
        AND: "&&",
        COMPARE: "== != < <= > >=",
        BIT_OR: "|",
        BIT_XOR: "^",
        BIT_AND: "&",
        SHIFT: "<< >>",
        SUM: "+ -",
        PRODUCT: "* / %",
    }.items()
    for operator in operators.split()
}
_LEVELS = {
    "closure_expression": JUMP,
    "return_expression": JUMP,
    "break_expression": JUMP,
    "assignment_expression": ASSIGN,
    "compound_assignment_expr": ASSIGN,
    "range_expression": RANGE,
    "type_cast_expression": CAST,
    "unary_expression": PREFIX,
    "reference_expression": PREFIX,
}
_POSTFIX_KINDS = frozenset(
    {
        "field_expression",
        "call_expression",
        "index_expression",
        "try_expression",
        "await_expression",
    }
)
BLOCK_LIKE = frozenset(
    {"block", "unsafe_block", "const_block", "if_expression", "match_expression"}
    | {"loop_expression", "while_expression", "for_expression"}
)


def level(node: Node) -> int:
    """How tightly the expression holds together."""
    if node.type == "binary_expression":
        return BINARY[node["operator"].type]
    return _LEVELS.get(node.type, POSTFIX)


def operand_level(operator: str, side: str) -> int:
    """The least level that the `left` or `right` operand of a binary operator may have."""
    own = BINARY[operator]
    return own + (side == "right" or own == COMPARE)


def operand(node: Node, least: int) -> str:
    """The text of `node`, in parentheses if it binds more loosely than `least`."""
    return node.text if level(node) >= least else f"({node.text})"


def ends_in_type(node: Node) -> bool:
    """Whether a `<` after this expression would open generic arguments."""
    while node.type in ("binary_expression", "unary_expression"):
        node = node.children[-1]
    return node.type == "type_cast_expression"


def fitted(code: str, place: Node) -> str:
    """`code`, in parentheses if it would not otherwise stand as one expression for `place`."""
    least = _least_level(place)
    if code.isidentifier() or code.isdigit() or (least == JUMP and "{" not in code):
        return code
    if (new := parse_expression(code)) is None:
        return code
    following = place.source[place.end : place.end + 64].lstrip()
    loose = (
        level(new) < least
        or (following.startswith(b"<") and ends_in_type(new))
        or (least > JUMP and _leftmost(new).type in BLOCK_LIKE)
        or (
            _leftmost(new) is not new
            and _leftmost(new).type in BLOCK_LIKE
            and _starts_statement(place)
        )
        or (_in_header(place) and _has_bare_struct(new))
        or (new.type in BLOCK_LIKE and following.startswith(b"else") and place.role == "value")
    )
    return f"({code})" if loose else code


def _least_level(place: Node) -> int:
    parent = place.parent
    if parent is None:
        return JUMP
    if parent.type == "binary_expression":
        return operand_level(parent["operator"].type, place.role or "")
    if parent.type in _POSTFIX_KINDS:
        return POSTFIX if place.index == 0 else JUMP
    if parent.type in ("let_chain", "let_condition"):
        return COMPARE
    if parent.type == "let_declaration" and parent.get("alternative") and place.role == "value":
        return COMPARE
    if parent.type == "range_expression":
        return OR
    if parent.type in ("type_cast_expression", "unary_expression", "reference_expression"):
        return _LEVELS[parent.type]
    return JUMP


def _leftmost(node: Node) -> Node:
    while node.type not in BLOCK_LIKE and node.children and node.children[0].raw.is_named:
        node = node.children[0]
    return node


_STATEMENT_HOLDERS = frozenset({"block", "expression_statement", "match_arm"})


def _starts_statement(place: Node) -> bool:
    return place.parent is not None and place.parent.type in _STATEMENT_HOLDERS


_DELIMITED = frozenset(
    {"block", "arguments", "parenthesized_expression", "array_expression", "tuple_expression"}
)


def _in_header(place: Node) -> bool:
    """Whether a `{` here would be taken for the body of an `if`, `while`, `for` or `match`."""
    for parent in place.ancestors():
        if parent.type in _DELIMITED:
            return False
        if parent.type in BLOCK_LIKE:
            return place.role in ("condition", "value")
        place = parent
    return False


def _has_bare_struct(node: Node) -> bool:
    return any(part.type == "struct_expression" for part in node.walk(stop=_DELIMITED))


def negated(node: Node) -> str:
    """The text of `!node`."""
    return f"!{operand(node, POSTFIX)}"
