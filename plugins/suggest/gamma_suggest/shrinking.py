"""Makes the calls that tell a mutant apart as short and plain as they can be."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from gamma_suggest.engine import Engine, EngineJob, Observed, as_answered
from gamma_suggest.search import Searcher
from gamma_suggest.sequences import Calls
from gamma_suggest.simplifying import Simplifier

_MOST_ROUNDS = 12
# Of the literals of one case. A program takes about a hundred times as long as a function.
_RUNS_FOR_LIBRARY, _RUNS_FOR_PROGRAM = 2000, 80


class Witness(NamedTuple):
    calls: Calls
    mutants: tuple[int, ...]
    """Its last step tells each from the original. With none, that step panics."""


class Tested(NamedTuple):
    original: Observed | None
    mutated: dict[int, Observed]
    """For the mutants that the last step tells apart."""


def tested(engine: Engine, cases: Sequence[Witness]) -> list[Tested]:
    answers = engine.finish([EngineJob("test", *case) for case in cases])
    return [
        Tested(
            next((Observed.read(event[2]) for event in events if event[0] == "original"), None),
            {
                e[2]: Observed.read(e[4])
                for e in events
                if e[0] == "mutated" and len(calls) - 1 in e[3]
            },
        )
        for (calls, _), events in zip(cases, answers, strict=True)
    ]


def _holds(case: Witness, found: Tested) -> bool:
    if case.mutants:
        return len(found.mutated) == len(case.mutants)
    return bool(
        found.original and found.original.panic and found.original.panic[0] == len(case.calls) - 1
    )


def best_that_holds(
    engine: Engine, cases: list[Witness], forms: Callable[[Calls], Iterable[Calls]]
) -> None:
    """Replaces each by the first of its forms that holds, again and again."""
    waiting = list(range(len(cases)))
    for _ in range(_MOST_ROUNDS):
        tries = [
            (n, cases[n]._replace(calls=form)) for n in waiting for form in forms(cases[n].calls)
        ]
        results = zip(tries, tested(engine, [case for _, case in tries]), strict=True)
        best = {number: case for (number, case), found in [*results][::-1] if _holds(case, found)}
        for number, case in best.items():
            cases[number] = case
        waiting = list(best)


def shrunk(search: Searcher, cases: Sequence[Witness]) -> list[Witness]:
    found, engine, simplifier = (
        list(cases),
        search.engine,
        Simplifier(search.catalogue, search.examples),
    )
    most_runs = _RUNS_FOR_LIBRARY if search.catalogue.library else _RUNS_FOR_PROGRAM
    for runs in (most_runs, most_runs // 4):
        best_that_holds(engine, found, simplifier.simpler)
        answers = engine.finish([EngineJob("shrink", *case, runs) for case in found])
        for number, events in enumerate(answers):
            for literals in (event[2] for event in events if event[0] == "shrunk"):
                found[number] = found[number]._replace(
                    calls=as_answered(found[number].calls, literals)
                )
    best_that_holds(engine, found, simplifier.more_usual)
    return found
