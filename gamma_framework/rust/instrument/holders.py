"""Finds a mutant's node again, and the function or other code that is to hold its guard."""

from collections.abc import Iterator

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.syntax.macro_code import code_at
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.functions import CONSTANTS

_UNITS = frozenset({"function_item", "closure_expression", "token_tree", *CONSTANTS})
_NO_UNITS = frozenset({"use_declaration", "attribute_item", "array_expression"})


class Locator:
    def __init__(self, root: Node) -> None:
        self._near = root

    def locate(self, mutant: Mutant) -> tuple[Node, Node, Node | None]:
        """The mutant's node, its holder, and the macro call that its guard must go around."""
        spans = [*(code.span for code in mutant.macro_code), mutant.span]
        # This starts from the last mutant's node, since the root of a long chain is far above.
        near, first = self._near, spans[0]
        while near.parent and not (first.start < first.end and near.span.covers(first)):
            near = near.parent
        node = self._near = near.innermost(first)
        calls = []
        for code, inner in zip(mutant.macro_code, spans[1:], strict=True):
            tree = _all_tokens(node)
            calls += [tree.parent] if code.guards_around and tree.parent else []
            node = (code_at(tree, code.span) or tree).innermost(inner)
        holder = holder_of(node, mutant.compile_time)
        return node, holder, next((call for call in calls if holder.span.covers(call.span)), None)


def _all_tokens(token: Node) -> Node:
    """The outermost token tree of the call or rule that has this token."""
    return next(
        node
        for node in (token, *token.ancestors())
        if node.parent and node.parent.type in ("macro_invocation", "macro_rule")
    )


def holder_of(node: Node, is_constant: bool) -> Node:
    """The nearest function or constant, or else the outermost closure, macro argument or body."""
    found = node
    for above in (node, *node.ancestors()):
        if above.type == "function_item" or (is_constant and above.type in CONSTANTS):
            return above
        if above.type in (*CONSTANTS, "macro_rule"):
            break
        if above.type == "closure_expression" or above.role in ("argument", "tokens"):
            found = above
    return found


def outermost_of(holder: Node) -> Node:
    """The one of `units` that it lies in."""
    return [node for node in (holder, *holder.ancestors()) if node.type in _UNITS][-1]


def units(root: Node) -> Iterator[Node]:
    """The outermost functions, constants, closures and macro tokens of a file, in order."""
    nodes = root.walk(stop=_UNITS | _NO_UNITS)
    return (node for node in nodes if node.type in _UNITS)
