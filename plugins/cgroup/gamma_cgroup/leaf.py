"""One launch in a cgroup of its own."""

import contextlib
import mmap
import os
import signal
from collections.abc import Sequence

from gamma_cgroup import teardown
from gamma_cgroup.run_cgroup import RunCgroup
from gamma_cgroup.teardown import write
from gamma_framework.api import Launch, Usage
from gamma_sandbox.backend import slot_argument


class Leaf:
    def __init__(
        self,
        run_cgroup: RunCgroup,
        launch: Launch,
        output: int,
        inherit: Sequence[int],
        limit: int | None,
    ) -> None:
        self._run_cgroup = run_cgroup
        self._code: int | None = None
        self._peak = 0
        self._total: Usage | None = None
        with contextlib.ExitStack() as undo:
            self._folder = run_cgroup.new_leaf()
            undo.callback(teardown.remove, self._folder)
            self._launcher = run_cgroup.take_launcher(slot_argument(launch.env))
            undo.callback(run_cgroup.return_launcher, self._launcher)
            if limit is not None and run_cgroup.has_memory:
                self._set_memory_limit(limit)
            try:
                self._launcher.start(self._folder, launch, output, inherit)
            except ConnectionError:
                # The memory limit can be reached before the launcher has left the cgroup.
                if not self._exhausted():
                    raise
                self._code = -signal.SIGKILL
            undo.pop_all()

    def _set_memory_limit(self, limit: int) -> None:
        write(f"{self._folder}/memory.max", str(limit))
        write(f"{self._folder}/memory.oom.group", "1")
        # A kernel that does not account for swap has no such file.
        with contextlib.suppress(FileNotFoundError):
            write(f"{self._folder}/memory.swap.max", "0")

    def wait(self, seconds: float) -> int | None:
        if self._code is None and (ended := self._launcher.wait(seconds)):
            self._code, self._peak = ended
        return self._code

    def usage(self) -> Usage:
        if not self._run_cgroup.has_memory:
            return Usage(self._cpu(), sum(map(_resident, self.members())))
        # Not `memory.current`, which counts page cache that the kernel would give up.
        held = self._counters("memory.stat")
        return Usage(self._cpu(), int(held[b"anon"]) + int(held[b"shmem"]), self._exhausted())

    def members(self) -> Sequence[int]:
        found: list[int] = []
        # The link count shows whether there are subfolders. Walking costs more than a sample.
        nested = os.stat(self._folder).st_nlink > 2  # noqa: PTH116
        for folder in (top for top, _, _ in os.walk(self._folder)) if nested else [self._folder]:
            # A nested cgroup may vanish, and a threaded one lists its processes in its parent.
            with contextlib.suppress(OSError):
                found += map(int, _read(f"{folder}/cgroup.procs").split())
        return found

    def close(self) -> Usage:
        if self._total is None:
            try:
                self._empty()
                writes = self._launcher.writes()
                self._total = Usage(self._cpu(), self._peak, self._exhausted(), writes)
            finally:
                self._run_cgroup.return_launcher(self._launcher)
                teardown.remove(self._folder)
        return self._total

    def _empty(self) -> None:
        for _ in teardown.attempts():
            if self._counters("cgroup.events")[b"populated"] == b"0":
                break
            write(f"{self._folder}/cgroup.kill", "1")
        self.wait(teardown.TIMEOUT_SECONDS)

    def _cpu(self) -> float:
        return int(self._counters("cpu.stat")[b"usage_usec"]) / 1e6

    def _exhausted(self) -> bool:
        """Whether our limit caused a kill. `oom_kill` alone also counts kills for other limits."""
        return (
            self._run_cgroup.has_memory
            and self._counters("memory.events")[b"oom_kill"] != b"0"
            and self._counters("memory.events.local")[b"oom"] != b"0"
        )

    def _counters(self, name: str) -> dict[bytes, bytes]:
        words = _read(f"{self._folder}/{name}").split()
        return dict(zip(words[::2], words[1::2], strict=True))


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
