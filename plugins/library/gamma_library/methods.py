"""Edits to method calls, and mutators that call a method's opposite."""

from collections.abc import Callable, Iterator, Mapping

from gamma_framework.api import (
    Confidence,
    Context,
    Edit,
    MethodCall,
    Mutator,
    Node,
    Origin,
    method_call,
    mutator,
    tokens,
)
from gamma_library.family import example


def rewritten(
    node: Node, first: Node, last: Node, code: str, confidence: Confidence = Confidence.PROVEN
) -> Edit:
    """All of `node`, with `code` in the place of its parts from `first` to `last`."""
    before, after = node.source[node.start : first.start], node.source[last.end : node.end]
    return Edit(node, node.span, before.decode() + code + after.decode(), confidence)


def own_impl(call: MethodCall, ctx: Context) -> Node | None:
    """The package's `impl` that defines the method, unless it implements a standard trait."""
    function = ctx.facts.callee(call.node)
    impl = function.parent.parent if function and function.parent else None
    trait = impl.get("trait") if impl else None
    standard = trait and (trait.text == "Ord" or ctx.facts.resolve(trait).origin is Origin.STD)
    return None if standard else impl


def _has_opposite(impl: Node, name: str, other: str) -> bool:
    """Whether the type has both methods, with the same parameters and result."""
    beside = impl.parent.children if impl.parent else [impl]
    impls = (i for i in beside if i.type == "impl_item" and i["type"].text == impl["type"].text)
    items = (item for each in impls for item in each["body"].children)
    signatures = {
        item["name"].text: _signature(item) for item in items if item.type == "function_item"
    }
    return other in signatures and signatures[other] == signatures.get(name)


def _signature(function: Node) -> list[tuple[str, ...]]:
    parts = [each.get("type") or each for each in function["parameters"].named]
    return [tokens(part.text) for part in (*parts, function.get("return_type")) if part]


Availability = Callable[[MethodCall, Context], Confidence | None]


def opposite(
    name: str,
    methods: Mapping[str, str],
    arity: tuple[int, ...],
    template: str,
    availability: Availability = lambda call, ctx: Confidence.PROVEN,
) -> Mutator:
    """Swaps each key of `methods` for its value.

    `availability` says if the receiver has that too.
    """
    old, new = next(iter(methods.items()))

    @mutator(
        name,
        on="call_expression",
        examples=example(template, old, new),
        aliases=["EVR"],
        description=f"Call `{new}` instead of `{old}`.",
    )
    def swap(node: Node, ctx: Context) -> Iterator[Edit]:
        call = method_call(node)
        if call is None or call.name not in methods or len(call.arguments) not in arity:
            return
        other = methods[call.name]
        if impl := own_impl(call, ctx):
            confidence = Confidence.PROVEN if _has_opposite(impl, call.name, other) else None
        else:
            confidence = availability(call, ctx)
        if confidence:
            yield rewritten(node, call.method, call.method, other, confidence)

    return swap


def inverse(methods: Mapping[str, str]) -> dict[str, str]:
    return {new: old for old, new in methods.items()}
