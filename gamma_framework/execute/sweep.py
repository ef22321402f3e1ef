"""Runs many guarded mutants at once, and confirms their kills."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Generic, TypeVar

from attrs import Factory, evolve, frozen

from gamma_framework.decide.from_tests import (
    COPY_IS_VISIBLE,
    UNCONFIRMED,
    Observation,
    ProbeFindings,
    decide,
)
from gamma_framework.execute.confirmation import Confirmation
from gamma_framework.execute.effects import Tracing, effects_of
from gamma_framework.execute.kills import Kill, KillStatus, verdict_if_unconfirmed
from gamma_framework.execute.mutant_run import MutantRun
from gamma_framework.execute.optimised_trials import OptimisedTrials
from gamma_framework.execute.ranking import Ranking
from gamma_framework.ground.model.infection import ProbeRule
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Activation, Purpose
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.trials.budgets import Budgets
from gamma_framework.trials.cases import Case
from gamma_framework.trials.dispatch import Dispatcher
from gamma_framework.trials.requests import TrialSequence

T = TypeVar("T")

# An interruption loses the kills that are not confirmed, so they are confirmed at intervals.
_CHECK_EVERY_SECONDS = 10.0
_CHECK_SHARE = 0.02
_QUICK_SECONDS = 0.02
# Taken from many places in turn, the first mutants show what the rest will cost.
_PARTS, _SHORTEST_PART = 64, 16


@frozen
class GuardedMutant(Generic[T]):
    key: T
    activation: Activation
    cases: Sequence[Case]
    """The tests that reach it and may judge it."""
    varying_tests: Sequence[Case] = ()
    """The tests whose coverage varies between runs, so that they may reach it too."""
    time_factor: float = 1.0
    """Multiplies its time limits."""
    probe_rule: ProbeRule | None = None
    killer_hints: Mapping[CaseId, float] = Factory(dict)
    unedited_copy: Activation | None = None
    """If it is in a copy of its function: the same copy with no edit."""
    package: str = ""
    tracing: Tracing | None = None
    passed: Sequence[Observation] = ()
    """Trials of an earlier run that still hold."""
    withdrawals: int = 0
    hung: Sequence[Observation] = ()
    """Those in which one test exceeded a limit."""


@frozen
class MutantResult(Generic[T]):
    key: T
    verdict: Verdict
    observations: Sequence[Observation]


@frozen
class _GuardKill(Generic[T]):
    mutant: GuardedMutant[T]
    result: MutantResult[T]


class Sweep(Generic[T]):
    def __init__(
        self,
        dispatcher: Dispatcher,
        budgets: Budgets,
        whole_suites: Iterable[Case],
        function_count: int = 0,
        on_trials: Callable[[T, Sequence[Observation]], None] = lambda *_: None,
    ) -> None:
        """`whole_suites` are in the order in which Cargo runs them.

        `on_trials` gets the trials that a mutant's verdict will rest on, a killing one first.
        They say which of the first `function_count` functions ran.
        """
        self._function_count = function_count
        self._on_trials = on_trials
        self._dispatcher = dispatcher
        self._isolation = dispatcher.isolation
        self._budgets = budgets
        self._whole_suites = {case.runnable: case for case in whole_suites}
        self.optimised = OptimisedTrials(self._isolation, budgets)
        self._ranking = Ranking(unbatched=self._isolation.needs)
        self._confirmation = Confirmation[_GuardKill[T]](
            self._isolation, budgets, self.optimised.for_check
        )
        self._unmutated_costs: dict[tuple[CaseId, ...], Case | None] = {}
        self._copies: dict[tuple[Activation, CaseId], Verdict | None] = {}
        self._confirmed_kills: list[Kill[_GuardKill[T]]] = []
        self._again: list[GuardedMutant[T]] = []
        self._looked_into: set[CaseId] = set()

    def run(
        self,
        mutants: Sequence[GuardedMutant[T]],
        earlier: Sequence[tuple[GuardedMutant[T], Verdict]] = (),
        on_tried: Callable[[T], None] = lambda _: None,
        in_time: Callable[[Sequence[GuardedMutant[T]]], Iterable[GuardedMutant[T]]] | None = None,
    ) -> Iterator[MutantResult[T]]:
        """Yields verdicts as they are reached. A later one replaces an earlier one.

        `earlier` has the verdicts of an interrupted campaign. Its kills can still be withdrawn.
        `on_tried` is called when a mutant's tests have run, before its kill is confirmed.
        `in_time` orders the mutants, and leaves out those for which no time is left.
        """
        while True:
            if not mutants:
                list(self._dispatcher.run(self._confirmation.repeats()))
            parts = max(2 * self._dispatcher.capacity, min(_PARTS, len(mutants) // _SHORTEST_PART))
            ordered = (
                (in_time(mutants) if in_time else _interleaved(mutants, parts)) if mutants else None
            )
            for results in self._dispatcher.run(
                self._sequences(ordered, on_tried, hurries=bool(in_time))
            ):
                yield from results
            in_time = None
            doubted = self._isolation.flaky | self._isolation.fail_in_parallel
            withdrawn = {
                kill for kill in self._confirmed_kills if self._confirmation.explains_away(kill)
            }
            mutants = [
                *self._again,
                *(kill.key.mutant for kill in self._confirmed_kills if kill in withdrawn),
                *(mutant for mutant, verdict in earlier if doubted & {*verdict.killed_by}),
            ]
            self._again = []
            self._confirmed_kills = [
                kill for kill in self._confirmed_kills if kill not in withdrawn
            ]
            earlier = [kill for kill in earlier if doubted.isdisjoint(kill[1].killed_by)]
            if not (mutants or self._confirmation.waiting):
                return

    def _sequences(
        self,
        mutants: Iterable[GuardedMutant[T]] | None,
        on_tried: Callable[[T], None],
        hurries: bool,
    ) -> Iterator[TrialSequence[list[MutantResult[T]]]]:
        if mutants is None:
            yield from self._checks(self._confirmation.waiting)
            return
        last = time.monotonic()
        for mutant in mutants:
            yield self._run_mutant(mutant, on_tried)
            if (waited := time.monotonic() - last) < _CHECK_EVERY_SECONDS:
                continue
            cost = sum(case.wall for case in self._confirmation.waiting)
            if cost < _CHECK_SHARE * waited * self._dispatcher.capacity:
                yield from self._checks(self._confirmation.due())
                last = time.monotonic()
        if hurries:
            # One slow mutant must not keep the kills of all the others from being confirmed.
            yield from self._checks(self._confirmation.waiting)
        yield from self._checks(self._confirmation.slow_and_ready())
        yield from map(_with_no_result, self._confirmation.extra_passes(self._dispatcher.capacity))

    def _checks(self, cases: Iterable[Case]) -> Iterator[TrialSequence[list[MutantResult[T]]]]:
        return map(self._settle, self._confirmation.checks(cases))

    def _run_mutant(
        self, mutant: GuardedMutant[T], on_tried: Callable[[T], None]
    ) -> TrialSequence[list[MutantResult[T]]]:
        mutant_run = self._mutant_run(mutant.activation, mutant)
        mutant_run.observations += mutant.passed
        mutant_run.earlier_hangs = mutant.hung
        needed, probe = tests_to_run(mutant)
        others = [case for case in mutant.varying_tests if case not in mutant.cases]
        batches = [
            batch
            for cases in (needed, others)
            if cases
            for batch in self._ranking.batches(
                mutant.activation, cases, mutant.killer_hints, mutant.package
            )
        ]
        yield from mutant_run.run(batches, needed)
        on_tried(mutant.key)
        earlier = set(map(id, (*mutant.passed, *mutant.hung)))
        observations = [seen for seen in mutant_run.observations if id(seen) not in earlier]
        self._note_writes(observations)
        self._confirmation.count_passes([*mutant_run.overruled, *observations], mutant.cases)
        fail_in_parallel = self._isolation.fail_in_parallel - self._looked_into
        # A test that failed beside others may just be flaky, and a quick one is cheap to check.
        quick = [c for c in mutant.cases if c.id in fail_in_parallel and c.wall < _QUICK_SECONDS]
        for case in (*mutant_run.failed_early, *quick):
            self._looked_into.add(case.id)
            self._confirmation.doubt(case)
        verdict = decide(tuple(case.id for case in mutant.cases), mutant_run.observations, probe)
        if mutant.tracing and verdict.outcome is Outcome.SURVIVED:
            old = {case for seen in mutant.passed for case in seen.cases}
            tried = [case for case in needed if old.isdisjoint((case.id, case.runnable.case("")))]
            verdict = evolve(
                verdict, effects=effects_of(mutant.tracing, mutant.cases, tried, observations)
            )
        if mutant_run.kill:
            self._on_trials(mutant.key, [mutant_run.kill[2], *mutant_run.failing_suites])
        elif verdict.outcome in (Outcome.TIMEOUT, Outcome.OUTOFMEM):
            self._on_trials(mutant.key, observations)
        else:
            complete = (
                seen for seen in observations if not (seen.facts.cut_short or seen.was_refused)
            )
            self._on_trials(mutant.key, [seen for seen in complete if seen.passed])
        result = MutantResult(mutant.key, verdict, observations)
        if mutant_run.kill is None:
            return [result]
        if instead := (yield from self._unedited_copy(mutant, mutant_run.kill[0])):
            return [evolve(result, verdict=instead)]
        held = _GuardKill(mutant, _trimmed(result))
        self._confirmation.hold(Kill(held, *mutant_run.kill, repeats=mutant_run.repeats))
        return []

    def _mutant_run(self, activation: Activation, mutant: GuardedMutant[T]) -> MutantRun:
        budgets, learn = evolve(self._budgets, time_factor=mutant.time_factor), self._ranking.learn
        return MutantRun(
            activation,
            budgets,
            self._isolation,
            self._unmutated_costs,
            learn,
            self._whole_suites,
            mutant.tracing.sites if mutant.tracing else range(0),
            self._function_count,
            self.optimised,
        )

    def _unedited_copy(
        self, mutant: GuardedMutant[T], killer: Case
    ) -> TrialSequence[Verdict | None]:
        """The verdict of a mutant whose killer fails on its copy of the function with no edit."""
        if (copy := mutant.unedited_copy) is None:
            return None
        if (copy, killer.id) not in self._copies:
            seen = yield self._budgets.request(killer, Purpose.MUTANT, copy)
            if seen.no_result:
                return UNCONFIRMED
            self._copies[copy, killer.id] = None if seen.passed else COPY_IS_VISIBLE
        return self._copies[copy, killer.id]

    def _settle(
        self, check: TrialSequence[list[Kill[_GuardKill[T]]]]
    ) -> TrialSequence[list[MutantResult[T]]]:
        results = []
        for kill in (yield from check):
            mutant, result = kill.key.mutant, kill.key.result
            if kill.status is KillStatus.NOT_WITHDRAWN:
                kill.seen = _without_output(kill.seen)
                self._confirmed_kills.append(kill)
                results.append(result)
            elif verdict := verdict_if_unconfirmed(kill, mutant.withdrawals):
                covered_by = result.verdict.covered_by
                results.append(evolve(result, verdict=evolve(verdict, covered_by=covered_by)))
            else:
                self._again.append(evolve(mutant, withdrawals=mutant.withdrawals + 1))
        return results

    def _note_writes(self, observations: Sequence[Observation]) -> None:
        for seen in (seen for seen in observations if len(seen.cases) == 1):
            if seen.evidence.usage.writes.created:
                self._isolation.note(
                    f"{seen.cases[0]} left files outside the scratch space under a mutant, "
                    "and they were removed"
                )
            writes = seen.evidence.usage.writes
            if set(writes.refused) - set(writes.unwatched):
                self._isolation.note(
                    f"{seen.cases[0]} was kept from writing outside the scratch space under a "
                    "mutant; `--allow-write` allows a folder"
                )


def _trimmed(result: MutantResult[T]) -> MutantResult[T]:
    """A kill is kept to the end of the campaign, and what its tests printed is not needed."""
    return evolve(result, observations=list(map(_without_output, result.observations)))


def _without_output(seen: Observation) -> Observation:
    return evolve(seen, evidence=evolve(seen.evidence, output=b"", trace=b"", entered=b""))


def tests_to_run(mutant: GuardedMutant[T]) -> tuple[Sequence[Case], ProbeFindings]:
    """The tests that have to run. In every other, the mutant gives the original's value."""
    if (probe_rule := mutant.probe_rule) is None:
        return mutant.cases, ProbeFindings(
            always_reached=any(case.stable_coverage for case in mutant.cases)
        )
    site = mutant.activation.site
    read = {
        case: probe_rule.differs(case.marks.get(site, 0))
        if case.stable_coverage or case.unmapped
        else None
        for case in mutant.cases
    }
    needed = [
        c for c in mutant.cases if read[c] is not False or c.unmapped or not probe_rule.decides
    ]
    return needed, ProbeFindings(
        differed_in=tuple(case.id for case in mutant.cases if read[case]),
        missing_input=probe_rule.lacking if set(read.values()) == {False} else "",
        skipped_a_test=len(needed) < len(mutant.cases),
        always_reached=any(case.stable_coverage for case in needed),
    )


def _interleaved(
    mutants: Sequence[GuardedMutant[T]], parts_wanted: int
) -> Iterator[GuardedMutant[T]]:
    """Adjacent mutants run one after another, so that each can try the last one's killer."""
    length = -(-len(mutants) // parts_wanted)
    parts = (mutants[start : start + length] for start in range(0, len(mutants), length))
    return filter(None, chain.from_iterable(zip_longest(*parts)))


def _with_no_result(sequence: TrialSequence[object]) -> TrialSequence[list[MutantResult[T]]]:
    yield from sequence
    return []
