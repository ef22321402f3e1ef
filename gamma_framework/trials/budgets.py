"""How much a mutated test may use, given what it used with no mutant."""

from collections.abc import Sequence

from attrs import evolve, frozen

from gamma_framework.ground.model.trial import Activation, Evidence, Expected, Limits, Purpose
from gamma_framework.trials.cases import Case
from gamma_framework.trials.requests import Request

_STEP_FACTOR = 100
_STEP_FLOOR = 50_000
# A long test that takes a hundred times its usual steps seldom ends, and waiting costs much.
_LONG_STEP_FACTOR = 2
_LONG_STEP_FLOOR = 2_000_000
_QUICK_CPU_FACTOR = 2
_QUICK_CPU = 0.1
_QUICK_WALL_FACTOR = 10
_QUICK_WALL = 2.0
# A test that ends within a second of CPU is never a timeout; the rest pays for the guards.
_FINAL_CPU = 2.0
_LEAK_PROJECTION = 16
# A property test that has failed runs again and again to find a smaller input.
_SHRINKING_CPU_FACTOR, _SHRINKING_WALL_FACTOR = 30, 10
_QUICK_STALL_FACTOR = 3
_QUICK_STALL = 0.3
_UNMEASURED_MEMORY = 2 << 30


@frozen
class Budgets:
    timeout_multiplier: float
    minimum_timeout: float
    stall_detection: bool = True
    enforces_memory: bool = True
    memory_multiplier: float = 2.0
    memory_headroom: int = 128 << 20
    memory_limit: int | None = None
    time_factor: float = 1.0

    def quick(self, cases: Sequence[Case]) -> Limits:
        """Tight limits that find a likely hang quickly. `final` limits must then confirm it."""
        if not cases[0].measured:
            return self.final(cases[0])
        wall = sum(case.wall for case in cases)
        steps = sum(case.steps for case in cases)
        return Limits(
            steps=min(
                _STEP_FLOOR + _STEP_FACTOR * steps, _LONG_STEP_FLOOR + _LONG_STEP_FACTOR * steps
            ),
            cpu=_QUICK_CPU + _QUICK_CPU_FACTOR * sum(case.cpu for case in cases),
            wall=_QUICK_WALL + _QUICK_WALL_FACTOR * wall,
            memory=self._memory(cases),
            stall=_QUICK_STALL + _QUICK_STALL_FACTOR * wall if self.stall_detection else None,
        )

    def proving(self, case: Case) -> Limits:
        """Enough steps to be well inside an endless loop, where the search for a cycle begins."""
        steps = _STEP_FLOOR + case.steps
        return evolve(self.quick([case]), steps=steps, seeks_cycle=True)

    def final(self, case: Case) -> Limits:
        """Busy code is held to CPU time, which a loaded host does not stretch.

        A test that waits may have a time limit of its own, and fail when that ends. So only a sure
        deadlock cuts its wall time short.
        """
        wall = max(self.minimum_timeout, self.timeout_multiplier * case.wall) * self.time_factor
        if not case.measured:
            return Limits(wall=wall, memory=self._memory([case]))
        wall = max(wall, _QUICK_WALL)
        return Limits(
            cpu=(_FINAL_CPU + self.timeout_multiplier * case.cpu) * self.time_factor,
            wall=wall,
            memory=self._memory([case]),
            stall=wall if self.stall_detection else None,
            foresight=_LEAK_PROJECTION,
        )

    def request(
        self, case: Case, purpose: Purpose, activation: Activation | None = None
    ) -> Request:
        """One run of `case` with its final limits."""
        after = tuple(self.request(earlier, purpose, activation) for earlier in case.after)
        limits = self.final(case)
        return Request(
            case.runnable, case.names, limits, True, activation, purpose=purpose, after=after
        )

    def shrinking(self, case: Case) -> Limits:
        limits = self.final(case)
        return evolve(
            limits,
            cpu=limits.cpu and limits.cpu * _SHRINKING_CPU_FACTOR,
            wall=limits.wall and limits.wall * _SHRINKING_WALL_FACTOR,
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
            return self.memory_limit or _UNMEASURED_MEMORY
        peak = max(case.memory for case in cases)
        return max(int(peak * self.memory_multiplier), peak + self.memory_headroom)
