"""Where a local variable comes from."""

from bisect import bisect_right

from gamma_framework.ground.syntax.tree import Node

_BINDING_KINDS = frozenset({"identifier", "shorthand_field_identifier"})


def _bound(pattern: Node | None) -> set[str]:
    """The names that a pattern may bind. An extra one is harmless: it only makes a type unknown."""
    return {n.text for n in pattern.walk() if n.type in _BINDING_KINDS} if pattern else set()


class Bindings:
    def __init__(self) -> None:
        self._lets: dict[Node, dict[str, list[Node]]] = {}

    def binder(self, variable: Node) -> Node | None:
        """The `let`, parameter, loop or arm that brings an identifier into scope."""
        name, inner = variable.text, variable
        for outer in variable.ancestors():
            if outer.type == "block":
                lets = self._lets_in(outer).get(name, [])
                if at := bisect_right(lets, variable.start, key=lambda let: let.end):
                    return lets[at - 1]
            for binder, pattern in _binders(outer, inner):
                if name in _bound(pattern):
                    return binder
            if outer.type == "function_item":
                break
            inner = outer
        return None

    def _lets_in(self, block: Node) -> dict[str, list[Node]]:
        if block not in self._lets:
            found = self._lets[block] = {}
            for statement in block.children:
                if statement.type == "let_declaration":
                    for name in _bound(statement.get("pattern")):
                        found.setdefault(name, []).append(statement)
        return self._lets[block]


def _binders(outer: Node, inner: Node) -> list[tuple[Node, Node | None]]:
    """The bindings that `outer` makes visible to its child `inner`, each with its pattern."""
    match outer.type, inner.role:
        case ("function_item" | "closure_expression", "body"):
            return [
                (p, p["pattern"] if p.type == "parameter" else p) for p in outer["parameters"].named
            ]
        case ("for_expression", "body"):
            return [(outer, outer["pattern"])]
        case ("match_arm", "value"):
            pattern = outer["pattern"]
            return [(outer, pattern.children[0]), *_lets(pattern.get("condition"))]
        case ("match_pattern", "condition"):
            return [(outer, outer.children[0])]
        case ("if_expression", "consequence") | ("while_expression", "body"):
            return _lets(outer["condition"])
        case ("let_chain", _):
            return [(let, pattern) for let, pattern in _lets(outer) if let.end <= inner.start]
    return []


def _lets(condition: Node | None) -> list[tuple[Node, Node | None]]:
    if condition is None:
        return []
    parts = condition.named if condition.type == "let_chain" else [condition]
    return [(part, part["pattern"]) for part in reversed(parts) if part.type == "let_condition"]
