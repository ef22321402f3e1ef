"""Makes exported copies of a function, placed beside it so that names resolve the same way."""

import re
from itertools import takewhile

from attrs import frozen

from gamma_framework.api import Mutant, Node, Span

# Any other attribute may be a macro that rewrites the body.
_INERT = re.compile(
    r"#\[\s*(cfg_attr\s*\([^,]*,\s*)?"
    r"(inline|cold|doc|must_use|deprecated|allow|expect|warn|deny|rustfmt::skip)\b[^,]*\]"
    r"|#\[\s*(doc|must_use|deprecated|allow|expect|warn|deny)\b.*",
    re.DOTALL,
)
_CFG = re.compile(r"#\[\s*cfg\s*\(")
# The code of an `impl Trait` or a future is emitted where it is used, not in the copy.
_HIDES_CODE = frozenset({"abstract_type", "async", "impl_item", "static_item"})
_UNSURE_TEXT = re.compile(r"\bunsafe\b|#!?\[\s*cfg")


@frozen
class CopyableFunction:
    """A function that can be copied. `before` and `after` surround each copy."""

    node: Node
    anchor: int
    """Where the copies go."""
    before: str
    signature: str
    """From the end of the name to the body."""
    after: str

    def copy(self, symbol: str, mutant: Mutant | None, edition: str) -> bytes:
        body = self.node["body"]
        source, end = body.source, body.end
        if mutant:
            source = mutant.apply(source)
            end += len(source) - len(body.source)
        export = f'export_name = "{symbol}"'
        export = f"unsafe({export})" if edition >= "2024" else export
        head = f"\n{self.before} #[inline(never)] #[{export}] fn {symbol}{self.signature}"
        return head.encode() + source[body.start : end] + f"{self.after}\n".encode()


def enclosing(root: Node, span: Span) -> Node | None:
    """The innermost function whose body holds `span`."""
    inner = root.innermost(span)
    node = next((n for n in (inner, *inner.ancestors()) if n.type == "function_item"), None)
    return node if node and node["body"].span.covers(span) else None


def copyable(node: Node, edition: str) -> CopyableFunction | None:
    """`None` unless one copy would hold all of the function's code, and none of it `unsafe`."""
    owner = node.parent.parent if node.parent else None
    if (
        node.raw.has_error
        or _UNSURE_TEXT.search(node.text)
        or any(inner.type in _HIDES_CODE for inner in node.walk())
        or any(outer.type == "macro_invocation" for outer in node.ancestors())
        or (owner and owner.type == "trait_item")
    ):
        return None
    impl = owner if owner and owner.type == "impl_item" else None
    items = [impl, node] if impl else [node]
    attributes = [text for item in items for text in _attributes(item)]
    if any(map(_is_generic, items)) or not all(
        _CFG.match(text) or _INERT.fullmatch(text) for text in attributes
    ):
        return None
    conditions = " ".join(text for text in attributes if _CFG.match(text))
    signature = node.source[node["name"].end : node["body"].start].decode()
    if impl is None or (trait := impl.get("trait")) is None:
        return CopyableFunction(node, node.end, conditions, signature, "")
    # A trait's `impl` cannot have extra methods, so these copies go in an inherent `impl`.
    names = [item["name"].text for item in impl["body"].named if item.type == "type_item"]
    for name in names:
        signature = signature.replace(f"Self::{name}", f"<Self as {trait.text}>::{name}")
    lifetimes = parameters.text if (parameters := impl.get("type_parameters")) else ""
    header = f"impl{lifetimes} {impl['type'].text}"
    before = f"{conditions} const _: () = {{ {_import(trait, edition)} {header} {{"
    return CopyableFunction(node, impl.end, before, signature, "} };")


def _import(trait: Node, edition: str) -> str:
    """A `use` of the trait. Its methods are in scope in its `impl`, so the copy needs them too."""
    path = (trait.get("type") or trait).text
    if "::" not in path:
        return ""
    is_relative = not path.startswith(("::", "crate::", "self::", "super::"))
    return f"use {'self::' if edition == '2015' and is_relative else ''}{path} as _;"


def _attributes(item: Node) -> list[str]:
    earlier = reversed(item.parent.children[: item.index]) if item.parent else iter(())
    return [node.text for node in takewhile(lambda node: node.type == "attribute_item", earlier)]


def _is_generic(item: Node) -> bool:
    parameters = item.get("type_parameters")
    return bool(parameters and any(not p.text.startswith("'") for p in parameters.named))
