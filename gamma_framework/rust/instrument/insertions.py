"""Lists what has to be written into a file, and at which places."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence

from attrs import frozen

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.constant_text import Wrap
from gamma_framework.rust.instrument.functions import Patch, is_gated
from gamma_framework.rust.instrument.guard_plan import Function, Site
from gamma_framework.rust.instrument.hosts import shape_of
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.retained import Unit
from gamma_framework.rust.instrument.temporaries import needs_macro
from gamma_framework.rust.instrument.tracing import ResultProbe


@frozen
class Outermost:
    """Only notes where it is written."""


Insertion = tuple[Span, Function | tuple[Function, Site] | Patch | Wrap | Unit | Outermost]


def insertions_of(
    functions: Iterable[Function],
    placement: Placement,
    unselected: Mapping[Span, Unit],
    patches: Iterable[Patch],
    wraps: Iterable[Wrap],
) -> list[Insertion]:
    changes: list[Insertion] = list(unselected.items())
    changes += _outside([(patch.span, patch) for patch in patches], changes)
    changes += _outside([(wrap.span, wrap) for wrap in wraps if wrap.in_original], changes)
    written = list(filter(placement.is_written, functions))
    for function in written:
        changes += [] if function.constant else insertions_in(function, placement)
        changes.append((function.span, function))
    changes += [(span, Outermost()) for span in {function.outermost for function in written}]
    return changes


def _outside(changes: Iterable[Insertion], replaced: Iterable[Insertion]) -> list[Insertion]:
    spans = sorted(span for span, _ in replaced)
    found = ((bisect_right(spans, c[0].start, key=lambda span: span.start), c) for c in changes)
    return [change for n, change in found if not (n and change[0].start < spans[n - 1].end)]


def insertions_in(function: Function, placement: Placement) -> list[Insertion]:
    """Of two changes with one span, the later is written around the earlier."""
    sites = sorted(function.sites.values(), key=lambda site: site.stem is None)
    changes: list[Insertion] = [(site.span, (function, site)) for site in sites]
    changes += [(patch.span, patch) for patch in patches_of(function, placement)]
    pieces: dict[Node, list[Mutant]] = {}
    for mutant in placement.live(mutants := function.mutants):
        if (piece := placement.piece_of(mutant, function)) and not is_at_top(piece, function):
            pieces.setdefault(piece, []).append(mutant)
    # The copies at the top take the first arms, and each guard has room for a control.
    body, arms = function.body, len(mutants) + 1
    for piece, own in sorted(pieces.items(), key=lambda entry: entry[0].type.endswith("statement")):
        gated = body.runtime.declared and is_gated(piece, body.node)
        site = Site(function.number, piece.span, shape_of(piece), gated, own, arms_before=arms)
        site.macro, arms = needs_macro(piece, own), arms + len(own) + 1
        changes.append((piece.span, (function, site)))
    return changes


def is_at_top(piece: Node | None, function: Function) -> bool:
    return piece is function.body.node and function.body.runtime.declared


def result_probe(function: Function, placement: Placement) -> ResultProbe | None:
    return None if function.number in placement.unprobed else function.result


def patches_of(function: Function, placement: Placement) -> Sequence[Patch]:
    probe, patches = result_probe(function, placement), function.body.patches
    return sorted((*patches, *probe.returns)) if probe and probe.returns else patches
