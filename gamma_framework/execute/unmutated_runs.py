"""Runs tests with no mutant, counts their passes, and finds the flaky ones. It does no I/O."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from attrs import define, evolve, field

from gamma_framework.decide.from_tests import Observation
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Purpose
from gamma_framework.trials.budgets import Budgets
from gamma_framework.trials.cases import Case
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import Concurrency, Request, TrialSequence

# A test that fails one run in ten passes this often in a row about once in a thousand tries.
ENOUGH_PASSES = 64
_LEAST_SECONDS = 0.0001
# A test that may be flaky is run for this long, and at least this often.
_DOUBT_SECONDS, _DOUBT_RUNS = 30, 3


@define
class UnmutatedRuns:
    _isolation: IsolationPolicy
    _budgets: Budgets
    _optimise: Callable[[Request], Request]
    passes: Counter[CaseId] = field(factory=Counter)
    """Of each test, since it last failed."""
    unbatched: set[CaseId] = field(factory=set)
    """The tests that no longer share a process with others."""
    writers: set[CaseId] = field(factory=set)
    """The tests that change files outside the scratch space."""

    def missing_passes(self, case: Case) -> int:
        return max(0, ENOUGH_PASSES - self.passes[case.id])

    def runs_when_doubted(self, case: Case) -> int:
        affordable = int(_DOUBT_SECONDS / max(case.wall, _LEAST_SECONDS)) if case.measured else 0
        return max(1, min(self.missing_passes(case), max(_DOUBT_RUNS, affordable)))

    def run_each(self, runs: Mapping[Case, int]) -> TrialSequence[set[Case]]:
        """Runs each test so many times. Gives those that could not be run."""
        left = {case: n for case, n in runs.items() if case.id not in self._isolation.flaky}
        no_result: set[Case] = set()
        while len(left) > 1:
            seen = yield self.request(list(left))
            writes = seen.evidence.usage.writes
            if seen.passed and not (writes.created or writes.changed):
                self.passes.update(case.id for case in left)
                left = {case: n - 1 for case, n in left.items() if n > 1}
                continue
            # One test may fail only after another, so a batch proves nothing against either.
            for case in [case for case in left if case.id in seen.failing] or list(left):
                self.unbatched.add(case.id)
                count = left.pop(case)
                if case.id in seen.failing:
                    self.passes[case.id] = 0
                    count = self.runs_when_doubted(case)
                no_result |= yield from self.run_one(case, count)
        for case, count in left.items():
            no_result |= yield from self.run_one(case, count)
        return no_result

    def run_one(self, case: Case, count: int) -> TrialSequence[set[Case]]:
        failed_in_parallel: Observation | None = None
        while count:
            concurrency = Concurrency.NONE if failed_in_parallel else Concurrency.ANY
            seen = yield evolve(self.request([case]), concurrency=concurrency)
            if seen.no_result:
                return {case}
            if seen.evidence.usage.writes.created or seen.evidence.usage.writes.changed:
                self.writers.add(case.id)
            if seen.passed or (not case.id.name and self._isolation.is_flaky(seen)):
                self.passes[case.id] += 1
                count -= 1
                continue
            self.passes[case.id] = 0
            if seen.in_parallel:
                failed_in_parallel, count = seen, self.runs_when_doubted(case)
                continue
            self._isolation.record_unrelated_failure(case.runnable, seen)
            return set()
        if failed_in_parallel:
            self._isolation.record_unrelated_failure(case.runnable, failed_in_parallel)
        return set()

    def request(self, batch: Sequence[Case]) -> Request:
        total = evolve(
            batch[0],
            cpu=sum(case.cpu for case in batch),
            wall=sum(case.wall for case in batch),
            memory=max(case.memory for case in batch),
        )
        names = batch[0].names and tuple(case.id.name for case in batch)
        return self._optimise(evolve(self._budgets.request(total, Purpose.CONTROL), names=names))
