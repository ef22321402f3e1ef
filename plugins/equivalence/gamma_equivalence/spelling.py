"""Expressions that differ only in parentheses, commas and how a literal is written."""

from gamma_framework.api import Node, literal, unparenthesized


def skeleton(words: tuple[str, ...]) -> list[str]:
    """The tokens that every spelling shares. Comparing them avoids parsing most edits."""
    return [w for w in words if w not in "(),." and not w[0].isdigit() and w[-1] not in "\"'#"]


def core(block: Node) -> Node:
    """The expression in a block that holds nothing else, or else the block."""
    inner = block.children[1]
    declares = inner.type.endswith(("_statement", "_declaration", "_item"))
    return inner if len(block.children) == 3 and not declares else block


def is_unit(node: Node) -> bool:
    return node.type == "unit_expression" or (node.type == "block" and len(node.children) == 2)


def same(old: Node, new: Node) -> bool:
    # `{ a }` moves from `a`, so a block equals only a block.
    pairs = [(core(old), core(new)) if old.type == new.type == "block" else (old, new)]
    while pairs:
        left, right = map(unparenthesized, pairs.pop())
        value = literal(left)
        if value is not None:
            if value != literal(right):
                return False
        elif is_unit(left) and is_unit(right):
            continue
        elif left.type != right.type:
            return False
        elif left.type == "macro_invocation" or not left.children:
            # A macro sees spelling: `stringify!(0x10)` is not `stringify!(16)`.
            if left.text != right.text:
                return False
        elif left.type == "call_expression" and left["function"].type != right["function"].type:
            # `(a.b)()` calls a field, and `a.b()` a method.
            return False
        elif len(_parts(left)) != len(_parts(right)):
            return False
        else:
            pairs += zip(_parts(left), _parts(right), strict=True)
    return True


def _parts(node: Node) -> list[Node]:
    return [child for child in node.children if child.type != ","]
