"""Containment in Linux control groups (v2): a fresh leaf for each launch."""

import errno
import sys
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gamma_framework.api import Launch, Plugin, Support, Tree

if TYPE_CHECKING:
    from gamma_cgroup.branch import Branch

_ELSEWHERE = "only Linux has control groups"


class ControlGroups:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._branch: Branch | None = None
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
        from gamma_cgroup.branch import Branch
        from gamma_cgroup.leaf import Leaf

        with self._lock:
            promised = self._support is not None and self._support.memory == "kernel"
            branch = self._branch = self._branch or Branch(needs_memory=promised)
        return Leaf(branch, launch, output, inherit, memory)

    def close(self) -> None:
        with self._lock:
            branch, self._branch = self._branch, None
            if branch:
                branch.close()


PLUGIN = Plugin(ControlGroups, api=1, summary="A Linux control group for each test")
