"""The `fallback` family: the value for a missing case becomes the default."""

from collections.abc import Iterator

from gamma_framework.api import (
    Confidence,
    Context,
    Edit,
    MethodCall,
    Node,
    Origin,
    literal,
    method_call,
    mutator,
    operator,
    tokens,
    unparenthesized,
)
from gamma_library.family import example, family
from gamma_library.methods import own_impl, rewritten
from gamma_library.places import default, settled, variant

_OPTION = "fn f(a: Option<i32>) -> i32 { a.@ }"
_EMPTY = frozenset({"None", "Default::default()", "String::new()", "Vec::new()", "vec![]", "()"})
_EMPTY |= {"Default::default", "String::new", "Vec::new"}
_TYPED_BY_USE = frozenset({"parse", "try_into", "into", "collect", "sum", "product"})


def _value(fallback: Node) -> Node:
    """What a closure returns, or else the fallback itself."""
    value = fallback["body"] if fallback.type == "closure_expression" else fallback
    while value.type == "block" and len(value.named) == 1:
        value = value.named[0]
    return unparenthesized(value)


def _is_default(value: Node) -> bool:
    if found := literal(value):
        return not found.value
    return "".join(tokens(value.text)) in _EMPTY


def _plainly_has_default(value: Node, ctx: Context) -> bool:
    if value.type == "unary_expression" and operator(value) == "-":
        value = value.children[-1]
    if found := literal(value):
        return found.kind not in ("bytes", "cstr")
    if value.type == "macro_invocation":
        return value["macro"].text in ("vec", "format")
    call = method_call(value)
    return variant(value, ctx) == "Some" or (call is not None and call.name == "to_string")


def _replaceable_call(
    node: Node, name: str, arity: int, ctx: Context
) -> Iterator[tuple[MethodCall, Confidence]]:
    """Yields the call if it is the standard method `name`, and a default could be its fallback."""
    call = method_call(node)
    if call is None or call.name != name or len(call.arguments) != arity or own_impl(call, ctx):
        return
    value = _value(call.arguments[0])
    if _is_default(value):
        return
    owner = ctx.facts.type_of(call.receiver)
    lazy = name.endswith("_else") and call.arguments[0].type != "closure_expression"
    hints = [
        owner.argument(0) if owner and arity == 1 and owner.std in ("Option", "Result") else None,
        None if lazy else ctx.facts.type_of(value),
        settled(node, ctx),
    ]
    type_ = next((hint for hint in hints if hint and hint.origin is not Origin.UNKNOWN), None)
    if type_ is not None:
        if ctx.facts.has_default(type_):
            yield call, Confidence.PROVEN
    else:
        plain = _plainly_has_default(value, ctx)
        yield call, Confidence.PROVEN if plain else Confidence.OPTIMISTIC


def _unwrap_or_default(node: Node, name: str, ctx: Context) -> Iterator[Edit]:
    for call, confidence in _replaceable_call(node, name, 1, ctx):
        if settled(node, ctx) or not _is_typed_by_use(call.receiver):
            yield rewritten(node, call.method, node, "unwrap_or_default()", confidence)


def _is_typed_by_use(receiver: Node) -> bool:
    """Whether the fallback may be the only thing that gives a call like `s.parse()` its type."""
    while call := method_call(receiver):
        if call.name in _TYPED_BY_USE and receiver["function"].type != "generic_function":
            return True
        receiver = call.receiver
    return False


@mutator(
    "fallback.unwrap_or_to_default",
    on="call_expression",
    examples=example(_OPTION, "unwrap_or(5)", "unwrap_or_default()")
    | example(_OPTION, "unwrap_or(0)"),
    aliases=["EVR"],
)
def unwrap_or_to_default(node: Node, ctx: Context) -> Iterator[Edit]:
    """Fall back on the default instead of the argument of `unwrap_or`."""
    return _unwrap_or_default(node, "unwrap_or", ctx)


@mutator(
    "fallback.unwrap_or_else_to_default",
    on="call_expression",
    examples=example(_OPTION, "unwrap_or_else(|| 5)", "unwrap_or_default()"),
    aliases=["EVR"],
)
def unwrap_or_else_to_default(node: Node, ctx: Context) -> Iterator[Edit]:
    """Fall back on the default instead of the closure of `unwrap_or_else`."""
    return _unwrap_or_default(node, "unwrap_or_else", ctx)


@mutator(
    "fallback.map_or_to_default",
    on="call_expression",
    examples=example(_OPTION, "map_or(5, i32::signum)", "map_or(Default::default(), i32::signum)"),
    aliases=["EVR"],
)
def map_or_to_default(node: Node, ctx: Context) -> Iterator[Edit]:
    """Fall back on the default instead of the first argument of `map_or`."""
    for call, confidence in _replaceable_call(node, "map_or", 2, ctx):
        if value := default(node, ctx):
            yield rewritten(node, call.arguments[0], call.arguments[0], value, confidence)


@mutator(
    "fallback.map_or_else_to_default",
    on="call_expression",
    examples=example(
        "fn f(a: Option<i32>) -> i32 { a.map_or_else(|| @, i32::signum) }",
        "5",
        "Default::default()",
    ),
    aliases=["EVR"],
)
def map_or_else_to_default(node: Node, ctx: Context) -> Iterator[Edit]:
    """Fall back on the default instead of the first closure of `map_or_else`."""
    for call, confidence in _replaceable_call(node, "map_or_else", 2, ctx):
        fallback, value = call.arguments[0], default(node, ctx)
        owner = ctx.facts.type_of(call.receiver)
        if value and fallback.type == "closure_expression":
            body = f"{{ {value} }}" if fallback.get("return_type") else value
            yield rewritten(node, fallback["body"], fallback["body"], body, confidence)
        elif value and owner and owner.std in ("Option", "Result"):
            closure = f"|| {value}" if owner.std == "Option" else f"|_| {value}"
            yield rewritten(node, fallback, fallback, closure, confidence)


plugin = family(
    "Replaces fallbacks with defaults",
    unwrap_or_to_default,
    unwrap_or_else_to_default,
    map_or_to_default,
    map_or_else_to_default,
)
