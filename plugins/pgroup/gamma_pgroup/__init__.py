"""Containment that any POSIX host has: a process group for each launch, and sampling."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gamma_framework.api import Launch, Plugin, Support, Tree

if TYPE_CHECKING:
    from gamma_pgroup.group import Reaper


class ProcessGroups:
    def __init__(self) -> None:
        self._idle: list[Reaper] = []

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return ProcessGroups, ()

    def probe(self) -> Support:
        if os.name != "posix":
            return Support(available=False, detail="this host has no process groups")
        orphans = "orphans are adopted" if sys.platform == "linux" else "a process can leave one"
        from gamma_sandbox.backend import protection

        detail = protection().added_to(f"process groups; {orphans}; memory is sampled")
        return Support(available=True, detail=detail, files=protection().files)

    def spawn(
        self, launch: Launch, output: int, inherit: Sequence[int], memory: int | None
    ) -> Tree:
        from gamma_pgroup.group import GroupTree

        return GroupTree(self._idle, launch, output, inherit)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


PLUGIN = Plugin(ProcessGroups, api=1, summary="A process group for each test; memory is sampled")
