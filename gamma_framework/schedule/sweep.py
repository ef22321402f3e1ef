"""Examines many mutants at once, and learns from each."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Generic, TypeVar

from attrs import Factory, evolve, frozen

from gamma_framework.judge.verdict import Infection, Observation, decide
from gamma_framework.model.infection import Sensor
from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Activation
from gamma_framework.model.verdict import Verdict
from gamma_framework.schedule.baseline import Case
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.dispatch import Dispatcher
from gamma_framework.schedule.examination import Examination
from gamma_framework.schedule.oracle import Inquiry
from gamma_framework.schedule.ranking import Ranking

T = TypeVar("T")


@frozen
class Subject(Generic[T]):
    key: T
    activation: Activation
    cases: Sequence[Case]
    """The tests that reach it and may judge it."""
    unsteady: Sequence[Case] = ()
    """Those that may judge it and might reach anything."""
    patience: float = 1.0
    """Multiplies its time limits."""
    sensor: Sensor | None = None
    leads: Mapping[CaseId, float] = Factory(dict)


@frozen
class Finding(Generic[T]):
    key: T
    verdict: Verdict
    observations: Sequence[Observation]


def sweep(
    subjects: Sequence[Subject[T]], dispatcher: Dispatcher, budgets: Budgets
) -> Iterator[Finding[T]]:
    """Verdicts, in the order in which they are reached. A later one for the same key stands."""
    neighbours, ranking = dispatcher.neighbours, Ranking()
    controls: dict[CaseId, Case | None] = {}
    on_trust: dict[CaseId, list[Subject[T]]] = {}

    def examine(subject: Subject[T]) -> Inquiry[Finding[T]]:
        own = evolve(budgets, patience=subject.patience)
        examination = Examination(subject.activation, own, neighbours, controls, ranking.learn)
        needed, infection = _sensed(subject)
        others = [case for case in subject.unsteady if case not in subject.cases]
        batches = [
            batch
            for cases in (needed, others)
            if cases
            for batch in ranking.batches(subject.activation, cases, subject.leads)
        ]
        yield from examination.run(batches, needed)
        verdict = decide(
            tuple(case.id for case in subject.cases), examination.observations, infection
        )
        for killer in set(verdict.killed_by) - neighbours.fickle:
            on_trust.setdefault(killer, []).append(subject)
        return Finding(subject.key, verdict, examination.observations)

    while subjects:
        yield from dispatcher.run(map(examine, _interleaved(subjects, 2 * dispatcher.capacity)))
        # A test that proved fickle may have been so before.
        subjects = [s for case in sorted(neighbours.fickle) for s in on_trust.pop(case, ())]


def _sensed(subject: Subject[T]) -> tuple[Sequence[Case], Infection]:
    """The tests that have to run. Under any other, the mutant does what the original did."""
    if (sensor := subject.sensor) is None:
        return subject.cases, Infection(dependable=any(case.steady for case in subject.cases))
    site = subject.activation.site
    read = {
        case: sensor.reads(case.marks.get(site, 0)) if case.steady or case.coarse else None
        for case in subject.cases
    }
    needed = [c for c in subject.cases if read[c] is not False or c.coarse or not sensor.decides]
    return needed, Infection(
        infecting=tuple(case.id for case in subject.cases if read[case]),
        lacking=sensor.lacking if set(read.values()) == {False} else "",
        spared=len(needed) < len(subject.cases),
        dependable=any(case.steady for case in needed),
    )


def _interleaved(subjects: Sequence[Subject[T]], lanes: int) -> Iterator[Subject[T]]:
    """Neighbours in the source run one after another, so that each learns from the last."""
    length = -(-len(subjects) // lanes)
    parts = (subjects[start : start + length] for start in range(0, len(subjects), length))
    return filter(None, chain.from_iterable(zip_longest(*parts)))
