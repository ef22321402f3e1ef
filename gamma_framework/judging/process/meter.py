"""Decides from samples whether a running trial has passed a limit. It does no I/O of its own."""

from collections.abc import Callable

from attrs import define

from gamma_framework.ground.model.trial import Limits, Stop, Usage

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 0.04
_FASTEST_GROWTH = 4 << 30
"""Bytes a second."""
_WINDOW_SECONDS = 0.5
_BUSY_SHARE = 0.02
_DEADLOCK_SECONDS = 0.03


@define
class Meter:
    _limits: Limits
    _blocked: Callable[[], object]
    """Gives a value that describes how the tree is blocked, or `None` if it is not blocked."""
    peak: int = 0
    _halfway: tuple[float, int] = (0.0, 0)
    _progress: tuple[float, int] = (0.0, 0)
    _progressed: float = 0.0
    _looked: float = 0.0
    _state: object = None
    _window: tuple[float, float] = (0.0, 0.0)
    _busy: float = 0.0
    _cpu: float = 0.0

    def sample(self, wall: float, usage: Usage, steps: int) -> Stop | None:
        limits = self._limits
        self.peak = max(self.peak, usage.memory)
        if usage.exhausted or (limits.memory is not None and usage.memory > limits.memory):
            return Stop.MEMORY
        cpu = usage.cpu
        if limits.steps_per_second:
            cpu = max(cpu, min(steps / limits.steps_per_second, limits.most_speedup * cpu))
        self._cpu = cpu
        if limits.cpu is not None and cpu <= limits.cpu / 2:
            self._halfway = cpu, self.peak
        elif limits.cpu is not None and cpu > limits.cpu:
            return Stop.LEAK if self._is_leaking(cpu, limits.cpu) else Stop.CPU
        if limits.wall is not None and self._waited(wall, usage.cpu) > limits.wall:
            return Stop.WALL
        return Stop.STALL if self._stalled(wall, (usage.cpu, steps)) else None

    def pause(self, wall: float) -> float:
        """Seconds until the next sample, which are more while the trial is far from its limits."""
        ceiling, cpu = self._limits.memory, self._limits.cpu
        safe = _LONGEST_PAUSE if ceiling is None else (ceiling - self.peak) / _FASTEST_GROWTH
        # With no limit, the samples are to find the peak from which later ceilings come.
        wanted = wall / 10 if cpu is None else (cpu - self._cpu) / self._limits.most_speedup
        return max(_SHORTEST_PAUSE, min(safe, wanted, _LONGEST_PAUSE))

    def _is_leaking(self, cpu: float, limit: float) -> bool:
        """Extrapolates memory growth far ahead, so that host speed does not decide the verdict."""
        (since, held), ceiling = self._halfway, self._limits.memory
        if ceiling is None or not self._limits.foresight:
            return False
        rate = (self.peak - held) / (cpu - since)
        return self.peak + rate * limit * self._limits.foresight > ceiling

    def _waited(self, wall: float, cpu: float) -> float:
        """Wall time spent idle.

        Busy time grows with the host's load, and the CPU limit bounds it.
        """
        since, used = self._window
        if self._limits.cpu is not None and wall - since >= _WINDOW_SECONDS:
            self._busy += (wall - since) * (cpu - used > _BUSY_SHARE * (wall - since))
            self._window = wall, cpu
        return wall - self._busy

    def _stalled(self, wall: float, progress: tuple[float, int]) -> bool:
        if self._limits.stall is None:
            return False
        if progress != self._progress:
            self._progress, self._progressed, self._state = progress, wall, None
        idle = wall - self._progressed
        if min(idle, wall - self._looked) > max(_DEADLOCK_SECONDS, idle / 4):
            before, self._state, self._looked = self._state, self._blocked(), wall
            if before is not None and before == self._state:
                return True
        return idle > self._limits.stall
