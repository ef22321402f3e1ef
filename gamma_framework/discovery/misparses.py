"""Code whose tree cannot be trusted, so that any edit to it could be wrong."""

from gamma_framework.syntax.tree import Node

_BODIES = frozenset({"block", "match_block", "declaration_list", "token_tree"})
_HOLDERS = _BODIES | {"source_file", "macro_items"}
_ASSIGNMENTS = frozenset({"assignment_expression", "compound_assignment_expr"})


def is_misparsed(node: Node) -> bool:
    """Judges an item, statement or arm as a whole, apart from the blocks inside it."""
    if node.type in _ASSIGNMENTS:
        # `a = b = c` and `return a = b` group from the right, and the grammar groups them leftward.
        return node["left"].type in _ASSIGNMENTS | {"return_expression", "break_expression"}
    if node.parent is None or node.parent.type not in _HOLDERS:
        return False
    if node.raw.has_error:
        parts = (part for part in node.walk(stop=_BODIES) if part.type not in _BODIES)
        return any(part.type == "ERROR" or part.raw.is_missing for part in parts)
    return node.parent.type == "block" and _runs_on_from_a_macro(node)


def _runs_on_from_a_macro(statement: Node) -> bool:
    """`m! {} *p = 1;` is two statements, which the grammar takes for one."""
    node = statement
    while node.type != "macro_invocation":
        if not node.children or not node.children[0].raw.is_named:
            return False
        node = node.children[0]
    following = node.source[node.end : statement.end].lstrip()
    return node.source[node.end - 1] == ord("}") and following[:1] not in (b"", b";", b".", b"?")
