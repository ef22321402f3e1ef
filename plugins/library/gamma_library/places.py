"""Whether the context fixes an expression's type, so that `None` or `Ok(..)` can replace it.

A guard keeps the original beside the edit, so it would supply a type that the same edit lacks when
it is made by hand.
"""

from gamma_framework.api import Context, Node, Origin, Type, gives_value, operator

UNSEEN = Type("_", origin=Origin.UNKNOWN)
_PAYLOADS = {"Some": 0, "Ok": 0, "Err": 1}
_OWN_RETURNS = frozenset({"function_item", "closure_expression", "async_block"})


def variant(node: Node, ctx: Context) -> str | None:
    """Which of the prelude's `Some(..)`, `None`, `Ok(..)` and `Err(..)` this is."""
    name = node
    if node.type == "call_expression":
        name = node["function"]
        if name.type != "identifier" or name.text not in _PAYLOADS:
            return None
    elif node.type != "identifier" or node.text != "None":
        return None
    return None if ctx.facts.is_shadowed(name.text, node) else name.text


def settled(node: Node, ctx: Context) -> Type | None:
    """The type that the context expects: `UNSEEN` if it has one that the source does not show."""
    while node.parent is not None and gives_value(node):
        node = node.parent
    if (parent := node.parent) is None:
        return None
    if parent.type == "return_expression" or (parent.type in _OWN_RETURNS and node.role == "body"):
        owner = next((n for n in node.ancestors() if n.type in _OWN_RETURNS), None)
        return _declared(owner.get("return_type"), ctx) if owner else None
    if parent.type == "let_declaration":
        return _declared(parent.get("type"), ctx) if node.role == "value" else None
    if parent.type == "tuple_expression":
        return _part(settled(parent, ctx), parent.named.index(node))
    if parent.type == "arguments" and parent.parent and (name := variant(parent.parent, ctx)):
        return _part(settled(parent.parent, ctx), _PAYLOADS[name])
    if operator(parent) in ("=", "==", "!="):
        return _like(parent["left" if node.role == "right" else "right"], ctx)
    expected = ctx.facts.expected_type(node)
    open_ = expected is None or expected.mentions("_") or _is_opaque(expected)
    return None if open_ else expected


def _is_opaque(type_: Type) -> bool:
    return type_.std == "impl" or type_.mentions("impl")


def _declared(written: Node | None, ctx: Context) -> Type | None:
    if written is None or any(map(_is_inferred, written.walk())):
        return None
    return ctx.facts.resolve(written)


def _is_inferred(part: Node) -> bool:
    return part.type == "abstract_type" or (part.type == "type_identifier" and part.text == "_")


def _part(whole: Type | None, index: int) -> Type | None:
    if whole is None:
        return None
    return whole.argument(index) if whole.name in ("Option", "Result", "tuple") else UNSEEN


def _like(other: Node, ctx: Context) -> Type | None:
    """The type of the other side of `=` or `==`, unless it may take its type from this side."""
    if known := ctx.facts.type_of(other):
        return known
    if other.type == "identifier":
        let = ctx.facts.binder(other)
        if let is not None and let.type == "let_declaration":
            value = let.get("value")
            return UNSEEN if value and not variant(value, ctx) else None
    return None if variant(other, ctx) or other.text == "_" else UNSEEN


def default(at: Node, ctx: Context) -> str | None:
    """`Default::default()`, unless the package has a `Default` of its own here."""
    return None if ctx.facts.is_shadowed("Default", at) else "Default::default()"
