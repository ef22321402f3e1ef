"""Chooses the mutants to isolate, for an error that lies in no mutant's arm.

Moves and borrows are checked along every path that any arm opens, so one edit can cause an error
in the original code. Few edits can: those of a jump, and those that drop an assignment.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from attrs import frozen

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.cargo.messages import Diagnostic
from gamma_framework.rust.instrument.guard_plan import Function, Site
from gamma_framework.rust.instrument.pieces import loops_around, piece_around
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.rendered import Arm, Rendered

FLOW = frozenset("E0381 E0382 E0384 E0499 E0502 E0503 E0505 E0506".split())

_UNINITIALISED = "E0381"
_JUMP = re.compile(r"\b(?:break|continue|return)\b")
_ASSIGNED = re.compile(r"([\w.]+)\s*=(?![=>])")
_VARIABLE = re.compile(r"`\W*(\w+)")
_DECLARATIONS = frozenset({"pattern", "parameters"})
# rustc's time grows faster than a function's size, so one round copies little more than this.
_BYTES_A_ROUND, _FEWEST_A_ROUND = 96 << 10, 3


@frozen
class Suspects:
    pieces: dict[str, Node]
    """By mutant id."""
    may_be_a_guard: bool = False
    """Whether no edit explains the error, so that a guard or a probe itself may cause it."""


def places_of(error: Diagnostic, function: Function, rendered: Rendered) -> dict[Span, Span]:
    """Those in the function's body that bear on the error, with their spans in the source."""
    places, body = {}, function.body
    for place in (*error.primary, *error.related):
        if place.file != function.file:
            continue
        span, in_arm = rendered.source_span(place.span), rendered.arm_at(place.span)
        if not body.span.covers(span) or not (in_arm or span.end > body.prologue):
            continue
        # Where a moved or borrowed variable was declared says nothing about the paths to the error.
        is_incidental = error.code in FLOW - {_UNINITIALISED} and place not in error.primary
        if in_arm or not (is_incidental and body.node.innermost(span).role in _DECLARATIONS):
            places[place.span] = span
    return places


def wider_piece(arm: Arm, mutant: Mutant, spans: Iterable[Span]) -> Node:
    """For a mutant whose arm is too small to show whose the error is."""
    code, body, spans = arm.function.code[mutant.id], arm.function.body, (*spans, arm.host)
    piece = piece_around(code, body, spans)
    if piece.span != arm.host:
        return piece
    # Doubling keeps the rounds few.
    return piece_around(code, body, spans, 2 * (arm.host.end - arm.host.start))


def suspects_of(
    errors: Sequence[Diagnostic],
    function: Function,
    rendered: Rendered,
    arms: Sequence[Arm],
    placement: Placement,
) -> Suspects:
    """`arms` are those of the function's mutants, but for its whole copies."""
    places = [(error, places_of(error, function, rendered)) for error in errors]
    # Each round tries as many as all before it, which keeps the rounds few.
    fewest = max(_FEWEST_A_ROUND, sum(name in placement.isolated for name in function.code))
    rules: list[Callable[[Diagnostic, Mapping[Span, Span], _Arms], _Chosen]]
    rules = [_changing_paths, _pointed_at, partial(_around, rendered.sites), _nearest]
    for rank, choose in enumerate(rules):
        candidates = [
            (a, a.mutant) for a in arms if a.mutant and (rank or _may_change_paths(a, a.mutant))
        ]
        found: dict[str, tuple[tuple[int, int], Node]] = {}
        for error, spans in places:
            for arm, mutant, needed in choose(error, spans, candidates):
                is_pointed_at = any(map(arm.span.covers, spans))
                if is_pointed_at or not (arm.is_isolated and all(map(arm.host.covers, needed))):
                    own = _distance(mutant, spans.values()), wider_piece(arm, mutant, needed)
                    if own[1].span != arm.host or not arm.is_isolated:
                        found.setdefault(mutant.id, own)
        if found:
            return Suspects(_within_budget(found, fewest), rank > 1)
    return Suspects({}, may_be_a_guard=True)


