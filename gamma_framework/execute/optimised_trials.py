"""Runs slow trials in an optimised build, if there is one. This module does no I/O.

A pass or a runaway counts there. A failure runs again with no optimisation, so no kill can come
from the optimiser. The runs that confirm a slow test's kills are optimised.
"""

from collections import defaultdict
from collections.abc import Sequence

from attrs import define, evolve, field

from gamma_framework.decide.from_tests import Observation
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Purpose, Stop
from gamma_framework.trials.budgets import Budgets
from gamma_framework.trials.cases import Case
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import Request, RunnableSuite, TrialSequence

SLOW_SECONDS = 0.015
"""Of CPU. Below this, most of a trial is its launch."""
_MANY_STEPS = 500_000
_SAMPLE_SECONDS = 0.1
# A test may come to a part where steps cost less than they did when their rate was measured.
_MOST_SPEEDUP = 4.0
_RUNAWAYS = (Stop.STEPS, Stop.CYCLE, Stop.CPU, Stop.MEMORY, Stop.LEAK)


@define
class OptimisedTrials:
    _isolation: IsolationPolicy
    _budgets: Budgets
    executables: dict[RunnableSuite, str] = field(factory=dict)
    slow_seconds: defaultdict[RunnableSuite, float] = field(factory=lambda: defaultdict(float))
    """The CPU time of the trials that an optimised build could have shortened."""
    _passes: dict[CaseId, bool] = field(factory=dict)
    """Whether a test passes in the optimised build with no mutant."""
    _speedups: dict[CaseId, float] = field(factory=dict)
    """Of those that pass there, and are slow even with no mutant."""

    def run(
        self, batch: Sequence[Case], request: Request, may_hang: bool = False
    ) -> TrialSequence[Observation]:
        """Gives what `request` would. `may_hang` is for a mutant that has hung another test."""
        if self._is_special(request) or not batch[0].measured:
            return (yield request)
        is_slow = request.final or _is_slow(batch, request, may_hang)
        if is_slow and (yield from self._all_pass(batch)):
            if request.final:
                return (yield from self._final(batch[0], request))
            return (yield from self._quick(batch, request))
        seen = yield request
        if (is_slow or seen.evidence.steps >= _MANY_STEPS) and not seen.failed:
            self.slow_seconds[request.runnable] += seen.evidence.usage.cpu
        return seen

    def for_check(self, request: Request) -> Request:
        """`request`, which repeats a kill or runs with no mutant, optimised if its test is slow."""
        first, *others = map(request.runnable.case, request.names or ("",))
        is_plain = others or first not in self._speedups or self._is_special(request)
        return request if is_plain else self._optimised(request)

    def _is_special(self, request: Request) -> bool:
        return bool(request.after or request.needs or self._isolation.needs_of(request))

    def _all_pass(self, batch: Sequence[Case]) -> TrialSequence[bool]:
        if batch[0].runnable not in self.executables:
            return False
        for case in batch:
            if case.id not in self._passes:
                seen = yield self._optimised(self._budgets.request(case, Purpose.CONTROL))
                self._passes[case.id] = seen.passed
                if seen.passed and case.cpu >= SLOW_SECONDS:
                    self._speedups[case.id] = case.cpu / max(seen.evidence.usage.cpu, SLOW_SECONDS)
        return all(self._passes[case.id] for case in batch)

    def _quick(self, batch: Sequence[Case], request: Request) -> TrialSequence[Observation]:
        seen = yield self._optimised(request)
        must_reach = any(case.id.name and case.stable_coverage for case in batch)
        if (seen.evidence.activated or not must_reach) and (
            seen.passed or seen.evidence.stop in _RUNAWAYS
        ):
            return seen
        return (yield from _unoptimised(request, seen))

    def _final(self, case: Case, request: Request) -> TrialSequence[Observation]:
        """Measures how fast the unoptimised code takes steps, so that the CPU limit can follow."""
        rate, speedup = case.steps / max(case.cpu, SLOW_SECONDS), self._speedups.get(case.id, 1.0)
        if case.cpu < _SAMPLE_SECONDS < (request.limits.cpu or 0):
            limits = evolve(request.limits, cpu=_SAMPLE_SECONDS, foresight=0)
            sample = yield evolve(request, limits=limits)
            if sample.evidence.stop is not Stop.CPU:
                return sample
            rate = max(rate, sample.evidence.steps / sample.evidence.usage.cpu)
            speedup = _MOST_SPEEDUP
        speedup = min(speedup, _MOST_SPEEDUP)
        limits = evolve(request.limits, steps_per_second=rate, most_speedup=speedup)
        seen = yield self._optimised(evolve(request, limits=limits))
        # A late pass runs again, since the unoptimised code may not end in time.
        is_early = seen.evidence.steps < rate * (limits.cpu or 0) / 2
        if seen.evidence.activated and (
            seen.evidence.stop in _RUNAWAYS or (seen.passed and is_early)
        ):
            return seen
        return (yield from _unoptimised(request, seen))

    def _optimised(self, request: Request) -> Request:
        return evolve(request, optimised=self.executables[request.runnable])


def _unoptimised(request: Request, optimised: Observation) -> TrialSequence[Observation]:
    seen = yield request
    # An overflow may come from the smaller stack alone.
    return evolve(
        seen, fails_optimised=seen.failed and optimised.failed and not optimised.overflowed
    )


def _is_slow(batch: Sequence[Case], request: Request, may_hang: bool) -> bool:
    steps = (request.limits.steps or 0) if may_hang else sum(case.steps for case in batch)
    return steps >= _MANY_STEPS or any(case.cpu >= SLOW_SECONDS for case in batch)
