"""What can be read from one expression, with no knowledge of its surroundings."""

import re

from attrs import frozen

from gamma_framework.ground.syntax import precedence
from gamma_framework.ground.syntax.tree import Node

_INTEGER = re.compile(r"(0x[\da-fA-F]+|0o[0-7]+|0b[01]+|\d+)([iu](?:8|16|32|64|128|size))?")
_FLOAT = re.compile(r"(\d+\.?\d*(?:[eE][+-]?\d+)?)(f(?:16|32|64|128))?")
_ESCAPE = re.compile(r"\\(?:x(..)|u\{([^}]*)\}|\n[ \t\n\r]*|(.))")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}


@frozen
class Literal:
    """A literal's meaning. Two spellings of one value are equal."""

    kind: str
    """`int`, `float`, `bool`, `char`, `byte`, `str`, `bytes` or `cstr`."""
    value: int | float | str
    suffix: str = ""


def literal(node: Node) -> Literal | None:
    """The value of a literal node; `None` for any other node, and for a tuple's field number."""
    match node.type:
        case "integer_literal" | "float_literal" if node.role != "field":
            return _number(node.text.replace("_", ""))
        case "boolean_literal":
            return Literal("bool", node.text == "true")
        case "char_literal":
            prefix, _, rest = node.text.partition("'")
            return Literal("byte" if prefix else "char", _ESCAPE.sub(_unescaped, rest[:-1]))
        case "string_literal" | "raw_string_literal":
            prefix, _, rest = node.text.replace("\r\n", "\n").partition('"')
            body = rest[: rest.rfind('"')]
            kind = {"b": "bytes", "c": "cstr"}.get(prefix[:1], "str")
            return Literal(kind, body if "r" in prefix else _ESCAPE.sub(_unescaped, body))
    return None


def _number(text: str) -> Literal | None:
    if found := _INTEGER.fullmatch(text):
        digits = found[1]
        return Literal("int", int(digits, 10 if digits.isdigit() else 0), found[2] or "")
    if found := _FLOAT.fullmatch(text):
        return Literal("float", float(found[1]), found[2] or "")
    return None


def _unescaped(found: re.Match[str]) -> str:
    if code := found[1] or found[2]:
        try:
            return chr(int(code.replace("_", ""), 16))
        except (ValueError, OverflowError):
            return found[0]
    return _ESCAPED.get(found[3], found[3] or "")


def unparenthesized(node: Node) -> Node:
    """The expression inside any parentheses."""
    while node.type == "parenthesized_expression" and node.named:
        node = node.named[0]
    return node


def operator(node: Node) -> str | None:
    """The operator of a unary, binary or assignment expression.

    `None` where the grammar sees one and rustc does not: `0..-1`, `v[..=i]`, `m! {} *p = 1`.
    """
    if node.type == "unary_expression":
        return node.children[0].type
    if node.type not in ("binary_expression", "assignment_expression", "compound_assignment_expr"):
        return None
    left = node["left"]
    if node.source.endswith(b"..", 0, left.end):
        return None
    if left.type == "macro_invocation" and left.text.endswith("}") and _opens_statement(node):
        return None
    return node.children[left.index + 1].type


def _opens_statement(node: Node) -> bool:
    for parent in node.ancestors():
        if parent.type in ("block", "expression_statement"):
            return True
        if parent.start != node.start:
            break
    return False


def stepped(node: Node, step: str) -> str:
    """The text of `node` followed by a step such as `+ 1`."""
    if node.type in precedence.BLOCK_LIKE:
        return f"({node.text}) {step}"
    return f"{precedence.operand(node, precedence.SUM)} {step}"


def tail(block: Node) -> Node | None:
    """The expression that gives a block its value, unless `cfg` might choose another."""
    last = block.children[-2]
    if not last.raw.is_named or block.children[-3].type == "attribute_item":
        return None
    if last.type == "expression_statement":
        return None if last.has(";") else last.children[0]
    declares = last.type.endswith(("_statement", "_declaration", "_item", "_definition"))
    return None if declares else last


def gives_value(node: Node) -> bool:
    """Whether the parentheses, block, `if` or `match` around this may take its value from it."""
    if (parent := node.parent) is None:
        return False
    match parent.type:
        case "parenthesized_expression" | "else_clause" | "match_block" | "unsafe_block":
            return True
        case "block":
            return node.index == len(parent.children) - 2
        case "expression_statement":
            return not parent.has(";")
        case "if_expression":
            return node.role != "condition"
        case "match_arm":
            return node.role == "value"
        case "match_expression":
            return node.role == "body"
    return False


def is_returned(node: Node) -> bool:
    """Whether this is the whole value of a `return`, or the last expression of a function."""
    holder = node.parent
    if holder is not None and holder.type == "return_expression":
        return True
    if holder is not None and holder.type == "expression_statement":
        holder = holder.parent
    if holder is None or holder.type != "block" or holder.parent is None:
        return False
    return holder.parent.type == "function_item" and tail(holder) is node
