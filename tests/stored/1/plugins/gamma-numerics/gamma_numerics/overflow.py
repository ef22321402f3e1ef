"""Edits that change a result only when it overflows, so a survivor means that no test does."""

from collections.abc import Collection, Iterator

from gamma_framework.api import (
    Confidence,
    Context,
    Edit,
    Mutator,
    Node,
    method_call,
    mutator,
    replace,
)

OPERATIONS = ("add", "sub", "mul", "pow")


def mutators(operations: Collection[str]) -> tuple[Mutator, ...]:
    return (
        _swap("saturating", "wrapping", operations),
        _swap("wrapping", "saturating", operations),
        _swap("checked", "wrapping", operations),
    )


def _swap(old: str, new: str, operations: Collection[str]) -> Mutator:
    methods = {f"{old}_{operation}": f"{new}_{operation}" for operation in operations}
    returns, wrapped = ("Option<u32>", "Some({})") if old == "checked" else ("u32", "{}")

    def function(body: str) -> str:
        return f"fn f(a: u32) -> {returns} {{ {body} }}"

    @mutator(
        f"overflow.{old}_to_{new}",
        on="call_expression",
        description=f"Use {new} arithmetic instead of {old}.",
        examples={
            function(f"a.{before}(2)"): [function(wrapped.format(f"a.{after}(2)"))]
            for before, after in methods.items()
        },
    )
    def swap(node: Node, ctx: Context) -> Iterator[Edit]:
        call = method_call(node)
        if call is None or call.name not in methods or len(call.arguments) != 1:
            return
        if old == "checked" and ctx.facts.is_shadowed("Some", node):
            return
        # `Duration`, `NonZero` and pointers each have only some of these methods.
        receiver = ctx.facts.type_of(call.receiver)
        if receiver is None or receiver.referent.integers:
            confidence = Confidence.PROVEN if receiver else Confidence.OPTIMISTIC
            yield replace(node, wrapped.format(call.renamed(methods[call.name])), confidence)

    return swap
