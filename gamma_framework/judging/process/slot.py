"""The file that a trial shares with the guard runtime. `gamma_rt/runtime` has the other side."""

import mmap
import struct
import sys
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from attrs import frozen

from gamma_framework.ground.model.traces import RECORD
from gamma_framework.ground.model.trial import UNKNOWN_STATE, Activation, Need, Stop, Trial, gate_of
from gamma_framework.judging.thresholds import LARGE_STACK

VARIABLE = "GAMMA_SLOT"
DESCRIPTOR_VARIABLE = "GAMMA_SLOT_DESCRIPTOR"
"""Passes the open file, because opening its path for writing is slow in the sandbox."""
UNREADABLE = 87
"""The runtime's exit code when it cannot map the slot."""

_MAGIC = b"gamma\0\0\x01"
_SETTINGS = struct.Struct("=8sIIIIQQHHI16x")
_COUNTERS = struct.Struct("=QIIQ")
_TRACING = struct.Struct("=IIQII")
_STATICS = struct.Struct("=QII")
_FINDINGS = struct.Struct("=IIQ")
_FINDINGS_AT = _SETTINGS.size + _COUNTERS.size + _TRACING.size + _STATICS.size
_HEADER_SIZE = _FINDINGS_AT + _FINDINGS.size
_STATIC = struct.Struct("=QQQ")
# The runtime's `state.rs` and `clock.rs` set these bits.
_COMPARED, _INCOMPLETE, _FOLDER_CHANGED, _RAN_IN_CHILD = 2, 4, 8, 16
_CLOCK_USED, _CLOCK_WATCHED, _HARNESS_SEEN = 32, 64, 128
# The digest that identifies an executable is odd, so it is neither of these.
_ANY_EXECUTABLE, _NO_EXECUTABLE = 0, 2
_ALL_GATES = 2**64 - 1
_STOPS = {1: Stop.STEPS, 2: Stop.CYCLE}
_NOTHING = Activation(function=2**32 - 1, site=2**32 - 1, arm=0)


@frozen
class Counters:
    steps: int
    activated: bool
    stop: Stop | None
    """Why the runtime ended the process, if it did."""
    activated_only_in_children: bool = False


class Slot:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("w+b", buffering=0)
        self._file.write(bytes(_HEADER_SIZE))
        self._map = mmap.mmap(self.descriptor, 0)
        self._records = self._entered = self._statics = slice(0)

    @property
    def descriptor(self) -> int:
        return self._file.fileno()

    def load(self, trial: Trial) -> None:
        records_at = _HEADER_SIZE + -(-trial.census // 8) * 8
        entered_at = records_at + len(trial.traced) * RECORD.size
        entered_end = entered_at + trial.function_count
        executable, statics = _packed(trial.statics)
        statics_at = -(-entered_end // 8) * 8
        size = statics_at + len(statics)
        self._records, self._entered = slice(records_at, entered_at), slice(entered_at, entered_end)
        self._statics = slice(statics_at, size)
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
        listing = _STATICS.pack(executable, statics_at, len(statics) // _STATIC.size)
        header = settings + bytes(_COUNTERS.size) + tracing + listing
        self._map[:size] = header.ljust(statics_at, b"\0") + statics

    def counters(self) -> Counters:
        steps, activated, exhausted, _ = _COUNTERS.unpack_from(self._map, _SETTINGS.size)
        return Counters(steps, bool(activated), _STOPS.get(exhausted), activated == 1)

    def steps(self) -> int:
        return self.counters().steps

    def marks(self, count: int) -> bytes:
        return self._map[_HEADER_SIZE : _HEADER_SIZE + count]

    def entered(self) -> bytes:
        return self._map[self._entered]

    def records(self) -> bytes:
        return self._map[self._records]

    def left_state(self, trial: Trial) -> set[str]:
        """Names what the launched process left changed in itself."""
        launched, findings, environment = _FINDINGS.unpack_from(self._map, _FINDINGS_AT)
        if not findings & _COMPARED:
            return set() if trial.statics == () and not launched else {UNKNOWN_STATE}
        changes = memoryview(self._map[self._statics]).cast("Q")[2::3]
        names = {f"static {number}" for number, change in enumerate(changes) if change}
        if environment:
            names.add(f"environment {environment >> 32:08x}")
        if findings & _FOLDER_CHANGED:
            names.add("folder")
        if findings & _INCOMPLETE:
            names.add(UNKNOWN_STATE)
        return names

    def may_read_clock(self, was_stopped: bool) -> bool:
        """A process that was stopped has not waited for any child that could have read one."""
        watched = _HARNESS_SEEN if was_stopped else _CLOCK_WATCHED
        return self._findings() & (_CLOCK_USED | watched) != watched

    def ran_in_child(self, trial: Trial) -> bool:
        if sys.platform in ("linux", "darwin"):
            return bool(self._findings() & _RAN_IN_CHILD)
        # Elsewhere the runtime cannot tell which process was launched, and only counts them.
        processes: int = _COUNTERS.unpack_from(self._map, _SETTINGS.size)[-1]
        return processes > 1 or (processes == 1 and not links_runtime(trial.launch.argv[:1]))

    def _findings(self) -> int:
        return int(_FINDINGS.unpack_from(self._map, _FINDINGS_AT)[1])

    def close(self) -> None:
        self._map.close()
        self._file.close()


@lru_cache(maxsize=256)
def _packed(statics: tuple[tuple[int, int], ...] | None) -> tuple[int, bytes]:
    """What identifies the executable, and the list of its statics as the runtime reads it."""
    if not statics:
        return _ANY_EXECUTABLE if statics is None else _NO_EXECUTABLE, b""
    (executable, _), *ranges = statics
    return executable, b"".join(_STATIC.pack(offset, size, 0) for offset, size in ranges)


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
