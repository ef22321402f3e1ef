"""Edits that are sure to give an iterator another type, which a guard's arms cannot have.

The compiler would show each of them too, at the cost of a round.
"""

import re

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.syntax.tree import Node

_ADAPTERS = (
    "rev|skip|take|filter|step_by|skip_while|take_while|chain|zip|enumerate|peekable"
    "|copied|cloned|map|filter_map|flat_map|flatten"
)
_ADAPTER = re.compile(rf"\.\s*({_ADAPTERS})\s*\(")


def changes_an_iterators_type(mutant: Mutant, node: Node, host: Node) -> bool:
    """Whether it swaps or drops an adapter in a chain that is handed on unconsumed."""
    method = host["function"].get("field") if host.type == "call_expression" else None
    if method is None or mutant.span.end != node.end or not _ADAPTER.match(f".{method.text}("):
        return False
    return _ADAPTER.findall(mutant.original) != _ADAPTER.findall(mutant.replacement)
