"""Decides, from one build's diagnostics, which mutants to remove and which to isolate."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from attrs import define, evolve, field

from gamma_framework.cargo.messages import Diagnostic, Place
from gamma_framework.decide.without_tests import UNGUARDABLE, unviable
from gamma_framework.instrument.guard_plan import Function
from gamma_framework.instrument.render import Arm, Rendered
from gamma_framework.model.text import Span
from gamma_framework.model.verdict import Verdict

# A missing operator, method, name or impl, a call that is not `const`, or a jump with nowhere to
# go: no guard causes these.
_INTRINSIC = frozenset(
    "E0015 E0061 E0067 E0070 E0267 E0268 E0277 E0368 E0369 E0412 E0423 E0425 E0433 E0571 E0572 "
    "E0599 E0600 E0614 E0696".split()
)
_NOT_CONST = re.compile("conditionally-const|is not yet stable as a const")
# Moves, borrows and assignments are checked along every path that any arm opens.
_FLOW = frozenset("E0381 E0382 E0384 E0499 E0502 E0503 E0505 E0506".split())
_JUMP = re.compile(r"(break|continue|return)\b")
# Defining something twice is what a copy does, and not what its mutant does.
_DUPLICATION = frozenset({"E0034", "E0119", "E0201", "E0428", "E0592"})
_MISMATCH = frozenset({"E0271", "E0308"})
_RUN_BY_COMPILER = re.compile(r"gamma: the compiler ran guard (\d+)")
_ALLOWED = re.compile(rb"\b(?:allow|warn|expect)\(([\w\s:,]*)")
LONG_EVALUATION = "long_running_const_eval"
DENIED_LINTS = frozenset(
    {"overflowing_literals", "unconditional_panic", "arithmetic_overflow", LONG_EVALUATION}
)


@define
class Blame:
    removed: dict[str, Verdict] = field(factory=dict)
    suspects: set[str] = field(factory=set)
    """Mutants that move to a copy of the body, where an error can only be their own."""
    without_probes: set[int] = field(factory=set)
    """Functions with an error outside every arm."""
    broken_unselected: set[tuple[str, Span]] = field(factory=set)
    """Functions with only unselected guards that have an error, by their place in the source."""

    def __bool__(self) -> bool:
        return bool(self.removed or self.suspects or self.broken_unselected)


def blame(
    errors: Iterable[Diagnostic], files: Mapping[str, Rendered], had_no_probes: Collection[int]
) -> Blame:
    found = Blame()
    in_arms: list[tuple[Diagnostic, Arm]] = []
    outside: dict[Function, list[Diagnostic]] = {}
    uncopyable: set[Function] = set()
    errors = _without_repeats_in_arms([_at_the_call(error) for error in errors], files)
    if jumps := _edited_jumps_in_macros(errors, files):
        # A macro has no copies, so its other suspects would each cost a build.
        found.removed.update(dict.fromkeys(jumps, UNGUARDABLE))
        errors = [error for error in errors if error.code not in _FLOW]
    for error in (error for error in errors if not _RUN_BY_COMPILER.search(error.rendered)):
        if len(arms := _arms_at(error, files)) > 1:
            # One mutant's arm in a macro does not compile for what another mutant passes to it.
            found.removed.update(dict.fromkeys(_ids(arms[-1:]) or _ids(arms), UNGUARDABLE))
        elif function := _broken_by_copying(error, files):
            uncopyable.add(function)
        elif arms:
            in_arms.append((error, arms[0]))
        elif function := _related_macro(error, files) or _function_at(error, files):
            outside.setdefault(function, []).append(error)
        else:
            found.broken_unselected.update(
                (place.file, original)
                for place, rendered in _within(error.primary, files)
                for span, original in rendered.unselected
                if span.covers(place.span)
            )
    for function in uncopyable:
        found.removed.update(dict.fromkeys(_edited_copies(function, files), UNGUARDABLE))
    found.without_probes = {function.number for function in outside.keys() - uncopyable}
    for error, arm in in_arms:
        if arm.mutant is None:
            outside.setdefault(arm.function, []).append(error)
        elif arm.is_copy:
            found.removed.setdefault(arm.mutant.id, _verdict_of_copy(error, arm))
        elif _is_intrinsic(error) and arm.function not in outside:
            found.removed.setdefault(arm.mutant.id, rejected_by(error))
        else:
            found.suspects.add(arm.mutant.id)
    # The copies may have caused the other errors too. The next round shows any that remain.
    for function in outside.keys() - uncopyable:
        errors_near = None if function.number in had_no_probes else outside[function]
        _suspect_guards(found, function, files[function.file], errors_near)
    functions = (function for file in files.values() for _, function in file.functions)
    for function in run_by_compiler("".join(error.rendered for error in errors), functions):
        for name in _ids(arm for arm in files[function.file].arms if arm.function is function):
            found.removed.setdefault(name, UNGUARDABLE)
    found.suspects -= found.removed.keys()
    return found


def _is_intrinsic(error: Diagnostic) -> bool:
    return error.code in _INTRINSIC or bool(_NOT_CONST.search(error.message))


def _edited_jumps_in_macros(
    errors: Iterable[Diagnostic], files: Mapping[str, Rendered]
) -> set[str]:
    """The mutants of a `break`, `continue` or `return`, in each macro with an error of flow."""
    macros = {_function_at(error, files) for error in errors if error.code in _FLOW}
    return {
        arm.mutant.id
        for macro in macros
        if macro and macro.body.in_macro_rule
        for arm in files[macro.file].arms
        if arm.function is macro and arm.mutant and _JUMP.match(arm.mutant.original)
    }


def _at_the_call(error: Diagnostic) -> Diagnostic:
    """rustc points at the macro's body when the place of a call cannot take its expansion."""
    is_misplaced = error.message.startswith("macro expansion ignores") and error.related
    return evolve(error, primary=error.related, related=()) if is_misplaced else error


