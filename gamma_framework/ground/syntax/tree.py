"""Syntax nodes: a thin, lazy view of tree-sitter's, which knows its parent and its role."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache

import tree_sitter

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax import macros
from gamma_framework.ground.syntax.grammar import ParsedText, parse_text, readable
from gamma_framework.ground.syntax.metavariables import as_plain_rust
from gamma_framework.ground.syntax.repairs import repaired

COMMENTS = frozenset({"line_comment", "block_comment"})


class Node:
    """A node of the tree-sitter-rust grammar. Comments are not among the children.

    Two kinds are our own, and stand for the tokens of a macro call. `macro_arguments` holds the
    expressions given to `vec!`, `format!` and their like. `macro_items` holds items, and in
    `cfg_if!` its role is the predicate of its branch.
    """

    def __init__(
        self,
        raw: tree_sitter.Node,
        source: bytes,
        parent: "Node | None" = None,
        role: str | None = None,
        index: int = 0,
        parsed: ParsedText | None = None,
    ) -> None:
        self.raw = raw
        self.source = source
        self.parent = parent
        self.role = role
        """The grammar's field name for this node in its parent, such as `left`."""
        self.index = index
        """Its place among its parent's children."""
        self.type: str = raw.type
        self.parsed: ParsedText = parsed or (parent.parsed if parent else ParsedText(source))
        self.start: int = raw.start_byte + self.parsed.shift
        self.end: int = raw.end_byte + self.parsed.shift
        # `grammar` may have replaced these two tokens, so read the real one from the source.
        if self.type == "!" and self.end > self.start:
            self.type = chr(source[self.start])
        elif (
            self.type == ".."
            and source.startswith(b"=", self.end)
            and parent
            and parent.type == "range_expression"
        ):
            self.type, self.end = "..=", self.end + 1

    def __repr__(self) -> str:
        return f"<{self.type} {self.text[:40]!r}>"

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def text(self) -> str:
        return self.source[self.start : self.end].decode()

    @cached_property
    def children(self) -> "list[Node]":
        """All children, punctuation and keywords included."""
        found: list[Node] = []
        cursor = self.raw.walk()
        more = cursor.goto_first_child()
        while more and (raw := cursor.node) is not None:
            if raw.type not in COMMENTS:
                found.append(Node(raw, self.source, self, cursor.field_name, len(found)))
            more = cursor.goto_next_sibling()
        if self.type == "macro_invocation" and found[-1].type == "token_tree":
            found[-1:] = self._opened(found[-1]) or found[-1:]
        return found

    @cached_property
    def macro_code(self) -> "dict[Span, Node | None]":
        """For a token tree, the parts of it that have been read as code."""
        return {}

    @cached_property
    def _by_role(self) -> "dict[str | None, Node]":
        return {child.role: child for child in reversed(self.children)}

    def _opened(self, tokens: "Node") -> "list[Node]":
        """What stands in the place of a macro call's tokens, if they can be read as Rust."""
        name = (
            self.source[self.start : tokens.start].rpartition(b":")[2].rstrip(b"! \t\r\n").decode()
        )
        text = self.parsed.text
        if name in macros.EXPRESSION_MACROS:
            parts: list[tuple[str, tree_sitter.Node | None]] = [
                ("arguments", macros.arguments(tokens.raw, text))
            ]
        elif name == "cfg_if":
            blocks = macros.branches(tokens.raw, text)
            parts = [(predicate, macros.items(block, text)) for predicate, block in blocks]
        elif any(
            above.type in ("block", "const_item", "static_item") for above in self.ancestors()
        ):
            # Inside a block or a constant, the tokens are more likely to be data, as in `quote!`.
            parts = []
        else:
            parts = [("", macros.items(tokens.raw, text))]
        opened: list[Node] = []
        for role, raw in parts:
            if raw is not None:
                opened.append(Node(raw, self.source, self, role, tokens.index + len(opened)))
                opened[-1].type = "macro_arguments" if role == "arguments" else "macro_items"
        return opened

    @cached_property
    def named(self) -> "list[Node]":
        """The children that are neither punctuation, keywords nor attributes."""
        return [
            c for c in self.children if c.raw.is_named and not c.type.endswith("attribute_item")
        ]

    def get(self, role: str) -> "Node | None":
        return self._by_role.get(role)

    def __getitem__(self, role: str) -> "Node":
        if (child := self._by_role.get(role)) is None:
            raise KeyError(f"a {self.type} here has no `{role}`")
        return child

    def has(self, kind: str) -> bool:
        """Whether a direct child is of this kind."""
        return any(child.type == kind for child in self.children)

    def ancestors(self) -> "Iterator[Node]":
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    def touching(self, span: Span) -> "list[Node]":
        """The children that overlap `span`."""
        children = self.children
        first = bisect_right(children, span.start, key=lambda child: child.end)
        return children[first : bisect_left(children, span.end, key=lambda child: child.start)]

    def innermost(self, span: Span) -> "Node":
        """The smallest named node that holds `span`. An empty span belongs to what surrounds it."""
        node = self
        while (inner := node.touching(span)) and inner[0].raw.is_named:
            if not inner[0].span.covers(span):
                break
            node = inner[0]
        return node

    def walk(self, *, stop: frozenset[str] = frozenset()) -> "Iterator[Node]":
        """This node and all below it in source order, not looking inside `stop` kinds."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            if node is self or node.type not in stop:
                stack.extend(reversed(node.children))


def parse(source: bytes, repair: bool = True) -> Node:
    text = readable(source)
    if (raw := parse_text(text)).has_error and repair:
        text, raw = repaired(text, raw)
    return Node(raw, source, parsed=ParsedText(text))


class Trees(dict[str, Node]):
    """By file, the trees of `texts`. Each is parsed when it is first asked for."""

    def __init__(self, texts: Mapping[str, bytes]) -> None:
        self.texts = texts

    def __missing__(self, file: str) -> Node:
        return self.setdefault(file, parse(self.texts[file]))


@lru_cache(maxsize=1024)
def parse_expression(code: str) -> Node | None:
    """`code` as one expression, or `None` if it is anything else."""
    source = f"const _: () = ({code}\n);"
    text = readable((as_plain_rust(source, {}) if "$" in code else source).encode())
    root = Node(parse_text(text), source.encode(), parsed=ParsedText(text))
    if root.raw.has_error or len(root.children) != 1:
        return None
    value = root.children[0]["value"]
    return value.named[0] if value.type == "parenthesized_expression" else None
