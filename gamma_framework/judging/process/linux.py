"""What only Linux can tell about a process."""

import mmap
import os
import platform
from collections.abc import Sequence
from pathlib import Path

_FUTEX = {"x86_64": "202", "aarch64": "98", "riscv64": "98"}.get(platform.machine())
_PRIVATE, _COMMAND = 128, 127
_WAITS = (0, 9)
_SETS_A_TIMER = (b"alarm\0", b"setitimer\0")


def blocked_for_good(pids: Sequence[int], reports_timers: bool) -> frozenset[str] | None:
    """The threads' state if all wait, with no timeout or timer, on a futex of their own process.

    Threads are not read at one instant, so it is a deadlock only if two calls give the same state.
    If the runtime `reports_timers`, the judge runs a trial with one again.
    """
    state = set()
    try:
        for thread in (task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()):
            number, _, operation, _, timeout, *_ = (thread / "syscall").read_text().split()
            if number != _FUTEX or int(timeout, 16) or not int(operation, 16) & _PRIVATE:
                return None
            if int(operation, 16) & _COMMAND not in _WAITS:
                return None
            lines = (thread / "status").read_text(errors="replace").splitlines()
            state.add(f"{thread}{[line for line in lines if 'ctxt_switches' in line]}")
        if not reports_timers and any(map(_may_have_timer, pids)):
            return None
    except (OSError, ValueError):
        return None
    return frozenset(state) or None


def _may_have_timer(pid: int) -> bool:
    """Linux shows no alarm to another process, so it counts if the executable could set one."""
    with (
        Path(f"/proc/{pid}/exe").open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image,
    ):
        return _has_posix_timer(pid) or any(image.find(name) >= 0 for name in _SETS_A_TIMER)


def _has_posix_timer(pid: int) -> bool:
    return bool(Path(f"/proc/{pid}/timers").read_bytes())


def may_use_clock_unreported(pids: Sequence[int], slot: Path) -> bool:
    """Whether a process has a POSIX timer, or has no guard runtime to report its use of a clock."""
    mapped = os.fsencode(slot.resolve())
    try:
        return not pids or any(
            _has_posix_timer(pid) or mapped not in Path(f"/proc/{pid}/maps").read_bytes()
            for pid in pids
        )
    except OSError:
        return True
