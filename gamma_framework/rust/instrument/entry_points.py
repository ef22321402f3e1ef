"""Makes each proc macro show the runtime what it expands to."""

from collections.abc import Iterator

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.attributes import attributes
from gamma_framework.ground.syntax.tree import parse
from gamma_framework.rust.instrument.functions import Patch

_ATTRIBUTES = ("proc_macro", "proc_macro_derive", "proc_macro_attribute")


def entry_point_patches(source: bytes) -> Iterator[Patch]:
    """One that this misses costs only time: the runtime then takes every expansion as changed."""
    for item in parse(source).children if b"#[proc_macro" in source else ():
        if item.type == "function_item" and any(m.path in _ATTRIBUTES for m in attributes(item)):
            body = item["body"]
            if not body.has("inner_attribute_item"):
                opening = "{extern crate gamma_rt as __gamma; __gamma::expansion(move || "
                yield Patch(Span(body.start, body.start), opening)
                yield Patch(Span(body.end - 1, body.end), "})}")
