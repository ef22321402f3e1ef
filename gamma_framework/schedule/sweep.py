"""Keeps the executor busy with the examinations of many mutants."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Generic, TypeVar

from attrs import define, evolve, field, frozen

from gamma_framework.judge.verdict import Observation, decide
from gamma_framework.model.trial import Activation, Evidence
from gamma_framework.model.verdict import Verdict
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.examination import Examination, examine
from gamma_framework.schedule.oracle import Oracle, Request
from gamma_framework.schedule.ranking import Ranking

T = TypeVar("T")


@frozen
class Subject(Generic[T]):
    key: T
    activation: Activation
    cases: Sequence[Case]
    """The tests that reach it and may judge it."""
    patience: float = 1.0
    """Multiplies its time limits."""


@define
class _Open(Generic[T]):
    subject: Subject[T]
    examination: Examination
    observations: list[Observation] = field(factory=list)


def sweep(
    subjects: Iterable[Subject[T]], oracle: Oracle, budgets: Budgets
) -> Iterator[tuple[T, Verdict]]:
    """Verdicts, in the order in which they are reached."""
    ranking = Ranking()
    finished: SimpleQueue[tuple[_Open[T], Request, Future[Evidence]]] = SimpleQueue()

    def submit(entry: _Open[T], request: Request) -> None:
        future = oracle.submit(request, entry.subject.activation)
        future.add_done_callback(lambda done: finished.put((entry, request, done)))

    waiting = iter(subjects)
    in_flight = 0
    while True:
        # One more than can run, so that a worker need not wait for this thread.
        while in_flight <= oracle.capacity and (subject := next(waiting, None)):
            if not subject.cases:
                yield subject.key, decide((), ())
                continue
            examination = examine(
                ranking.batches(subject.activation, subject.cases),
                evolve(budgets, patience=subject.patience),
            )
            submit(_Open(subject, examination), next(examination))
            in_flight += 1
        if not in_flight:
            return
        entry, request, future = finished.get()
        entry.observations.append(oracle.observe(request, future))
        try:
            submit(entry, entry.examination.send(entry.observations[-1]))
        except StopIteration:
            in_flight -= 1
            verdict = decide(tuple(case.id for case in entry.subject.cases), entry.observations)
            ranking.learn(entry.subject.activation, verdict.killed_by)
            yield entry.subject.key, verdict
