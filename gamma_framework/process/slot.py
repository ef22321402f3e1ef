"""The file that a trial shares with the guard runtime. `gamma_rt/runtime` has the other side."""

import mmap
import struct
from pathlib import Path

from attrs import frozen

from gamma_framework.model.trial import Activation, Need, Stop, Trial, gate_of
from gamma_framework.process.environment import LARGE_STACK

VARIABLE = "GAMMA_SLOT"
DESCRIPTOR_VARIABLE = "GAMMA_SLOT_DESCRIPTOR"
"""Passes the open file, because opening its path for writing is slow in the sandbox."""
UNREADABLE = 87
"""The runtime's exit code when it cannot map the slot."""

_MAGIC = b"gamma\0\0\x01"
_SETTINGS = struct.Struct("=8sIIIIQQII16x")
_COUNTERS = struct.Struct("=QII8x")
_HEADER_SIZE = _SETTINGS.size + _COUNTERS.size
_STOPS = {1: Stop.STEPS, 2: Stop.CYCLE}
_NOTHING = Activation(function=2**32 - 1, site=2**32 - 1, arm=0)


@frozen
class Counters:
    steps: int
    activated: bool
    stop: Stop | None
    """Why the runtime ended the process, if it did."""


class Slot:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("w+b", buffering=0)
        self._file.write(bytes(_HEADER_SIZE))
        self._map = mmap.mmap(self.descriptor, 0)

    @property
    def descriptor(self) -> int:
        return self._file.fileno()

    def load(self, trial: Trial) -> None:
        size = _HEADER_SIZE + trial.census
        if size > len(self._map):
            # Write the bytes instead of extending with `truncate`, so that a full disk fails here
            # and does not crash a test.
            self._map.close()
            self._file.seek(0)
            self._file.write(bytes(size))
            self._map = mmap.mmap(self.descriptor, size)
        active = trial.activation or _NOTHING
        budget = 2**64 - 1 if trial.limits.steps is None else trial.limits.steps
        selection = active.function, active.site, active.arm
        stack = LARGE_STACK if Need.LARGE_STACK in trial.needs else 0
        gate, seeks_cycle = gate_of(active.site), trial.limits.seeks_cycle
        settings = _SETTINGS.pack(
            _MAGIC, trial.census, *selection, budget, gate, seeks_cycle, stack
        )
        self._map[:size] = settings.ljust(size, b"\0")

    def counters(self) -> Counters:
        steps, activated, exhausted = _COUNTERS.unpack_from(self._map, _SETTINGS.size)
        return Counters(steps, bool(activated), _STOPS.get(exhausted))

    def steps(self) -> int:
        return self.counters().steps

    def marks(self, count: int) -> bytes:
        return self._map[_HEADER_SIZE : _HEADER_SIZE + count]

    def close(self) -> None:
        self._map.close()
        self._file.close()
