"""How much a mutated test may use, given what it used with no mutant."""

from collections.abc import Sequence

from attrs import evolve, frozen

from gamma_framework.ground.model.trial import Evidence, Expected, Limits
from gamma_framework.judging import thresholds
from gamma_framework.judging.cases import Case
from gamma_framework.judging.conditions import Patience

# The quick limits only say which tests are left for last.
_STEP_FACTOR, _STEP_FLOOR = 20, 10_000
# A long test that takes twenty times its usual steps seldom ends, and waiting costs much.
_LONG_STEP_FACTOR, _LONG_STEP_FLOOR = 2, 2_000_000
_QUICK_CPU_FACTOR, _QUICK_CPU = 2, 0.1
_QUICK_WALL_FACTOR, _QUICK_WALL = 10, 2.0
_QUICK_STALL_FACTOR, _QUICK_STALL = 3, 0.3


@frozen
class Budgets:
    timeout_multiplier: float
    minimum_timeout: float
    stall_detection: bool = True
    enforces_memory: bool = True
    memory_multiplier: float = 2.0
    memory_headroom: int = 128 << 20
    memory_limit: int | None = None

    def limits(self, cases: Sequence[Case], patience: Patience, factor: float = 1.0) -> Limits:
        """`factor` multiplies the times of all but the quick limits."""
        if patience is Patience.QUICK and cases[0].measured:
            return self._quick(cases)
        cpu_factor = wall_factor = factor
        if patience is Patience.SHRINKING:
            cpu_factor *= thresholds.SHRINKING_CPU_FACTOR
            wall_factor *= thresholds.SHRINKING_WALL_FACTOR
        usual = self.timeout_multiplier * sum(case.wall for case in cases)
        wall = max(self.minimum_timeout, usual) * wall_factor
        if not cases[0].measured:
            return Limits(wall=wall, memory=self._memory(cases))
        # Busy code is held to CPU time, which a loaded host does not stretch. A test that waits may
        # have a time limit of its own, so only a sure deadlock cuts its wall time short.
        wall = max(wall, thresholds.LEAST_WAIT * min(1.0, factor))
        cpu = thresholds.FINAL_CPU + self.timeout_multiplier * sum(case.cpu for case in cases)
        cpu = thresholds.CPU_AFTER_A_HANG if patience is Patience.SHARE else cpu
        return Limits(
            cpu=cpu * cpu_factor,
            wall=wall,
            memory=self._memory(cases),
            stall=wall if self.stall_detection else None,
            foresight=0 if patience is Patience.SHARE else thresholds.LEAK_PROJECTION,
        )

    def _quick(self, cases: Sequence[Case]) -> Limits:
        wall, steps = sum(case.wall for case in cases), sum(case.steps for case in cases)
        most = min(_STEP_FLOOR + _STEP_FACTOR * steps, _LONG_STEP_FLOOR + _LONG_STEP_FACTOR * steps)
        return Limits(
            steps=most,
            cpu=_QUICK_CPU + _QUICK_CPU_FACTOR * sum(case.cpu for case in cases),
            wall=_QUICK_WALL + _QUICK_WALL_FACTOR * wall,
            memory=self._memory(cases),
            stall=_QUICK_STALL + _QUICK_STALL_FACTOR * wall if self.stall_detection else None,
            seeks_cycle=len(cases) == 1 and cases[0].is_one_test,
        )

    def widened(self, limits: Limits, expected: Expected, own: Evidence) -> Limits:
        """For a host on which the test, with no mutant, uses more than the limits assumed."""
        cpu = self.timeout_multiplier * max(0, own.usage.cpu - expected.cpu)
        wall = self.timeout_multiplier * max(0, own.wall - expected.wall)
        more = 0 if self.memory_limit else max(0, own.usage.memory - expected.memory)
        return evolve(
            limits,
            cpu=limits.cpu and limits.cpu + cpu,
            wall=limits.wall and limits.wall + wall,
            stall=limits.stall and limits.stall + wall,
            memory=limits.memory and limits.memory + int(self.memory_multiplier * more),
        )

    def _memory(self, cases: Sequence[Case]) -> int | None:
        if not self.enforces_memory:
            return None
        if self.memory_limit is not None or not cases[0].measured:
            return self.memory_limit or thresholds.UNMEASURED_MEMORY
        peak = max(case.memory for case in cases)
        return max(int(peak * self.memory_multiplier), peak + self.memory_headroom)
