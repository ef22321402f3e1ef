"""The `iter` family: the wrong end, the wrong quantifier, or a missing step."""

from collections.abc import Iterator

from gamma_framework.api import (
    Confidence,
    Context,
    Edit,
    MethodCall,
    Node,
    Origin,
    delete,
    method_call,
    mutator,
    replace,
    unparenthesized,
)
from gamma_library.family import example, family
from gamma_library.methods import inverse, opposite, own_impl
from gamma_library.places import settled

_SOURCES = frozenset(
    """iter iter_mut into_iter drain keys values values_mut into_keys into_values chars bytes
    char_indices lines split rsplit splitn rsplitn split_whitespace split_terminator matches
    windows chunks chunks_exact components ancestors enumerate rev skip skip_while take_while
    map_while step_by filter_map flat_map scan peekable fuse cycle""".split()
)
# `Option`, arrays and readers have these too, so they give an iterator only if called on one.
_ADAPTORS = frozenset(
    "map filter zip chain take cloned copied flatten inspect by_ref clone".split()
)
_TRAITS = frozenset({"Iterator", "DoubleEndedIterator", "ExactSizeIterator"})
_SLICES = frozenset({"slice", "array", "Vec", "BTreeSet"})
_SORTS = frozenset(
    {"sort", "sort_by", "sort_by_key", "sort_by_cached_key"}
    | {"sort_unstable", "sort_unstable_by", "sort_unstable_by_key"}
)
_DEDUPS = frozenset({"dedup", "dedup_by", "dedup_by_key"})


def is_iterator(node: Node, ctx: Context) -> bool:
    """Whether the source shows that this is an iterator."""
    while True:
        node = unparenthesized(node)
        if type_ := ctx.facts.type_of(node):
            bounds = type_.referent.arguments if type_.referent.std in ("impl", "dyn") else ()
            if any(bound.std in _TRAITS for bound in bounds):
                return True
        call = method_call(node)
        let = ctx.facts.binder(node) if node.type == "identifier" else None
        if call and call.name in _ADAPTORS:
            node = call.receiver
        elif let and let.type == "let_declaration" and let["pattern"].text == node.text:
            node = let.get("value") or let
        else:
            return node.type == "range_expression" or (call is not None and call.name in _SOURCES)


def _has_first(call: MethodCall, ctx: Context) -> Confidence | None:
    """An iterator has `last` and no `first`."""
    if (type_ := ctx.facts.type_of(call.receiver)) and type_.referent.std in _SLICES:
        return Confidence.PROVEN
    if is_iterator(call.receiver, ctx) or (type_ and type_.referent.origin is Origin.GENERIC):
        return None
    return Confidence.OPTIMISTIC if type_ else Confidence.PROVEN


def _if_type_is_free(call: MethodCall, ctx: Context) -> Confidence | None:
    """`None` if the context fixes the type, because another adaptor would have another type."""
    return None if settled(call.node, ctx) else Confidence.PROVEN


def _has_skip(call: MethodCall, ctx: Context) -> Confidence | None:
    """A reader has `take` and no `skip`."""
    return _if_type_is_free(call, ctx) and _if_iterator(call, ctx)


def _if_iterator(call: MethodCall, ctx: Context) -> Confidence:
    return Confidence.PROVEN if is_iterator(call.receiver, ctx) else Confidence.OPTIMISTIC


def _standard(node: Node, names: frozenset[str], ctx: Context) -> MethodCall | None:
    call = method_call(node)
    return call if call and call.name in names and not own_impl(call, ctx) else None


def _without_step(node: Node, names: frozenset[str], ctx: Context) -> Iterator[Edit]:
    if call := _standard(node, names, ctx):
        if node.parent and node.parent.type == "expression_statement" and node.parent.has(";"):
            yield delete(node.parent)
        else:
            yield replace(node, call.receiver.text if is_iterator(call.receiver, ctx) else "()")


_IN_PLACE = "fn f(mut v: Vec<i32>) -> Vec<i32> { @ v }"
_CHAIN = "fn f(v: Vec<i32>) -> Vec<i32> { v.into_iter()@.collect() }"


@mutator(
    "iter.remove_sort",
    on="call_expression",
    examples=example(_IN_PLACE, "v.sort();", ""),
    aliases=["SDL"],
)
def remove_sort(node: Node, ctx: Context) -> Iterator[Edit]:
    """Leave a slice unsorted."""
    return _without_step(node, _SORTS, ctx)


@mutator(
    "iter.remove_dedup",
    on="call_expression",
    examples=example(_IN_PLACE, "v.dedup();", ""),
    aliases=["SDL"],
)
def remove_dedup(node: Node, ctx: Context) -> Iterator[Edit]:
    """Keep the duplicates."""
    return _without_step(node, _DEDUPS, ctx)


@mutator(
    "iter.remove_rev", on="call_expression", examples=example(_CHAIN, ".rev()", ""), aliases=["EVR"]
)
def remove_rev(node: Node, ctx: Context) -> Iterator[Edit]:
    """Iterate forwards instead of backwards."""
    call = _standard(node, frozenset({"rev"}), ctx)
    if call and not call.arguments and _if_type_is_free(call, ctx):
        yield replace(node, call.receiver.text)


@mutator(
    "iter.remove_filter",
    on="call_expression",
    examples=example(_CHAIN, ".filter(|n| *n > 0)", ""),
    aliases=["EVR"],
)
def remove_filter(node: Node, ctx: Context) -> Iterator[Edit]:
    """Keep what `filter` would drop."""
    call = _standard(node, frozenset({"filter"}), ctx)
    if call is None or len(call.arguments) != 1:
        return
    type_ = ctx.facts.type_of(call.receiver)
    if type_ and type_.std == "Option":
        yield replace(node, call.receiver.text)
    elif not (is_iterator(call.receiver, ctx) and settled(node, ctx)):
        yield replace(node, call.receiver.text, _if_iterator(call, ctx))


_LEAST = {"min": "max", "min_by": "max_by", "min_by_key": "max_by_key"}
_FIRST = {"first": "last", "first_mut": "last_mut"}
_QUANTIFY = "fn f(v: &[i32]) -> bool { v.iter().@(|n| *n > 0) }"
_EXTREME = "fn f(a: i32, b: i32) -> i32 { a.@(b) }"
_END = "fn f(v: &[i32]) -> Option<i32> { v.@().copied() }"
_PART = "fn f(v: Vec<i32>) -> Vec<i32> { v.into_iter().@(1).collect() }"

plugin = family(
    "Misuses iterators and slices",
    opposite("iter.any_to_all", {"any": "all"}, (1,), _QUANTIFY),
    opposite("iter.all_to_any", {"all": "any"}, (1,), _QUANTIFY),
    opposite("iter.min_to_max", _LEAST, (0, 1), _EXTREME),
    opposite("iter.max_to_min", inverse(_LEAST), (0, 1), _EXTREME),
    opposite("iter.first_to_last", _FIRST, (0,), _END),
    opposite("iter.last_to_first", inverse(_FIRST), (0,), _END, _has_first),
    opposite("iter.take_to_skip", {"take": "skip"}, (1,), _PART, _has_skip),
    opposite("iter.skip_to_take", {"skip": "take"}, (1,), _PART, _if_type_is_free),
    remove_sort,
    remove_dedup,
    remove_rev,
    remove_filter,
)
