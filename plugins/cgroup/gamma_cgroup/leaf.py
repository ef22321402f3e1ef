"""A cgroup that holds one launch at a time."""

import contextlib
import mmap
import os
from collections.abc import Sequence

from gamma_cgroup import teardown
from gamma_cgroup.teardown import write
from gamma_framework.api import Usage

# Files that a launch has written stay charged to its cgroup, and would count against the next.
_MOST_LEFT_BYTES = 2 << 20


class Leaf:
    def __init__(self, folder: str, has_memory: bool) -> None:
        os.mkdir(folder)  # noqa: PTH102
        self.folder, self._has_memory = folder, has_memory
        self._descriptors: dict[str, int] = {}
        self._limit: int | None = None
        self._earlier_cpu = 0.0

    def limit_memory(self, limit: int | None) -> None:
        if self._has_memory and limit != self._limit:
            self._limit = limit
            write(f"{self.folder}/memory.max", "max" if limit is None else str(limit))
            write(f"{self.folder}/memory.oom.group", "0" if limit is None else "1")
            # A kernel that does not account for swap has no such file.
            with contextlib.suppress(FileNotFoundError):
                write(f"{self.folder}/memory.swap.max", "max" if limit is None else "0")

    def usage(self) -> Usage:
        if not self._has_memory:
            return Usage(self._cpu(), sum(map(_resident, self.members())))
        # Not `memory.current`, which counts page cache that the kernel would give up.
        held = self._counters("memory.stat")
        return Usage(self._cpu(), int(held[b"anon"]) + int(held[b"shmem"]), self.is_exhausted())

    def members(self) -> Sequence[int]:
        found: list[int] = []
        folders = (top for top, _, _ in os.walk(self.folder))
        for folder in folders if self._has_subfolders() else [self.folder]:
            # A nested cgroup may vanish, and a threaded one lists its processes in its parent.
            with contextlib.suppress(OSError):
                found += map(int, _read(f"{folder}/cgroup.procs").split())
        return found

    def is_exhausted(self) -> bool:
        """Whether our limit caused a kill. `oom_kill` alone also counts kills for other limits."""
        return self._has_met_limit() and self._counters("memory.events")[b"oom_kill"] != b"0"

    def empty(self) -> float:
        """Ends every process, and gives the CPU time of the launch."""
        for _ in teardown.attempts():
            if self._counters("cgroup.events")[b"populated"] == b"0":
                break
            write(f"{self.folder}/cgroup.kill", "1")
        cpu = self._cpu()
        self._earlier_cpu += cpu
        return cpu

    def is_as_new(self) -> bool:
        """Whether it can serve another launch, now that it is empty. No counter can be reset."""
        if self._has_subfolders() or self._has_met_limit():
            return False
        return not self._has_memory or (
            self._counters("memory.events")[b"oom_kill"] == b"0"
            and int(self._content("memory.current")) < _MOST_LEFT_BYTES
        )

    def remove(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.popitem()[1])
        teardown.remove(self.folder)

    def _has_subfolders(self) -> bool:
        return os.stat(self.folder).st_nlink > 2  # noqa: PTH116

    def _has_met_limit(self) -> bool:
        return self._has_memory and self._counters("memory.events.local")[b"oom"] != b"0"

    def _cpu(self) -> float:
        return int(self._counters("cpu.stat")[b"usage_usec"]) / 1e6 - self._earlier_cpu

    def _counters(self, name: str) -> dict[bytes, bytes]:
        words = self._content(name).split()
        return dict(zip(words[::2], words[1::2], strict=True))

    def _content(self, name: str) -> bytes:
        if name not in self._descriptors:
            self._descriptors[name] = os.open(f"{self.folder}/{name}", os.O_RDONLY)
        return os.pread(self._descriptors[name], 1 << 14, 0)


def _read(file: str) -> bytes:
    descriptor = os.open(file, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(descriptor, 1 << 14), b""))
    finally:
        os.close(descriptor)


def _resident(pid: int) -> int:
    try:
        return int(_read(f"/proc/{pid}/statm").split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0
