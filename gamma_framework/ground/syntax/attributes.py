"""Finds and parses the attributes that apply to a node."""

from attrs import frozen

from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node

# The grammar puts these nodes' attributes inside them, and every other node's before it.
_HOLD_THEIR_OWN = frozenset({"match_arm", "field_initializer", "shorthand_field_initializer"})
_INERT = frozenset(
    {"inline", "cold", "must_use", "doc", "deprecated", "track_caller", "cfg", "cfg_attr"}
    | {"allow", "expect", "warn", "deny"}
)
_TOOLS = ("rustfmt::", "clippy::", "gamma::", "mutants::")


@frozen
class Meta:
    """`path`, `path = value` or `path(arguments)`: the shape of attributes and of predicates."""

    path: str
    value: str | None = None
    arguments: "tuple[Meta, ...] | None" = None

    def __str__(self) -> str:
        if self.arguments is not None:
            return f"{self.path}({', '.join(map(str, self.arguments))})"
        return self.path if self.value is None else f"{self.path} = {self.value}"

    @property
    def string(self) -> str | None:
        """The value without its quotes."""
        return None if self.value is None else self.value.lstrip("r").strip("#")[1:-1]


def parse_meta(code: str) -> Meta:
    return _meta(tokens(code))


def _meta(words: tuple[str, ...]) -> Meta:
    for at, word in enumerate(words):
        if word == "=":
            return Meta("".join(words[:at]), value=" ".join(words[at + 1 :]))
        if word == "(":
            return Meta(
                "".join(words[:at]), arguments=tuple(map(_meta, _split(words[at + 1 : -1])))
            )
    return Meta("".join(words))


def _split(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    parts = []
    depth = start = 0
    for at, word in enumerate(words):
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        if word == "," and depth == 0:
            parts.append(words[start:at])
            start = at + 1
    return [*parts, words[start:]] if start < len(words) else parts


def attribute_nodes(node: Node) -> list[Node]:
    """The outer attributes of `node`, then the inner ones of its body."""
    found: list[Node] = []
    if node.parent is not None and node.parent.type not in _HOLD_THEIR_OWN:
        siblings = node.parent.children
        at = node.index
        while at and siblings[at - 1].type == "attribute_item":
            at -= 1
        found = siblings[at : node.index]
    if node.type in _HOLD_THEIR_OWN:
        found += [child for child in node.children if child.type == "attribute_item"]
    elif node.type == "source_file" or node.type.endswith("_item"):
        body = node if node.type == "source_file" else node.get("body")
        found += [c for c in body.children if c.type == "inner_attribute_item"] if body else []
    return found


def is_inert(attribute: Meta) -> bool:
    """Any other attribute may be a macro that rewrites its item."""
    return attribute.path in _INERT or attribute.path.startswith(_TOOLS)


def attributes(node: Node) -> list[Meta]:
    return [parse_meta(item.named[0].text) for item in attribute_nodes(node) if item.named]
