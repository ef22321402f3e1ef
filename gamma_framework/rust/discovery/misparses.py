"""Code whose tree cannot be trusted, so that any edit to it could be wrong."""

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.grammar import readable
from gamma_framework.ground.syntax.tree import Node, parse

_BODIES = frozenset(
    {"block", "match_block", "declaration_list", "token_tree", "token_tree_pattern"}
)
_HOLDERS = _BODIES | {"source_file", "macro_items"}
_ASSIGNMENTS = frozenset({"assignment_expression", "compound_assignment_expr"})
_GROUP_RIGHTWARD = _ASSIGNMENTS | {"return_expression", "break_expression"}


def is_misparsed(node: Node) -> bool:
    """Judges an item, statement or arm as a whole, apart from the blocks inside it."""
    # `a = b = c` and `return a = b` group from the right, and the grammar groups them leftward.
    if node.type in _ASSIGNMENTS and node["left"].type in _GROUP_RIGHTWARD:
        return True
    if node.parent is None or node.parent.type not in _HOLDERS or node.role == "tokens":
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


def repaired_spans(root: Node) -> list[Span]:
    """The code that parses only after `syntax.repairs`, and that the first release left out."""
    if root.parsed.text == readable(root.source):
        return []
    found, waiting = [], [parse(root.source, repair=False)]
    while waiting:
        if is_misparsed(node := waiting.pop()):
            found.append(node.span)
        else:
            waiting += (child for child in node.children if child.raw.has_error)
    return found
