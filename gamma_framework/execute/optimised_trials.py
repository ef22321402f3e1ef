"""Runs slow trials in an optimised build, if there is one. This module does no I/O.

Only a pass or a runaway counts there. A failure runs again with no optimisation, so no kill can
come from the optimiser.
"""

from collections import defaultdict
from collections.abc import Sequence

from attrs import define, evolve, field

from gamma_framework.decide.from_tests import Observation
from gamma_framework.model.trial import Purpose, Stop
from gamma_framework.trials.budgets import Budgets
from gamma_framework.trials.cases import Case
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import Request, RunnableSuite, TrialSequence

SLOW_SECONDS = 0.015
"""Of CPU. Below this, most of a trial is its launch."""
_MANY_STEPS = 500_000
_SAMPLE_SECONDS = 0.1
_RUNAWAYS = (Stop.STEPS, Stop.CPU, Stop.MEMORY, Stop.LEAK)


@define
class OptimisedTrials:
    _isolation: IsolationPolicy
    _budgets: Budgets
    executables: dict[RunnableSuite, str] = field(factory=dict)
    slow_seconds: defaultdict[RunnableSuite, float] = field(factory=lambda: defaultdict(float))
    """The CPU time of the trials that an optimised build could have run."""
    _passes: dict[Case, bool] = field(factory=dict)
    """Whether a test passes in the optimised build with no mutant."""

    def run(
        self, batch: Sequence[Case], request: Request, may_hang: bool = False
    ) -> TrialSequence[Observation]:
        """Gives what `request` would. `may_hang` is for a mutant that has hung another test."""
        is_special = request.after or request.needs or self._isolation.needs_of(request)
        if is_special or request.limits.seeks_cycle or not batch[0].measured:
            return (yield request)
        is_slow = request.final or _is_slow(batch, request, may_hang)
        if is_slow and (yield from self._all_pass(batch)):
            run = self._runaway(batch[0], request) if request.final else self._quick(batch, request)
            if seen := (yield from run):
                return seen
        seen = yield request
        if (is_slow or seen.evidence.steps >= _MANY_STEPS) and not seen.failed:
            self.slow_seconds[request.runnable] += seen.evidence.usage.cpu
        return seen

    def _all_pass(self, batch: Sequence[Case]) -> TrialSequence[bool]:
        if batch[0].runnable not in self.executables:
            return False
        for case in batch:
            if case not in self._passes:
                seen = yield self._optimised(self._budgets.request(case, Purpose.CONTROL))
                self._passes[case] = seen.passed
        return all(self._passes[case] for case in batch)

    def _quick(self, batch: Sequence[Case], request: Request) -> TrialSequence[Observation | None]:
        seen = yield self._optimised(request)
        ran = seen.evidence.activated or not any(case.stable_coverage for case in batch)
        return seen if ran and (seen.passed or seen.evidence.stop in _RUNAWAYS) else None

    def _runaway(self, case: Case, request: Request) -> TrialSequence[Observation | None]:
        """Measures how fast the unoptimised code takes steps, so that the CPU limit can follow."""
        rate = case.steps / max(case.cpu, SLOW_SECONDS)
        if case.cpu < _SAMPLE_SECONDS and (request.limits.cpu or 0) > _SAMPLE_SECONDS:
            limits = evolve(request.limits, cpu=_SAMPLE_SECONDS, foresight=0)
            sample = yield evolve(request, limits=limits)
            if sample.evidence.stop is not Stop.CPU:
                return sample
            rate = max(rate, sample.evidence.steps / sample.evidence.usage.cpu)
        limits = evolve(request.limits, steps_per_second=rate)
        seen = yield self._optimised(evolve(request, limits=limits))
        return seen if seen.exceeds_a_limit and seen.evidence.stop in _RUNAWAYS else None

    def _optimised(self, request: Request) -> Request:
        return evolve(request, optimised=self.executables[request.runnable])


def _is_slow(batch: Sequence[Case], request: Request, may_hang: bool) -> bool:
    steps = (request.limits.steps or 0) if may_hang else sum(case.steps for case in batch)
    return steps >= _MANY_STEPS or any(case.cpu >= SLOW_SECONDS for case in batch)
