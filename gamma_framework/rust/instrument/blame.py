"""Decides, from one build's diagnostics, which mutants to remove and which to isolate."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import define, evolve, field

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.ground.model.without_tests import UNGUARDABLE, unviable
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.cargo.messages import Diagnostic, Place
from gamma_framework.rust.instrument.constant_items import ItemKind
from gamma_framework.rust.instrument.constant_uses import Form, Use
from gamma_framework.rust.instrument.guard_plan import Function
from gamma_framework.rust.instrument.pieces import has_fixed_type, loops_around
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.rendered import Arm, Rendered
from gamma_framework.rust.instrument.suspects import (
    FLOW,
    changes_a_jump,
    places_of,
    suspects_of,
    wider_piece,
)

# A missing operator, method, name or impl, a call that is not `const`, or a jump with nowhere to
# go: no guard causes these.
_INTRINSIC = frozenset(
    "E0015 E0061 E0067 E0070 E0267 E0268 E0277 E0368 E0369 E0412 E0423 E0425 E0433 E0571 E0572 "
    "E0599 E0600 E0614 E0696".split()
)
_NOT_CONST = re.compile("conditionally-const|is not yet stable as a const")
_LIFETIME = frozenset({"E0515", "E0597", "E0716"})
_NEEDS_A_VALUE = frozenset({"E0507", "E0508", "E0596"})
# A constant may do what the function that computes it again may not.
_NOT_IN_A_FUNCTION = _LIFETIME | {"E0492", "E0493"}
# Defining something twice is what a copy does, and not what its mutant does.
_DUPLICATION = frozenset({"E0034", "E0119", "E0201", "E0428", "E0592"})
_MISMATCH = frozenset({"E0271", "E0308"})
_RUN_BY_COMPILER = re.compile(r"gamma: the compiler ran guard (\d+)")


@define
class Blame:
    removed: dict[str, Verdict] = field(factory=dict)
    isolated: dict[str, Node] = field(factory=dict)
    """Mutants that move to a copy of this piece of their function."""
    suspects: set[str] = field(factory=set)
    """Those of `isolated` that have no error of their own."""
    explained: set[Function] = field(factory=set)
    """Functions with errors only in the arms of mutants."""
    without_probes: set[int] = field(factory=set)
    broken_unselected: set[tuple[str, Span]] = field(factory=set)
    """Functions with only unselected guards that have an error, by their place in the source."""
    uses: dict[Use, Use] = field(factory=dict)
    """The uses of constants that do not compile, and what becomes of each."""
    broken_constants: set[int] = field(factory=set)

    def __bool__(self) -> bool:
        about_constants = self.uses or self.broken_constants
        about_guards = self.removed or self.isolated or self.without_probes
        return bool(about_guards or about_constants or self.broken_unselected)


def blame(
    errors: Iterable[Diagnostic], files: Mapping[str, Rendered], placement: Placement
) -> Blame:
    found = Blame()
    in_arms: list[tuple[Diagnostic, Arm]] = []
    outside: dict[Function, list[Diagnostic]] = {}
    uncopyable: set[Function] = set()
    errors = _without_repeats_in_arms([_at_the_call(error) for error in errors], files)
    if jumps := _edited_jumps_in_macros(errors, files):
        # A macro has no copies, so its other suspects would each cost a build.
        found.removed.update(dict.fromkeys(jumps, UNGUARDABLE))
        errors = [error for error in errors if error.code not in FLOW]
    for error in (error for error in errors if not is_run_by_compiler(error.rendered)):
        if uses := _uses_at(error, files):
            found.uses |= {use: _next_form(use, error, placement) for use in uses}
        elif len(arms := arms_at(error, files)) > 1:
            # One mutant's arm in a macro does not compile for what another mutant passes to it.
            found.removed.update(dict.fromkeys(_ids(arms[-1:]) or _ids(arms), UNGUARDABLE))
        elif function := _broken_by_copying(error, files):
            uncopyable.add(function)
        elif arms and arms[0].mutant:
            in_arms.append((error, arms[0]))
        elif function := _related_macro(error, files) or _function_at(error, files):
            outside.setdefault(function, []).append(error)
        else:
            found.broken_unselected.update(
                (place.file, original)
                for place, rendered in places_in(error.primary, files)
                for span, original in rendered.unselected
                if span.covers(place.span)
            )
    for function in uncopyable:
        found.removed.update(dict.fromkeys(_edited_copies(function, files), UNGUARDABLE))
    for error, arm in in_arms:
        _blame_arm(found, error, arm, files[arm.function.file], arm.function not in outside)
    found.explained = {arm.function for _, arm in in_arms} - outside.keys()
    # The copies or the uses may have caused the other errors too. The next round shows any left.
    for function in outside.keys() - uncopyable:
        if not any(u.file == function.file and function.span.covers(u.span) for u in found.uses):
            _suspect(found, function, files[function.file], outside[function], placement)
    functions = (function for file in files.values() for _, function in file.functions)
    for function in run_by_compiler("".join(error.rendered for error in errors), functions):
        for name in _ids(arm for arm in files[function.file].arms if arm.function is function):
            found.removed.setdefault(name, UNGUARDABLE)
    return found


def _blame_arm(
    found: Blame, error: Diagnostic, arm: Arm, rendered: Rendered, is_alone: bool
) -> None:
    """`is_alone` says that the function has no error outside its arms, which may cause this one."""
    if (mutant := arm.mutant) is None:
        return
    function, body = arm.function, arm.function.body
    places = places_of(error, function, rendered)
    piece = function.code[mutant.id]
    piece = next((n for n in (piece, *piece.ancestors()) if n.span == arm.host), piece)
    is_inside = all(map(arm.span.covers, places)) and piece.span == arm.host
    is_inside = is_inside and (arm.is_isolated or has_fixed_type(piece, body))
    # Only round a loop can another mutant's path lead from this arm back into it.
    is_cut_off = error.code in FLOW and is_inside and not loops_around(piece, body)
    if arm.is_whole_body:
        found.removed.setdefault(mutant.id, _verdict_of_copy(error, arm))
    elif not (is_alone or is_cut_off):
        return
    elif is_intrinsic(error):
        found.removed.setdefault(mutant.id, rejected_by(error))
    elif is_inside and not body.in_macro_rule:
        found.removed.setdefault(mutant.id, _verdict_of_copy(error, arm))
    else:
        found.isolated[mutant.id] = wider_piece(arm, mutant, places.values())


def _suspect(
    found: Blame,
    function: Function,
    rendered: Rendered,
    errors: Sequence[Diagnostic],
    placement: Placement,
) -> None:
    """For errors outside every arm."""
    arms = [arm for arm in rendered.arms if arm.function is function and arm.mutant]
    left = [arm for arm in arms if arm.mutant and arm.mutant.id not in found.removed]
    suspects = suspects_of(
        errors, function, rendered, [a for a in left if not a.is_whole_body], placement
    )
    if len(left) < len(arms) and suspects.may_be_a_guard:
        # A mutant that has just been removed may have caused them.
        return
    has_no_probes = function.number in placement.unprobed
    if function.constant and suspects.may_be_a_guard and has_no_probes:
        # Moving the nearest guards did not help, so it may not compile as a function at all.
        found.broken_constants.add(function.constant.id)
        return
    found.isolated |= suspects.pieces
    found.suspects |= suspects.pieces.keys()
    if suspects.may_be_a_guard and not has_no_probes:
        found.without_probes.add(function.number)
    elif not suspects.pieces:
        found.removed.update(dict.fromkeys(_ids(arms), UNGUARDABLE))


def _uses_at(error: Diagnostic, files: Mapping[str, Rendered]) -> list[Use]:
    """A rewritten use is no longer a constant that can be moved or be borrowed for ever."""
    may_surround = error.code in _LIFETIME | _NEEDS_A_VALUE
    return [
        use
        for place, rendered in places_in(error.primary, files)
        for span, use in rendered.uses
        if span.covers(place.span) or (may_surround and span.overlaps(place.span))
    ]


def _next_form(use: Use, error: Diagnostic, placement: Placement) -> Use:
    is_static = placement.constants.items[use.item].kind is ItemKind.STATIC
    if not (use.is_retried or is_static):
        if use.form is Form.PLACE and error.code in _NEEDS_A_VALUE | _LIFETIME:
            return evolve(use, form=Form.VALUE, is_retried=True)
        if use.form is Form.VALUE and error.code in _LIFETIME:
            return evolve(use, form=Form.PLACE, is_retried=True)
    return use.fixed()


def is_intrinsic(error: Diagnostic) -> bool:
    return error.code in _INTRINSIC or bool(_NOT_CONST.search(error.message))


def _edited_jumps_in_macros(
    errors: Iterable[Diagnostic], files: Mapping[str, Rendered]
) -> set[str]:
    """The mutants of a `break`, `continue` or `return`, in each macro with an error of flow."""
    macros = {_function_at(error, files) for error in errors if error.code in FLOW}
    return {
        arm.mutant.id
        for macro in macros
        if macro and macro.body.in_macro_rule and not macro.body.copyable
        for arm in files[macro.file].arms
        if arm.function is macro and arm.mutant and changes_a_jump(arm.mutant)
    }


def _at_the_call(error: Diagnostic) -> Diagnostic:
    """rustc points at the macro's body when the place of a call cannot take its expansion."""
    is_misplaced = error.message.startswith("macro expansion ignores") and error.related
    return evolve(error, primary=error.related, related=()) if is_misplaced else error


