"""The one walk over a file: every node that is in scope, and what surrounds it."""

from collections.abc import Iterator

from attrs import evolve, frozen

from gamma_framework.discovery.conditions import conditions
from gamma_framework.discovery.modules import SourceFile
from gamma_framework.discovery.restraint import is_left_alone
from gamma_framework.syntax.attributes import attributes
from gamma_framework.syntax.cfg import Cfg
from gamma_framework.syntax.tokens import tokens
from gamma_framework.syntax.tree import Node

_NAMED_ITEMS = frozenset({"function_item", "mod_item", "trait_item"})
_ATTRIBUTE_HOLDERS = _NAMED_ITEMS | {"impl_item", "match_arm", "field_initializer"}
_ATOMS = frozenset({"string_literal", "raw_string_literal", "scoped_identifier", "boolean_literal"})


@frozen
class Scope:
    conditions: tuple[str, ...]
    item_path: str = ""
    function: Node | None = None


def walk(file: SourceFile, cfg: Cfg) -> Iterator[tuple[Node, Scope]]:
    """In source order, parents first."""
    stack = [(file.root, Scope(file.conditions))]
    while stack:
        node, scope = stack.pop()
        if is_left_alone(node):
            continue
        if node.type in _ATTRIBUTE_HOLDERS or _follows_attribute(node):
            if (own := conditions(attributes(node), cfg)) is None:
                continue
            scope = _inside(node, scope, own)
        if scope.function is not None and not node.raw.has_error:
            yield node, scope
        if node.type not in _ATOMS and node.raw.named_child_count:
            stack += [(child, scope) for child in reversed(node.children) if child.raw.is_named]


def _follows_attribute(node: Node) -> bool:
    if node.parent is None or not node.index:
        return False
    return node.parent.children[node.index - 1].type == "attribute_item"


def _inside(node: Node, scope: Scope, undecided: tuple[str, ...]) -> Scope:
    scope = evolve(scope, conditions=scope.conditions + undecided)
    if node.type in _NAMED_ITEMS:
        name = node["name"].text
    elif node.type == "impl_item":
        name = _spelling(node["type"])
        if trait := node.get("trait"):
            name = f"<{name} as {_spelling(trait)}>"
    else:
        return scope
    return evolve(
        scope,
        item_path=f"{scope.item_path}::{name}".removeprefix("::"),
        function=node if node.type == "function_item" else None,
    )


def _spelling(type_node: Node) -> str:
    """A type, spaced the same way however it is formatted."""
    text = ""
    for word in tokens(type_node.text):
        if word == ">":
            text = text.removesuffix(",")
        joins_words = (text[-1:].isalnum() or text[-1:] == "_") and word[0].isalnum()
        text += " " * (joins_words or text.endswith(",")) + word
    return text
