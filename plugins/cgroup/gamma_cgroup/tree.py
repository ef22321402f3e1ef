"""One launch, in a cgroup that holds nothing else."""

import contextlib
import signal
from collections.abc import Sequence

from gamma_cgroup import teardown
from gamma_cgroup.run_cgroup import RunCgroup
from gamma_framework.api import Launch, Usage
from gamma_sandbox.backend import slot_argument


class LeafTree:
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
            self._leaf = leaf = run_cgroup.take_leaf()
            undo.callback(leaf.remove)
            self._launcher = run_cgroup.take_launcher(slot_argument(launch.env))
            undo.callback(run_cgroup.return_launcher, self._launcher)
            leaf.limit_memory(limit)
            try:
                self._launcher.start(leaf.folder, launch, output, inherit)
            except ConnectionError:
                # The memory limit can be reached before the launcher has left the cgroup.
                if not leaf.is_exhausted():
                    raise
                self._code = -signal.SIGKILL
            undo.pop_all()

    def wait(self, seconds: float) -> int | None:
        if self._code is None and (ended := self._launcher.wait(seconds)):
            self._code, self._peak = ended
        return self._code

    def usage(self) -> Usage:
        return self._leaf.usage()

    def members(self) -> Sequence[int]:
        return self._leaf.members()

    def close(self) -> Usage:
        if self._total is None:
            leaf, is_reusable = self._leaf, False
            try:
                cpu = leaf.empty()
                self.wait(teardown.TIMEOUT_SECONDS)
                self._total = Usage(cpu, self._peak, leaf.is_exhausted(), self._launcher.writes())
                is_reusable = leaf.is_as_new()
            finally:
                self._run_cgroup.return_launcher(self._launcher)
                if is_reusable:
                    self._run_cgroup.idle_leaves.append(leaf)
                else:
                    leaf.remove()
        return self._total
