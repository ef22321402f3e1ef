"""The `chain` family: one call is missing from a chain of method calls."""

from collections.abc import Iterator

from gamma_framework.api import (
    Confidence,
    Context,
    Edit,
    MethodCall,
    Node,
    Preset,
    Span,
    method_call,
    mutator,
)
from gamma_library.family import example, family
from gamma_library.iterators import is_iterator, remove_filter, remove_rev
from gamma_library.methods import own_impl
from gamma_library.places import settled

# What each gives can be used as its receiver can.
_ADAPTERS = frozenset({"chain", "skip", "skip_while", "step_by", "take", "take_while"})
_SAME_TYPE = frozenset(
    """trim trim_start trim_end trim_matches trim_start_matches trim_end_matches abs clamp or
    or_else saturating_add saturating_sub saturating_mul wrapping_add wrapping_sub wrapping_mul
    rotate_left rotate_right""".split()
)
# If the code compiles without one of these, it does the same.
_CONVERSIONS = frozenset(
    """clone cloned copied borrow borrow_mut by_ref deref deref_mut into iter iter_mut into_iter
    into_owned to_owned to_string to_vec to_path_buf to_os_string collect fuse peekable display
    boxed""".split()
)


def _confidence(call: MethodCall, ctx: Context) -> Confidence:
    if own_impl(call, ctx):
        return Confidence.UNCHECKED
    if call.name in _ADAPTERS and is_iterator(call.receiver, ctx) and not settled(call.node, ctx):
        return Confidence.PROVEN
    return Confidence.PROVEN if call.name in _SAME_TYPE else Confidence.UNCHECKED


@mutator(
    "chain.drop_call",
    on="call_expression",
    examples=example("fn f(s: &str) -> &str { s@ }", ".trim()", ""),
    aliases=["SDL"],
)
def drop_call(node: Node, ctx: Context) -> Iterator[Edit]:
    """Leave one method call out, and use its receiver."""
    call = method_call(node)
    if call is None or call.name in _CONVERSIONS or call.name.startswith("as_"):
        return
    is_statement = node.parent and node.parent.type == "expression_statement"
    # Alone on its receiver, it is the whole statement, which `stmt.delete_call` drops.
    if is_statement and method_call(call.receiver) is None:
        return
    others = (edit for own in (remove_rev, remove_filter) for edit in own.mutate(node, ctx))
    if all(edit.confidence is not Confidence.PROVEN for edit in others):
        # The span starts at the dot, so that a diff selects it only by its own lines.
        target = node["function"].get("function") or node["function"]
        dot = next(part for part in target.children if part.type == ".")
        yield Edit(node, Span(dot.start, node.end), "", _confidence(call, ctx))


plugin = family(
    "Drops calls from chains",
    drop_call,
    presets=(Preset("removal", "Code that goes missing.", ("chain",)),),
)
