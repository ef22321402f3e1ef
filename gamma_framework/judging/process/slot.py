"""The file that a trial shares with the guard runtime. `gamma_rt/runtime` has the other side."""

import mmap
import struct
from collections.abc import Iterable
from pathlib import Path

from attrs import frozen

from gamma_framework.ground.model.traces import RECORD
from gamma_framework.ground.model.trial import Activation, Need, Stop, Trial, gate_of
from gamma_framework.judging.thresholds import LARGE_STACK

VARIABLE = "GAMMA_SLOT"
DESCRIPTOR_VARIABLE = "GAMMA_SLOT_DESCRIPTOR"
"""Passes the open file, because opening its path for writing is slow in the sandbox."""
UNREADABLE = 87
"""The runtime's exit code when it cannot map the slot."""

_MAGIC = b"gamma\0\0\x01"
_SETTINGS = struct.Struct("=8sIIIIQQHHI16x")
_COUNTERS = struct.Struct("=QII8x")
_TRACING = struct.Struct("=IIQII")
_HEADER_SIZE = _SETTINGS.size + _COUNTERS.size + _TRACING.size
_ALL_GATES = 2**64 - 1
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
        self._records = self._entered = slice(0)

    @property
    def descriptor(self) -> int:
        return self._file.fileno()

    def load(self, trial: Trial) -> None:
        records_at = _HEADER_SIZE + -(-trial.census // 8) * 8
        entered_at = records_at + len(trial.traced) * RECORD.size
        size = entered_at + trial.function_count
        self._records, self._entered = slice(records_at, entered_at), slice(entered_at, size)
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
        gate = _ALL_GATES if trial.traced else gate_of(active.site)
        modes = trial.limits.seeks_cycle, trial.evaluates_constants
        settings = _SETTINGS.pack(_MAGIC, trial.census, *selection, budget, gate, *modes, stack)
        tracing = _TRACING.pack(
            trial.traced.start, len(trial.traced), records_at, trial.function_count, entered_at
        )
        self._map[:size] = (settings + bytes(_COUNTERS.size) + tracing).ljust(size, b"\0")

    def counters(self) -> Counters:
        steps, activated, exhausted = _COUNTERS.unpack_from(self._map, _SETTINGS.size)
        return Counters(steps, bool(activated), _STOPS.get(exhausted))

    def steps(self) -> int:
        return self.counters().steps

    def marks(self, count: int) -> bytes:
        return self._map[_HEADER_SIZE : _HEADER_SIZE + count]

    def entered(self) -> bytes:
        return self._map[self._entered]

    def records(self) -> bytes:
        return self._map[self._records]

    def close(self) -> None:
        self._map.close()
        self._file.close()


def links_runtime(words: Iterable[str]) -> bool:
    """Whether any of these words of a command is a program with the guard runtime in it."""
    files = (path for path in map(Path, set(words)) if path.is_absolute() and path.is_file())
    return any(VARIABLE.encode() in path.read_bytes() for path in files)


class BuildCoverage:
    """The sites that run in a build script, or while Cargo builds what no replay can build again.

    Cargo does not repeat what is up to date, so the marks of earlier builds stay.
    """

    def __init__(self, path: Path, site_count: int) -> None:
        self._path = path
        self._site_count = site_count
        marks = path.read_bytes()[_HEADER_SIZE:] if path.exists() else b""
        selection = _NOTHING.function, _NOTHING.site, _NOTHING.arm
        path.parent.mkdir(parents=True, exist_ok=True)
        # The rustc wrapper gives the second file, which records nothing, to the builds of tests.
        for file, count in ((path, site_count), (path.with_suffix(".idle"), 0)):
            header = _SETTINGS.pack(_MAGIC, count, *selection, 2**64 - 1, 0, 0, 0, 0)
            file.write_bytes(header.ljust(_HEADER_SIZE, b"\0") + marks.ljust(count, b"\0"))

    def sites(self) -> set[int]:
        marks = self._path.read_bytes()[_HEADER_SIZE:][: self._site_count]
        return {site for site, mark in enumerate(marks) if mark}