def changes_a_jump(mutant: Mutant) -> bool:
    return Counter(_JUMP.findall(mutant.original)) != Counter(_JUMP.findall(mutant.replacement))


_Arms = Sequence[tuple[Arm, Mutant]]
_Chosen = Iterator[tuple[Arm, Mutant, Sequence[Span]]]
"""Each suspect, and the code that its piece must hold."""


def _may_change_paths(arm: Arm, mutant: Mutant) -> bool:
    is_moved = arm.is_isolated or mutant.id in arm.function.joined
    return is_moved or not mutant.replacement or changes_a_jump(mutant) or bool(_dropped(mutant))


def _dropped(mutant: Mutant) -> set[str]:
    """The targets of the assignments that it drops."""
    return {*_ASSIGNED.findall(mutant.original)} - {*_ASSIGNED.findall(mutant.replacement)}


def _changing_paths(error: Diagnostic, places: Mapping[Span, Span], arms: _Arms) -> _Chosen:
    spans = list(places.values())
    variables = set(_VARIABLE.findall(error.message))
    for arm, mutant in arms:
        if arm.is_isolated and any(map(arm.span.covers, places)):
            yield arm, mutant, spans
        elif error.code not in FLOW:
            # A block may have its type only because it never ends.
            is_inside = any(span.covers(mutant.span) for span in spans)
            is_joined = mutant.id in arm.function.joined and not arm.is_isolated
            if is_joined or (is_inside and (changes_a_jump(mutant) or not mutant.replacement)):
                yield arm, mutant, spans
        elif changes_a_jump(mutant):
            loops = loops_around(arm.function.code[mutant.id], arm.function.body)
            holding = [loop.span for loop in loops if any(map(loop.span.overlaps, spans))]
            if holding or error.code == _UNINITIALISED:
                yield arm, mutant, [*spans, *holding[:1]]
        elif any(target.partition(".")[0] in variables for target in _dropped(mutant)):
            yield arm, mutant, spans


def _pointed_at(error: Diagnostic, places: Mapping[Span, Span], arms: _Arms) -> _Chosen:
    """The arms that the error names, and for one of flow, any other statement that is dropped."""
    for arm, mutant in arms:
        if any(map(arm.span.covers, places)) or (error.code in FLOW and not mutant.replacement):
            yield arm, mutant, list(places.values())


def _around(
    guards: Iterable[tuple[Span, Site]], error: Diagnostic, places: Mapping[Span, Span], arms: _Arms
) -> _Chosen:
    """The mutants of the innermost guard that the error is in, and of all the guards in it."""
    touched = [(at, site) for at, site in guards if any(map(at.overlaps, places))]
    hosts = {site.span for at, site in touched if any(place.covers(at) for place in places)}
    live = {arm.host for arm, _ in arms if not arm.is_isolated}
    for place in places:
        holding = (site.span for at, site in touched if site.span in live and at.overlaps(place))
        # An inner guard ends first, and so is listed first.
        hosts.update(islice(holding, 1))
    return ((arm, m, list(places.values())) for arm, m in arms if arm.host in hosts)


def _nearest(error: Diagnostic, places: Mapping[Span, Span], arms: _Arms) -> _Chosen:
    return ((arm, m, list(places.values()) or [arm.function.body.span]) for arm, m in arms)


def _distance(mutant: Mutant, spans: Iterable[Span]) -> tuple[int, int]:
    """A jump matters most if it follows the error's place, and any other edit if it precedes it."""
    at, follows = mutant.span.start, changes_a_jump(mutant)
    return min(
        (((at < span.start) == follows, abs(at - span.start)) for span in spans), default=(0, 0)
    )


def _within_budget(
    found: Mapping[str, tuple[tuple[int, int], Node]], fewest: int
) -> dict[str, Node]:
    chosen: dict[str, Node] = {}
    room = _BYTES_A_ROUND
    for name, (_, piece) in sorted(found.items(), key=lambda entry: entry[1][0]):
        room -= piece.end - piece.start
        if room < 0 and len(chosen) >= fewest:
            break
        chosen[name] = piece
    return chosen