def _suspect_guards(
    found: Blame, function: Function, rendered: Rendered, errors: Iterable[Diagnostic] | None
) -> None:
    """For errors outside every arm: suspects the guards near them, or else all in the function."""
    arms = [arm for arm in rendered.arms if arm.function is function]
    guarded = [arm for arm in arms if arm.mutant and not arm.is_copy]
    found.suspects.update(_ids(list(_near(errors or (), guarded, rendered)) or guarded))
    if not guarded and not any(name in found.removed for name in _ids(arms)):
        found.removed.update(dict.fromkeys(_ids(arms), UNGUARDABLE))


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
    return in_rule and any(arm.function is not own for arm in _arms_at(error, files))


def allowed_lints(sources: Iterable[bytes]) -> set[str]:
    """The wrapper forces the denied lints on, so only the source shows that one is allowed."""
    lists = b" ".join(b" ".join(_ALLOWED.findall(text)) for text in sources)
    return {lint for lint in DENIED_LINTS if lint.encode() in lists}


def linted(
    warnings: Iterable[Diagnostic], files: Mapping[str, Rendered], allowed: Collection[str]
) -> dict[str, Verdict]:
    """Mutants that build here, but whose plain edit trips a lint that is an error by default."""
    return {
        arms[0].mutant.id: rejected_by(warning)
        for warning in warnings
        if warning.code in DENIED_LINTS and warning.code not in allowed
        if len(arms := _arms_at(warning, files)) == 1 and arms[0].mutant
    }


def compiled_conditions(
    warnings: Iterable[Diagnostic], files: Mapping[str, Rendered]
) -> set[tuple[str, tuple[str, ...]]]:
    """The files and conditions that this build compiled."""
    return {
        (place.file, conditions)
        for warning in warnings
        if warning.code == "deprecated"
        for place, rendered in _within(warning.primary, files)
        if (conditions := rendered.cfg_marker_at(place.span))
    }


def _ids(arms: Iterable[Arm]) -> list[str]:
    return [arm.mutant.id for arm in arms if arm.mutant]


def _within(
    places: Iterable[Place], files: Mapping[str, Rendered]
) -> Iterator[tuple[Place, Rendered]]:
    return ((place, files[place.file]) for place in places if place.file in files)


def _arms_at(diagnostic: Diagnostic, files: Mapping[str, Rendered]) -> list[Arm]:
    """The arm that it is in. Through macro calls it can be in more, innermost first."""
    found: dict[Function, Arm] = {}
    for place, file in _within(diagnostic.primary, files):
        if arm := file.arm_at(place.span):
            found.setdefault(arm.function, arm)
    return list(found.values())


def _function_at(diagnostic: Diagnostic, files: Mapping[str, Rendered]) -> Function | None:
    for place, rendered in _within(diagnostic.primary, files):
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
    for place, rendered in _within(places, files):
        arm = rendered.arm_at(place.span)
        if arm and arm.is_copy and (arm.mutant is None or _is_duplicate(error, arm)):
            return arm.function
    return None


def _is_duplicate(error: Diagnostic, arm: Arm) -> bool:
    is_whole_body = arm.mutant is not None and arm.mutant.span == arm.function.body.span
    return error.code in _DUPLICATION and not is_whole_body


def _edited_copies(function: Function, files: Mapping[str, Rendered]) -> list[str]:
    """The mutants that repeat the body. One that replaces all of it repeats nothing."""
    arms = (arm for arm in files[function.file].arms if arm.function is function and arm.is_copy)
    return [arm.mutant.id for arm in arms if arm.mutant and arm.mutant.span != function.body.span]


def _verdict_of_copy(error: Diagnostic, arm: Arm) -> Verdict:
    body = arm.function.body
    if error.code in _DUPLICATION or (body.opaque and error.code in _MISMATCH):
        return UNGUARDABLE
    return rejected_by(error)


def rejected_by(diagnostic: Diagnostic) -> Verdict:
    return unviable(f"{diagnostic.code}: {diagnostic.message}".removeprefix(": "))


def _near(errors: Iterable[Diagnostic], arms: list[Arm], rendered: Rendered) -> Iterator[Arm]:
    """The arms of the guards that the errors point into or around."""
    file = arms[0].function.file if arms else ""
    spans = [p.span for error in errors for p in (*error.primary, *error.related) if p.file == file]
    sites = {site.number for at, site in rendered.sites if any(map(at.overlaps, spans))}
    return (arm for arm in arms if arm.activation.site in sites)
