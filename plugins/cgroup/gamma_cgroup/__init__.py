"""Containment in Linux control groups (v2): each launch has a leaf cgroup to itself."""

import errno
import sys
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gamma_framework.api import Launch, Plugin, Support, Tree

if TYPE_CHECKING:
    from gamma_cgroup.run_cgroup import RunCgroup

_ELSEWHERE = "only Linux has control groups"


class ControlGroups:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._run_cgroup: RunCgroup | None = None
        self._support: Support | None = None

    def __reduce__(self) -> tuple[type["ControlGroups"], tuple[()]]:
        # Cgroups belong to the process that made them, so a copy starts with none.
        return type(self), ()

    def probe(self) -> Support:
        if sys.platform != "linux":
            return Support(available=False, detail=_ELSEWHERE)
        from gamma_cgroup.support import support

        self._support = self._support or support()
        return self._support

    def spawn(
        self, launch: Launch, output: int, inherit: Sequence[int], memory: int | None
    ) -> Tree:
        if sys.platform != "linux":
            raise OSError(errno.ENOSYS, _ELSEWHERE)
        from gamma_cgroup.run_cgroup import RunCgroup
        from gamma_cgroup.tree import LeafTree

        with self._lock:
            promised = self._support is not None and self._support.memory == "kernel"
            run_cgroup = self._run_cgroup = self._run_cgroup or RunCgroup(needs_memory=promised)
        return LeafTree(run_cgroup, launch, output, inherit, memory)

    def close(self) -> None:
        with self._lock:
            run_cgroup, self._run_cgroup = self._run_cgroup, None
            if run_cgroup:
                run_cgroup.close()


PLUGIN = Plugin(ControlGroups, api=1, summary="A Linux control group for each test")
