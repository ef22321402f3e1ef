"""The Rust that computes a constant again, and that asks for its value where it is used.

`gamma_rt/runtime/src/recompute.rs` has the other side.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from attrs import evolve, frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.attributes import attributes
from gamma_framework.ground.syntax.macro_code import innermost_code
from gamma_framework.ground.syntax.tokens import one_line
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.constant_graph import ConstantGraph
from gamma_framework.rust.instrument.constant_items import ConstItem, ItemKind, impl_of
from gamma_framework.rust.instrument.constant_uses import Form, Use, alternatives
from gamma_framework.rust.instrument.hosts import is_place

NAMED_IN_OUTPUT = re.compile(r"recompute\s*::\s*\w+\s*\(\s*(\d+)")
"""Finds a constant's id in a test's output, as when `assert!` prints a rewritten use."""

_MODULE = "__gamma_rt::recompute"
_CONSTRUCTORS = ("struct_expression", "call_expression")
_COMPILED_APART = frozenset({"closure_expression", "const_block", "token_tree", "array_type"})


@frozen
class Wrap:
    """Text around the code at `span`, which may have guards of its own."""

    span: Span
    before: str
    after: str
    skipped: int = 0
    """How many bytes at its start `before` replaces."""
    uses: tuple[Use, ...] = ()
    in_original: bool = True
    """If not, it is written only where a constant is computed again."""
    is_guard: bool = False
    """Whether it gives a match arm an `if`."""


@frozen
class Recomputation:
    """A function made of `texts`, with one of `parts` of the constant between each two."""

    texts: tuple[str, ...]
    parts: tuple[Node, ...]


def wraps_of(uses: Iterable[Use], graph: ConstantGraph, root: Node) -> list[Wrap]:
    wraps: dict[object, Wrap] = {}
    patterns: dict[Node, dict[Use, str]] = {}
    for use in uses:
        owner = graph.items[use.owner] if use.owner is not None else None
        prefix = "const_" if owner and owner.kind is not ItemKind.MACRO else ""
        before, after = f"({_MODULE}::{prefix}value({use.item}, ", ").0)"
        if use.form in (Form.PLACE, Form.CAPTURE):
            before, after = f"(*{_MODULE}::{prefix}place({use.item}, &", "))"
        span, in_original = use.span, not (owner and owner.is_value)
        name = root.source[span.start : span.end].decode()
        if use.form is Form.PATTERN:
            around = innermost_code(root, span).ancestors()
            pattern = next(node for node in around if node.type == "match_pattern")
            patterns.setdefault(pattern, {})[use] = before + name + after
            wraps[pattern] = Wrap(pattern.span, "", "", in_original=in_original)
            continue
        if use.form is Form.CAPTURE:
            span, before = _as_argument(f"{name} = {before}{name}{after}", root, span)
            after = ""
        wraps.setdefault((span, use.item), Wrap(span, before, after, 0, (use,), in_original))
    for pattern, values in patterns.items():
        wraps[pattern] = _as_comparison(wraps[pattern], pattern, values)
    return list(wraps.values())


def _as_comparison(wrap: Wrap, pattern: Node, values: Mapping[Use, str]) -> Wrap:
    """Replaces a pattern of constants with one that takes any value, and compares it."""
    tests = [f"*__gamma_p == {value}" for value in values.values()]
    rewritten = {use.span for use in values}
    if others := [one_line(a.text) for a in alternatives(pattern) if a.span not in rewritten]:
        tests.append(f"match *__gamma_p {{ {' | '.join(others)} => true, _ => false }}")
    breaks = "\n" * pattern.text.count("\n") if wrap.in_original else ""
    before, size = f"ref __gamma_p {breaks}if ({' || '.join(tests)})", pattern.end - pattern.start
    return evolve(wrap, before=before, skipped=size, uses=tuple(values), is_guard=True)


def _as_argument(argument: str, root: Node, name: Span) -> tuple[Span, str]:
    """The end of the call whose format string has `name`, and the text to add there."""
    around = innermost_code(root, name).ancestors()
    call = next((n for n in around if n.type in ("token_tree", "macro_arguments")), root)
    has_comma = call.children[-2].type == ","
    return Span(call.end - 1, call.end - 1), f" {argument}," if has_comma else f", {argument}"


def recomputation(
    item: ConstItem, node: Node, site: int, graph: ConstantGraph, changed: Collection[Span]
) -> Recomputation:
    """`changed` has each place in the value that can differ under a mutant."""
    name, impl = f"__gamma_constant_{item.id}", impl_of(node)
    owner = f"<{one_line(impl['type'].text)}>::" if impl else ""
    conditions = "".join(f"#[{meta}]" for meta in attributes(node) if meta.path == "cfg")
    compared = f", {owner}{item.name}" if item.id in graph.compared else ""
    # rustc computes a constant of an `impl` only if something uses it.
    is_evaluated = "true" if impl is None or graph.is_used(item) else "false"
    head = (
        f" {conditions} const fn {name}(_: &'static ()) -> {one_line(node['type'].text)} {{"
        f" __gamma_rt::constant!({item.id}, {site}, {is_evaluated}, {owner}{name}{compared}); "
    )
    value = node["value"]
    array = value["value"] if value.type == "reference_expression" else value
    if item.name == "_" or (entries := _changed_entries(array, changed)) is None:
        return Recomputation((head, " }"), (value,))
    # Most of a table needs no code, since the compiler has already computed it.
    borrow, finish = ("&", "owned") if array is value else ("", "borrowed")
    texts = [f"{head}let __gamma_t = {_MODULE}::table({borrow}{owner}{item.name}); "]
    for index in entries:
        texts[-1] += f"{_MODULE}::set(&__gamma_t, {index}, "
        texts.append("); ")
    texts[-1] += f"{_MODULE}::{finish}::<_, {len(array.named)}>(__gamma_t) }}"
    return Recomputation(tuple(texts), tuple(entries.values()))


def _changed_entries(array: Node, changed: Iterable[Span]) -> dict[int, Node] | None:
    """By index. `None` if it is no list of entries, or if a change is not within one."""
    if array.type != "array_expression" or array.get("length") or array.has("attribute_item"):
        return None
    entries: dict[int, Node] = {}
    for span in sorted(changed):
        touched = array.touching(span)
        if len(touched) != 1 or not touched[0].span.covers(span):
            return None
        # A bracket comes first, and a comma after each entry.
        entries[touched[0].index // 2] = touched[0]
    return entries


def lasting_borrows(code: Node) -> Iterator[Wrap]:
    """In a constant, `&value` lives for ever. In a function it would end with its statement."""
    for node in () if code.type in _COMPILED_APART else code.walk(stop=_COMPILED_APART):
        is_borrow = node.type == "reference_expression" and len(node.children) == 2
        if is_borrow and not is_place(node["value"]):
            entries = node["value"].named if node["value"].type == "array_expression" else []
            # A constructor states its type, and its value may have a destructor.
            needs_coercion = entries and entries[0].type not in _CONSTRUCTORS
            before = f"{_MODULE}::leak_copy(&" if needs_coercion else f"{_MODULE}::leak("
            yield Wrap(node.span, before, ")", skipped=1, in_original=False)
