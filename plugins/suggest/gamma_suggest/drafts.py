"""Turns what a search has found into tests that are yet to be proved."""

import contextlib
import re
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from gamma_suggest.assertions import Assertion
from gamma_suggest.catalogue import Look, OperationIndex
from gamma_suggest.engine import Observed
from gamma_suggest.operations import Access, Role
from gamma_suggest.rust_types import PATH, UNIT, UnsupportedError
from gamma_suggest.search import Searcher
from gamma_suggest.sequences import Calls, Step, looking_at, usable_after
from gamma_suggest.shrinking import Witness, shrunk, tested
from gamma_suggest.writing import CallWriter

_MOST_STATEMENTS, _LONGEST_BODY = 9, 1100
_LONGEST_SIDE_VALUE = 40
_LONGEST_QUOTE = _LONGEST_INPUT = 60
_IN_ONE_WAVE = 24


@frozen(eq=False)
class Draft:
    statements: tuple[str, ...]
    """They have paths in `«»`."""
    imports: frozenset[str]
    calls: Calls
    mutants: tuple[str, ...]
    package: str
    last_assertion: Assertion
    panic: str | None
    """If it expects a panic, how the message of that starts."""
    shown: str | None
    """What its last step shows."""
    needed_for: int = 1
    """How many of its first mutants no other chosen draft is sure to kill."""
    names: Sequence[str] = ()
    """The best comes first."""
    file: str = ""
    """That of the mutant that it is named for."""

    @property
    def helper(self) -> str:
        return next((step.operation.helper for step in self.calls if step.operation.helper), "")

    @property
    def size(self) -> int:
        return sum(map(len, self.statements))


def _paths(looks: Sequence[Look]) -> Iterator[list[Look]]:
    """Each way to one check. A value says more than whether there is one."""
    for look in sorted(looks, key=lambda own: own.operation.name in ("is_ok", "is_some")):
        rests = _paths(look.further) if look.further else iter([[]])
        yield from ([Look(look.operation, rest)] for rest in rests)


def _unused(calls: Calls) -> list[Step]:
    used = {label for step in calls for label in step.arguments}
    own = (step for step in calls[:-1] if step.label not in used)
    return [
        s
        for s in own
        if s.operation.result.type != UNIT and s.operation.result.access is Access.OWNED
    ]


def _with_look(calls: Calls, step: Step, path: list[Look]) -> tuple[Calls, int]:
    place, added = calls.index(step) + 1, tuple(looking_at(step.label, path))
    return (*calls[:place], *added, *calls[place:]), place + len(added) - 1


def _with_results_checked(
    search: Searcher, cases: list[Witness], catalogue: OperationIndex
) -> None:
    """A test does not throw away what a call has returned."""
    done: set[tuple[int, int]] = set()
    for _ in range(_MOST_STATEMENTS):
        tries = []
        for number, case in enumerate(cases):
            for step in [s for s in _unused(case.calls) if (number, s.label) not in done][:1]:
                done.add((number, step.label))
                paths = list(_paths(catalogue.looks(step.operation.result)))
                for path in [*paths[:5], *paths[5:][-1:]]:
                    calls, place = _with_look(case.calls, step, path)
                    tries += [(number, case._replace(calls=calls), place)] * (
                        usable_after(calls) is not None
                    )
        results = zip(
            tries,
            tested(search.engine, [case._replace(mutants=()) for _, case, _ in tries]),
            strict=True,
        )
        for (number, case, place), (run, _) in reversed(list(results)):
            if run and len(run.shown.get(place, "?" * 99)) <= _LONGEST_SIDE_VALUE:
                cases[number] = case


def _killed(last: Assertion, place: int, mutated: dict[int, Observed]) -> list[int]:
    return [
        n for n, run in mutated.items() if place not in run.shown or last.fails_on(run.shown[place])
    ]


