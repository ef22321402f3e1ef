"""The outermost pieces of a file that can hold code, so that two versions can be compared."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from attrs import frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node, parse

_CONTAINERS = frozenset({"mod_item", "impl_item", "trait_item"})
_TESTS = {"mod_item": "#[cfg(test)]", "function_item": "#[test]"}


@frozen
class SourceItem:
    """A function, a constant, a macro or the like."""

    span: Span
    around: tuple[str, ...]
    """The tokens of the headers of the modules, traits and `impl` blocks that hold it."""
    text: str

    @property
    def code(self) -> tuple[str, ...]:
        """Equal for two items that differ only in layout and comments."""
        return (*self.around, "{", *tokens(self.text))


class SourceItems:
    def __init__(self, source: bytes) -> None:
        self.all = list(_items(parse(source), ()))

    def holding(self, span: Span) -> SourceItem | None:
        at = bisect_right(self.all, span.start, key=lambda item: item.span.start)
        return self.all[at - 1] if at and self.all[at - 1].span.covers(span) else None


def outside_tests(source: bytes) -> list[bytes]:
    """The text around the file's outermost `#[cfg(test)]` modules and `#[test]` functions."""
    parts, start = [], 0
    for before, node in pairwise(parse(source).children):
        if node.type in _TESTS and before.text == _TESTS[node.type] and node.get("body"):
            parts.append(source[start : before.start])
            start = node.end
    return [text for part in (*parts, source[start:]) if (text := part.strip())]


def _items(parent: Node, around: tuple[str, ...]) -> Iterator[SourceItem]:
    for node in parent.named:
        if node.type in _CONTAINERS and (body := node.get("body")):
            header = tokens(node.source[node.start : body.start].decode())
            yield from _items(body, (*around, *header))
        elif node.type == "macro_invocation" and node.has("macro_items"):
            for branch in (child for child in node.children if child.type == "macro_items"):
                yield from _items(branch, around)
        else:
            yield SourceItem(node.span, around, node.text)
