"""Makes the calls that tell a mutant apart as short and plain as they can be."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gamma_suggest.engine import Engine, Job, Run, as_answered
from gamma_suggest.sequences import Calls, needed_for, new_step, usable_after, without

_MOST_ROUNDS = 12


class Case(NamedTuple):
    calls: Calls
    mutants: tuple[int, ...]
    """Its last step tells each from the original. With none, that step panics."""


class Tested(NamedTuple):
    original: Run | None
    mutated: dict[int, Run]
    """For the mutants that the last step tells apart."""


def tested(engine: Engine, cases: Sequence[Case]) -> list[Tested]:
    answers = engine.finish([Job("test", *case) for case in cases])
    return [
        Tested(
            next((Run.read(event[2]) for event in events if event[0] == "original"), None),
            {e[2]: Run.read(e[4]) for e in events if e[0] == "mutated" and len(calls) - 1 in e[3]},
        )
        for (calls, _), events in zip(cases, answers, strict=True)
    ]


def _holds(case: Case, found: Tested) -> bool:
    if case.mutants:
        return len(found.mutated) == len(case.mutants)
    return bool(
        found.original and found.original.panic and found.original.panic[0] == len(case.calls) - 1
    )


def _shorter(calls: Calls) -> Iterator[Calls]:
    steps = {step.label: step for step in calls}
    for step in calls[:-1]:
        forms = [without(calls, step.label)]
        inner = [own for label in step.arguments for own in (label, *steps[label].arguments)]
        earlier = [
            *inner,
            *(own.label for own in calls[: calls.index(step)] if own.literal is None),
        ]
        for label in dict.fromkeys(earlier):
            if steps[label].operation.result.type == step.operation.result.type:
                forms.append(without(calls, step.label, label))
        forms += _with_fewer_arguments(calls, step.label)
        for form in (own for own in forms if own and own[-1].label == calls[-1].label):
            if usable_after(form := needed_for(form, len(form) - 1)) is not None:
                yield form


def _with_fewer_arguments(calls: Calls, label: int) -> Iterator[Calls]:
    place = next(number for number, step in enumerate(calls) if step.label == label)
    step = calls[place]
    if shorter := step.operation.shorter:
        for gone in range(len(step.arguments)):
            kept = step.arguments[:gone] + step.arguments[gone + 1 :]
            yield (
                *calls[:place],
                new_step(shorter, kept)._replace(label=label),
                *calls[place + 1 :],
            )


def _with_fewer_steps(engine: Engine, cases: list[Case]) -> None:
    waiting = list(range(len(cases)))
    for _ in range(_MOST_ROUNDS):
        tries = [
            (number, cases[number]._replace(calls=form))
            for number in waiting
            for form in sorted(dict.fromkeys(_shorter(cases[number].calls)), key=len, reverse=True)
        ]
        results = zip(tries, tested(engine, [case for _, case in tries]), strict=True)
        shortest = {number: case for (number, case), found in results if _holds(case, found)}
        for number, case in shortest.items():
            cases[number] = case
        waiting = list(shortest)


def shrunk(engine: Engine, cases: Sequence[Case], most_runs: int) -> list[Case]:
    """`most_runs` is for the literals of each case."""
    found = list(cases)
    for runs in (most_runs, most_runs // 4):
        _with_fewer_steps(engine, found)
        answers = engine.finish([Job("shrink", *case, runs) for case in found])
        for number, events in enumerate(answers):
            for literals in (event[2] for event in events if event[0] == "shrunk"):
                found[number] = found[number]._replace(
                    calls=as_answered(found[number].calls, literals)
                )
    return found