def is_run_by_compiler(output: str) -> bool:
    return bool(_RUN_BY_COMPILER.search(output))


def run_by_compiler(output: str, functions: Iterable[Function]) -> list[Function]:
    """Those that the compiler evaluated, where no guard can switch a mutant on."""
    numbers = set(map(int, _RUN_BY_COMPILER.findall(output)))
    return [f for f in functions if not numbers.isdisjoint(f.numbers)] if numbers else []


def _without_repeats_in_arms(
    errors: list[Diagnostic], files: Mapping[str, Rendered]
) -> list[Diagnostic]:
    """A fault in a macro's body shows in every call, and so in other mutants' arms too."""
    alone = {e.primary[0] for e in errors if e.primary and not _in_a_calling_arm(e, files)}
    return [e for e in errors if not (_in_a_calling_arm(e, files) and e.primary[0] in alone)]


def _in_a_calling_arm(error: Diagnostic, files: Mapping[str, Rendered]) -> bool:
    if not error.primary or (first := error.primary[0]).file not in files:
        return False
    own = _function_at(evolve(error, primary=(first,)), files)
    in_rule = own is not None and own.body.in_macro_rule
    return in_rule and any(arm.function is not own for arm in arms_at(error, files))


def _ids(arms: Iterable[Arm]) -> list[str]:
    return [arm.mutant.id for arm in arms if arm.mutant]


