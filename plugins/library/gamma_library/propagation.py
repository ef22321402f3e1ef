"""The `try` family: a failure panics instead of reaching the caller."""

from collections.abc import Iterator
from itertools import takewhile

from gamma_framework.api import Context, Edit, Node, Origin, Type, mutator, tokens
from gamma_library.family import example, family
from gamma_library.methods import rewritten
from gamma_library.places import variant


@mutator(
    "try.propagate_to_unwrap",
    on="try_expression",
    examples=example("fn f(a: Option<i32>) -> Option<bool> { Some(a@ > 0) }", "?", ".unwrap()"),
    aliases=["EVR"],
)
def propagate_to_unwrap(node: Node, ctx: Context) -> Iterator[Edit]:
    """Panic where `?` would return early."""
    operand, mark = node.children[0], node.children[-1]
    type_ = ctx.facts.type_of(operand) or _returned(node, ctx)
    # `Err(e)?` has no success type for `unwrap` to give.
    if variant(operand, ctx) in ("Err", "None") or (type_ and type_.std in ("ControlFlow", "Poll")):
        return
    # `Result::unwrap` prints the error, so one that may lack `Debug` is dropped first.
    silent = type_ is not None and type_.std == "Result" and _may_lack_debug(type_.argument(1))
    yield rewritten(node, mark, mark, ".ok().unwrap()" if silent else ".unwrap()")


def _returned(node: Node, ctx: Context) -> Type | None:
    """What the `?` returns early from, which is the best hint of what it is applied to."""
    kinds = ("function_item", "closure_expression", "async_block")
    owner = next((above for above in node.ancestors() if above.type in kinds), None)
    written = owner.get("return_type") if owner else None
    type_ = ctx.facts.resolve(written) if written else None
    return type_.argument(0) if type_ and type_.std == "Poll" else type_


def _may_lack_debug(error: Type) -> bool:
    if error.origin is Origin.LOCAL:
        return not all(map(_shows_debug, error.declarations))
    return error.origin is Origin.GENERIC


def _shows_debug(item: Node) -> bool:
    siblings = item.parent.children if item.parent else [item]
    above = takewhile(lambda n: n.type == "attribute_item", reversed(siblings[: item.index]))
    if any(tokens(a.text)[2] == "derive" and "Debug" in tokens(a.text) for a in above):
        return True
    impls = ((n["type"], n.get("trait")) for n in siblings if n.type == "impl_item")
    return any(
        trait and tokens(trait.text)[-1] == "Debug" and tokens(type_.text)[0] == item["name"].text
        for type_, trait in impls
    )


plugin = family("Turns `?` into `unwrap`", propagate_to_unwrap)
