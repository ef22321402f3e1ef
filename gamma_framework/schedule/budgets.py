"""How much a mutated test may use, given what it used with no mutant."""

from collections.abc import Sequence

from attrs import frozen

from gamma_framework.model.trial import Limits
from gamma_framework.schedule.baseline import Case

_STEP_FACTOR = 100
_STEP_FLOOR = 50_000
_QUICK_CPU_FACTOR = 2
_QUICK_CPU = 0.1
_QUICK_WALL_FACTOR = 10
_QUICK_WALL = 2.0
# A test that ends within a second of CPU is never a timeout; the rest pays for the guards.
_FINAL_CPU = 1.2
_UNMEASURED_MEMORY = 2 << 30


@frozen
class Budgets:
    timeout_multiplier: float
    minimum_timeout: float
    memory_multiplier: float = 2.0
    memory_headroom: int = 128 << 20
    patience: float = 1.0

    def quick(self, cases: Sequence[Case]) -> Limits:
        """Finds a likely hang in milliseconds. Passing these makes a suspect, not a verdict."""
        if not cases[0].measured:
            return self.final(cases[0])
        return Limits(
            steps=_STEP_FLOOR + _STEP_FACTOR * sum(case.steps for case in cases),
            cpu=_QUICK_CPU + _QUICK_CPU_FACTOR * sum(case.cpu for case in cases),
            wall=_QUICK_WALL + _QUICK_WALL_FACTOR * sum(case.wall for case in cases),
            memory=self._memory(cases),
        )

    def final(self, case: Case) -> Limits:
        """Busy code is held to CPU time, which a loaded host does not stretch."""
        if not case.measured:
            return Limits(wall=self.minimum_timeout * self.patience, memory=_UNMEASURED_MEMORY)
        cpu = _FINAL_CPU + self.timeout_multiplier * case.cpu
        wall = max(self.minimum_timeout, self.timeout_multiplier * case.wall, 4 * cpu)
        return Limits(
            cpu=cpu * self.patience, wall=wall * self.patience, memory=self._memory([case])
        )

    def _memory(self, cases: Sequence[Case]) -> int:
        peak = max(case.memory for case in cases)
        return max(int(peak * self.memory_multiplier), peak + self.memory_headroom)
