"""The text of an arm: the plain code with one edit, on one line."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.tokens import one_line
from gamma_framework.rust.instrument.constant_text import Wrap
from gamma_framework.rust.instrument.functions import Patch
from gamma_framework.rust.instrument.guard_plan import Function, Site
from gamma_framework.rust.instrument.positions import spelled_replacement

# The braces make it a temporary again, which a method may borrow for the rest of the statement.
STEM = "({ __gamma_stem })"


def arm_text(
    function: Function,
    site: Site,
    mutant: Mutant | None,
    patches: Sequence[Patch],
    borrows: Iterable[Wrap],
) -> str:
    """`patches` are those of the whole function, in order."""
    source = function.body.node.source
    first = bisect_left(patches, site.span.start, key=lambda patch: patch.span.start)
    last = bisect_left(patches, site.span.end, key=lambda patch: patch.span.start)
    changes = [patch for patch in patches[first:last] if site.span.covers(patch.span)]
    if site.number == function.number:
        changes += [Patch(item, "") for item in function.body.items if site.span.covers(item)]
    changes = [c for c in changes if c.span.end > (site.stem.end if site.stem else site.span.start)]
    if mutant is not None:
        changes = [change for change in changes if not change.span.overlaps(mutant.span)]
        spelled = not function.body.in_macro_rule and spelled_replacement(mutant, source)
        changes.append(Patch(mutant.span, spelled or mutant.replacement))
    for wrap in borrows:
        start, end = wrap.span.start, wrap.span.end
        is_in_stem = site.stem is not None and site.stem.covers(wrap.span)
        is_replaced = mutant is not None and mutant.span.covers(wrap.span)
        if site.span.covers(wrap.span) and not (is_in_stem or is_replaced):
            opening = Patch(Span(start, start + wrap.skipped), wrap.before)
            changes += [opening, Patch(Span(end, end), wrap.after)]
    code = _patched(source, site.span, changes)
    if site.stem:
        code = code.replace(source[site.stem.start : site.stem.end].decode(), STEM, 1)
    return one_line(code).strip() or "{}"


def _patched(source: bytes, span: Span, patches: Iterable[Patch]) -> str:
    parts = []
    at = span.start
    for patch in sorted(patches):
        parts += [source[at : patch.span.start].decode(), patch.text]
        at = patch.span.end
    return "".join(parts) + source[at : span.end].decode()


def either(crate: str, leaf: int, count: int) -> tuple[str, str]:
    """The text around a value, in a balanced tree of `Either`s. Leaf 0 is the original's."""
    path = ["Right", *_tree_path(leaf - 1, count)] if leaf else ["Left"]
    return "".join(f"{crate}::Either::{side}(" for side in path), ")" * len(path)


def _tree_path(index: int, count: int) -> list[str]:
    if count == 1:
        return []
    half = count // 2
    if index < half:
        return ["Left", *_tree_path(index, half)]
    return ["Right", *_tree_path(index - half, count - half)]
