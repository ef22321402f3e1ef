"""Method calls, which the grammar spells as a call of a field."""

from attrs import frozen

from gamma_framework.ground.syntax.tree import Node


@frozen
class MethodCall:
    """The parts of `receiver.method(arguments)`."""

    node: Node
    receiver: Node
    method: Node
    arguments: list[Node]

    @property
    def name(self) -> str:
        return self.method.text

    def renamed(self, name: str) -> str:
        """The text of the whole call, with another method's name."""
        node, method = self.node, self.method
        before, after = node.source[node.start : method.start], node.source[method.end : node.end]
        return before.decode() + name + after.decode()


def method_call(node: Node) -> MethodCall | None:
    """`None` for any other node, and for a call through a path such as `Vec::len(v)`."""
    if node.type != "call_expression":
        return None
    target = node["function"]
    target = target["function"] if target.type == "generic_function" else target
    if target.type != "field_expression":
        return None
    return MethodCall(node, target["value"], target["field"], node["arguments"].named)
