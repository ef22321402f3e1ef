"""Finds the code that the compiler can evaluate: constants, statics, `const fn` and macros."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import StrEnum

import blake3
from attrs import frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.attributes import attribute_nodes, attributes, is_inert
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.discovery.excluded_code import is_const_fn

KEYWORD = re.compile(rb"(?<![\w'*])(?:const|static)(?=\s)|\bmacro_rules(?=\s*!)")

_KIND = re.compile(r"\((\w+)")
_DATA = frozenset(
    {"array_expression", "tuple_expression", "reference_expression", "struct_expression"}
    | {"field_initializer_list", "field_initializer", "field_identifier", "type_identifier"}
    | {"identifier", "scoped_identifier", "string_content", "escape_sequence"}
    | {"line_comment", "block_comment"}
)
_SEEN_BY_LINKER = re.compile(r"\b(no_mangle|export_name|link_section|used)\b")


class ItemKind(StrEnum):
    CONSTANT = "const_item"
    STATIC = "static_item"
    FUNCTION = "function_item"
    MACRO = "macro_definition"


@frozen
class ConstItem:
    """A `const fn`, a macro, or a constant or static that can be computed again at run time."""

    id: int
    """The same in every run, since the schema of an earlier one may still name it."""
    file: str
    span: Span
    name: str
    kind: ItemKind
    is_public: bool = False
    is_data: bool = False
    """Whether its value only lists literals and names, so that computing it cannot fail."""

    @property
    def is_value(self) -> bool:
        return self.kind in (ItemKind.CONSTANT, ItemKind.STATIC)


class ItemFinder:
    def __init__(self, items: Iterable[ConstItem]) -> None:
        self._by_file: dict[str, list[ConstItem]] = {}
        for item in sorted(items, key=lambda item: item.span):
            self._by_file.setdefault(item.file, []).append(item)

    def around(self, file: str, span: Span) -> ConstItem | None:
        """The innermost item that holds this code."""
        own = self._by_file.get(file, [])
        earlier = range(bisect_right(own, span.start, key=lambda item: item.span.start))
        return next((own[n] for n in reversed(earlier) if own[n].span.covers(span)), None)


def items_of(file: str, root: Node) -> Iterator[tuple[ConstItem, Node]]:
    seen = Counter[str]()
    for keyword in KEYWORD.finditer(root.source):
        node = root.innermost(Span(*keyword.span()))
        node = node.parent or node if node.type == "function_modifiers" else node
        if node.type not in tuple(ItemKind) or node.raw.has_error:
            continue
        kind, name, parts = ItemKind(node.type), node["name"].text, set[str]()
        if value := node.get("value"):
            parts = set(_KIND.findall(str(value.raw)))
        if kind is ItemKind.FUNCTION and not is_const_fn(node):
            continue
        if kind in (ItemKind.CONSTANT, ItemKind.STATIC) and not _can_recompute(node, parts):
            continue
        seen[name] += 1
        number = int(blake3.blake3(f"{file} {name} {seen[name]}".encode()).hexdigest(7), 16)
        is_public = any(c.type == "visibility_modifier" and c.text == "pub" for c in node.children)
        is_data = bool(parts) and all(p in _DATA or p.endswith("_literal") for p in parts)
        is_public |= kind is ItemKind.MACRO
        yield ConstItem(number, file, node.span, name, kind, is_public, is_data), node


def impl_of(item: Node) -> Node | None:
    """The `impl` or the trait that it is a member of."""
    above = item.parent and item.parent.parent
    return above if above and above.type in ("impl_item", "trait_item") else None


def _can_recompute(item: Node, parts: set[str]) -> bool:
    """`parts` are the kinds of node in its value. An item in it would be defined twice."""
    if not parts or item.has("mutable_specifier"):
        return False
    if any(part.endswith(("_item", "macro_definition")) for part in parts - {"attribute_item"}):
        return False
    # A trait's constant, or a generic one, has a value for each type.
    if (impl := impl_of(item)) and (
        impl.type == "trait_item" or impl.get("trait") or impl.get("type_parameters")
    ):
        return False
    if item.type == ItemKind.STATIC and item.parent and item.parent.type == "macro_items":
        # It may be a `thread_local!`.
        return False
    texts = (node.text for node in attribute_nodes(item))
    return all(map(is_inert, attributes(item))) and not any(map(_SEEN_BY_LINKER.search, texts))