def draft_of(search: Searcher, case: Witness, run: Observed, mutated: dict[int, Observed]) -> Draft:
    calls, (first,) = case
    checks = (at for at, step in enumerate(calls) if step.operation.role is Role.CHECK)
    if first not in mutated or not run.shown.keys() >= {*checks}:
        raise UnsupportedError
    writer, place, mutant = (
        CallWriter(calls, search.catalogue.library),
        len(calls) - 1,
        search.mutants[first],
    )
    statements = writer.statements(run, mutated[first])
    killed = _killed(writer.last_assertion, place, mutated)
    is_long = len(statements) > _MOST_STATEMENTS or sum(map(len, statements)) > _LONGEST_BODY
    if is_long or first not in killed:
        raise UnsupportedError
    traits = (trait for step in calls for trait in step.operation.traits)
    message = run.panic[1].partition("\n")[2] if run.panic else None
    return Draft(
        tuple(statements),
        frozenset((*PATH.findall("".join(statements)), *traits)),
        calls,
        tuple(search.mutants[number].id for number in killed),
        mutant.package,
        writer.last_assertion,
        message and re.split(r"[\n\d]", message)[0][:_LONGEST_QUOTE].strip(),
        run.shown.get(place),
    )


def draft_witnesses(search: Searcher) -> list[Draft]:
    """Takes some of the search's witnesses. A mutant that gets no test is searched for again."""
    by_size = sorted(search.witnesses, key=lambda number: (len(search.witnesses[number]), number))
    # One test often serves the other mutants of its line.
    lines = {(search.mutants[n].file, search.mutants[n].start.line): n for n in reversed(by_size)}
    chosen = sorted(lines.values(), key=by_size.index)[:_IN_ONE_WAVE]
    cases = shrunk(search, [Witness(search.witnesses.pop(number), (number,)) for number in chosen])
    _with_results_checked(search, cases, search.catalogue)
    others, found = [*chosen, *search.witnesses], []
    wider = [Witness(calls, tuple(dict.fromkeys((*own, *others)))) for calls, own in cases]
    for case, (run, mutated) in zip(cases, tested(search.engine, wider), strict=True):
        with contextlib.suppress(UnsupportedError):
            if run:
                found.append(draft := draft_of(search, case, run, mutated))
                killed = {n for n in mutated if search.mutants[n].id in draft.mutants}
                # With a long input, it serves only if the search finds nothing better.
                is_short = all(len(str(step.literal)) <= _LONGEST_INPUT for step in case.calls)
                search.open -= killed if is_short else killed & search.had_long_test
                search.had_long_test |= killed
    for number in search.open.intersection(chosen):
        search.note_setback(number)
    search.witnesses = {n: calls for n, calls in search.witnesses.items() if n in search.open}
    return found


def with_all_kills(search: Searcher, drafts: Sequence[Draft]) -> Iterator[Draft]:
    """Tries each on every mutant of the search."""
    cases = [Witness(draft.calls, tuple(range(len(search.mutants)))) for draft in drafts]
    for draft, (_, mutated) in zip(drafts, tested(search.engine, cases), strict=True):
        killed = _killed(draft.last_assertion, len(draft.calls) - 1, mutated)
        names = (*draft.mutants, *(search.mutants[number].id for number in killed))
        yield evolve(draft, mutants=tuple(dict.fromkeys(names)))


def fewest(drafts: Sequence[Draft]) -> list[Draft]:
    """Leaves out each that kills nothing more than those which kill more."""
    kept, killed, waiting = [], set[str](), list(drafts)
    while waiting := [draft for draft in waiting if not killed.issuperset(draft.mutants)]:
        kept.append(
            max(waiting, key=lambda own: len({*own.mutants} - killed) / (60 + own.size) ** 2)
        )
        killed.update(kept[-1].mutants)
    return kept


def with_own_kills_first(drafts: Sequence[Draft]) -> Iterator[Draft]:
    """Each mutant is the job of the first draft that kills it."""
    killed: set[str] = set()
    for draft in drafts:
        mutants = tuple(sorted(draft.mutants, key=killed.__contains__))
        yield evolve(draft, mutants=mutants, needed_for=len({*mutants} - killed))
        killed.update(mutants)
