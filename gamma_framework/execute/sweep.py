"""Examines many mutants at once, and learns from each."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Generic, TypeVar

from attrs import Factory, evolve, frozen

from gamma_framework.decide.from_tests import (
    COPY_IS_VISIBLE,
    UNCONFIRMED,
    Infection,
    Observation,
    decide,
)
from gamma_framework.execute.confirmation import (
    Confirmation,
    Kill,
    KillStatus,
    unconfirmed,
)
from gamma_framework.execute.mutant_run import MutantRun
from gamma_framework.execute.ranking import Ranking
from gamma_framework.model.infection import Sensor
from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Activation, Purpose
from gamma_framework.model.verdict import Verdict
from gamma_framework.trials.budgets import Budgets
from gamma_framework.trials.cases import Case
from gamma_framework.trials.dispatch import Dispatcher
from gamma_framework.trials.requests import TrialSequence

T = TypeVar("T")

# A kill reaches the journal only when it is confirmed, so an interruption loses the rest.
_CHECK_EVERY_SECONDS = 10.0
_CHECK_SHARE = 0.02
_QUICK_SECONDS = 0.02


@frozen
class GuardedMutant(Generic[T]):
    key: T
    activation: Activation
    cases: Sequence[Case]
    """The tests that reach it and may judge it."""
    unsteady: Sequence[Case] = ()
    """Those that may judge it and might reach anything."""
    patience: float = 1.0
    """Multiplies its time limits."""
    sensor: Sensor | None = None
    killer_hints: Mapping[CaseId, float] = Factory(dict)
    unedited_copy: Activation | None = None
    """If it is in a copy of its function: the same copy with no edit."""
    package: str = ""
    withdrawals: int = 0


@frozen
class Finding(Generic[T]):
    key: T
    verdict: Verdict
    observations: Sequence[Observation]


@frozen
class _Claim(Generic[T]):
    subject: GuardedMutant[T]
    finding: Finding[T]


class Sweep(Generic[T]):
    def __init__(self, dispatcher: Dispatcher, budgets: Budgets, wholes: Iterable[Case]) -> None:
        """`wholes` has each suite that can run whole, in the order in which Cargo runs them."""
        self._dispatcher = dispatcher
        self._isolation = dispatcher.isolation
        self._budgets = budgets
        self._wholes = {case.group: case for case in wholes}
        self._ranking = Ranking(unbatched=self._isolation.needs)
        self._confirmation = Confirmation[_Claim[T]](self._isolation, budgets)
        self._controls: dict[tuple[CaseId, ...], Case | None] = {}
        self._copies: dict[tuple[Activation, CaseId], Verdict | None] = {}
        self._earned: list[Kill[_Claim[T]]] = []
        self._again: list[GuardedMutant[T]] = []
        self._looked_into: set[CaseId] = set()

    def run(
        self,
        subjects: Sequence[GuardedMutant[T]],
        earlier: Sequence[tuple[GuardedMutant[T], Verdict]] = (),
        examined: Callable[[T], None] = lambda _: None,
    ) -> Iterator[Finding[T]]:
        """Verdicts, in the order in which they are reached. A later one for the same key stands.

        `earlier` are the kills of an interrupted campaign, which can still be withdrawn.
        `examined` hears of a mutant at once, while its kill may have to wait for confirmation.
        """
        while True:
            if not subjects:
                list(self._dispatcher.run(self._confirmation.repeats()))
            for findings in self._dispatcher.run(self._sequences(subjects, examined)):
                yield from findings
            doubted = self._isolation.flaky | self._isolation.fail_in_parallel
            withdrawn = {kill for kill in self._earned if self._confirmation.discredits(kill)}
            subjects = [
                *self._again,
                *(kill.key.subject for kill in self._earned if kill in withdrawn),
                *(subject for subject, verdict in earlier if doubted & {*verdict.killed_by}),
            ]
            self._again = []
            self._earned = [kill for kill in self._earned if kill not in withdrawn]
            earlier = [kill for kill in earlier if doubted.isdisjoint(kill[1].killed_by)]
            if not (subjects or self._confirmation.waiting):
                return

    def _sequences(
        self, subjects: Sequence[GuardedMutant[T]], examined: Callable[[T], None]
    ) -> Iterator[TrialSequence[list[Finding[T]]]]:
        if not subjects:
            yield from self._checks(self._confirmation.waiting)
            return
        last = time.monotonic()
        for subject in _interleaved(subjects, 2 * self._dispatcher.capacity):
            yield self._examine(subject, examined)
            if (waited := time.monotonic() - last) < _CHECK_EVERY_SECONDS:
                continue
            cost = sum(case.wall for case in self._confirmation.waiting)
            if cost < _CHECK_SHARE * waited * self._dispatcher.capacity:
                yield from self._checks(self._confirmation.due())
                last = time.monotonic()
        yield from self._checks(self._confirmation.slow_and_ready())
        yield from map(_with_no_finding, self._confirmation.extra_passes(self._dispatcher.capacity))

    def _checks(self, cases: Iterable[Case]) -> Iterator[TrialSequence[list[Finding[T]]]]:
        return map(self._settle, self._confirmation.checks(cases))

    def _examine(
        self, subject: GuardedMutant[T], examined: Callable[[T], None]
    ) -> TrialSequence[list[Finding[T]]]:
        mutant_run = self._mutant_run(subject.activation, subject)
        needed, infection = _sensed(subject)
        others = [case for case in subject.unsteady if case not in subject.cases]
        batches = [
            batch
            for cases in (needed, others)
            if cases
            for batch in self._ranking.batches(
                subject.activation, cases, subject.killer_hints, subject.package
            )
        ]
        yield from mutant_run.run(batches, needed)
        examined(subject.key)
        observations = mutant_run.observations
        self._note_writes(observations)
        self._confirmation.count_passes(observations, subject.cases)
        fail_in_parallel = self._isolation.fail_in_parallel - self._looked_into
        # Failing beside others may have been chance, and for a quick test that is soon seen.
        quick = [c for c in subject.cases if c.id in fail_in_parallel and c.wall < _QUICK_SECONDS]
        for case in (*mutant_run.failed_early, *quick):
            self._looked_into.add(case.id)
            self._confirmation.doubt(case)
        verdict = decide(tuple(case.id for case in subject.cases), observations, infection)
        finding = Finding(subject.key, verdict, observations)
        if mutant_run.kill is None:
            return [finding]
        if instead := (yield from self._unedited_copy(subject, mutant_run.kill[0])):
            return [evolve(finding, verdict=instead)]
        claim = _Claim(subject, _trimmed(finding))
        self._confirmation.hold(Kill(claim, *mutant_run.kill, repeats=mutant_run.repeats))
        return []

    def _mutant_run(self, activation: Activation, subject: GuardedMutant[T]) -> MutantRun:
        budgets, learn = evolve(self._budgets, patience=subject.patience), self._ranking.learn
        return MutantRun(activation, budgets, self._isolation, self._controls, learn, self._wholes)

    def _unedited_copy(
        self, subject: GuardedMutant[T], killer: Case
    ) -> TrialSequence[Verdict | None]:
        """The verdict of a mutant whose killer fails on its copy of the function with no edit."""
        if (copy := subject.unedited_copy) is None:
            return None
        if (copy, killer.id) not in self._copies:
            seen = yield self._budgets.request(killer, Purpose.MUTANT, copy)
            if seen.unanswered:
                return UNCONFIRMED
            self._copies[copy, killer.id] = None if seen.passed else COPY_IS_VISIBLE
        return self._copies[copy, killer.id]

    def _settle(
        self, check: TrialSequence[list[Kill[_Claim[T]]]]
    ) -> TrialSequence[list[Finding[T]]]:
        findings = []
        for kill in (yield from check):
            subject, finding = kill.key.subject, kill.key.finding
            if kill.standing is KillStatus.EARNED:
                kill.seen = _without_output(kill.seen)
                self._earned.append(kill)
                findings.append(finding)
            elif verdict := unconfirmed(kill, subject.withdrawals):
                covered_by = finding.verdict.covered_by
                findings.append(evolve(finding, verdict=evolve(verdict, covered_by=covered_by)))
            else:
                self._again.append(evolve(subject, withdrawals=subject.withdrawals + 1))
        return findings

    def _note_writes(self, observations: Sequence[Observation]) -> None:
        for seen in (seen for seen in observations if len(seen.cases) == 1):
            if seen.evidence.usage.writes.created:
                self._isolation.note(
                    f"{seen.cases[0]} left files outside the scratch space under a mutant, "
                    "and they were removed"
                )
            if seen.refused:
                self._isolation.note(
                    f"{seen.cases[0]} was kept from writing outside the scratch space under a "
                    "mutant; `--allow-write` allows a folder"
                )


def _trimmed(finding: Finding[T]) -> Finding[T]:
    """A kill is kept to the end of the campaign, and what its tests printed is not needed."""
    return evolve(finding, observations=list(map(_without_output, finding.observations)))


def _without_output(seen: Observation) -> Observation:
    return evolve(seen, evidence=evolve(seen.evidence, output=b""))


def _sensed(subject: GuardedMutant[T]) -> tuple[Sequence[Case], Infection]:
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


def _interleaved(subjects: Sequence[GuardedMutant[T]], lanes: int) -> Iterator[GuardedMutant[T]]:
    """Neighbours in the source run one after another, so that each learns from the last."""
    length = -(-len(subjects) // lanes)
    parts = (subjects[start : start + length] for start in range(0, len(subjects), length))
    return filter(None, chain.from_iterable(zip_longest(*parts)))


def _with_no_finding(sequence: TrialSequence[object]) -> TrialSequence[list[Finding[T]]]:
    yield from sequence
    return []