def places_in(
    places: Iterable[Place], files: Mapping[str, Rendered]
) -> Iterator[tuple[Place, Rendered]]:
    return ((place, files[place.file]) for place in places if place.file in files)


def arms_at(diagnostic: Diagnostic, files: Mapping[str, Rendered]) -> list[Arm]:
    """The arm that it is in. Through macro calls it can be in more, innermost first."""
    found: dict[Function, Arm] = {}
    for place, file in places_in(diagnostic.primary, files):
        if arm := file.arm_at(place.span):
            found.setdefault(arm.function, arm)
    return list(found.values())


def _function_at(diagnostic: Diagnostic, files: Mapping[str, Rendered]) -> Function | None:
    for place, rendered in places_in(diagnostic.primary, files):
        # An inner function ends first, and so is listed first.
        for span, function in rendered.functions:
            if span.covers(place.span):
                return function
    return None


def _related_macro(error: Diagnostic, files: Mapping[str, Rendered]) -> Function | None:
    """A macro's guard can break the code that calls it, as in `&m!()` for a `'static` borrow."""
    found = _function_at(evolve(error, primary=error.related), files)
    return found if found and found.body.in_macro_rule else None


def _broken_by_copying(error: Diagnostic, files: Mapping[str, Rendered]) -> Function | None:
    """The function whose body does not compile as a copy, whatever the edit."""
    places = (*error.primary, *(error.related if error.code in _DUPLICATION else ()))
    for place, rendered in places_in(places, files):
        arm = rendered.arm_at(place.span)
        is_control = arm is not None and arm.is_whole_body and arm.mutant is None
        if arm and arm.is_isolated and (is_control or _is_duplicate(error, arm)):
            return arm.function
    return None


def _is_duplicate(error: Diagnostic, arm: Arm) -> bool:
    is_whole_body = arm.mutant is not None and arm.mutant.span == arm.function.body.span
    return error.code in _DUPLICATION and not is_whole_body


def _edited_copies(function: Function, files: Mapping[str, Rendered]) -> list[str]:
    """The mutants that repeat the body. One that replaces all of it repeats nothing."""
    arms = (
        arm for arm in files[function.file].arms if arm.function is function and arm.is_isolated
    )
    return [arm.mutant.id for arm in arms if arm.mutant and arm.mutant.span != function.body.span]


def _verdict_of_copy(error: Diagnostic, arm: Arm) -> Verdict:
    is_opaque = arm.function.body.opaque and arm.is_whole_body
    if error.code in _DUPLICATION or (is_opaque and error.code in _MISMATCH):
        return UNGUARDABLE
    if arm.function.constant and error.code in _NOT_IN_A_FUNCTION:
        return UNGUARDABLE
    return rejected_by(error)


def rejected_by(diagnostic: Diagnostic) -> Verdict:
    return unviable(f"{diagnostic.code}: {diagnostic.message}".removeprefix(": "))
