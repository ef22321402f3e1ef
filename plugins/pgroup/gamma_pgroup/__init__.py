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
        self._idle: dict[str, list[Reaper]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return ProcessGroups, ()

    def probe(self) -> Support:
        if os.name != "posix":
            return Support(available=False, detail="this host has no process groups")
        orphans = "orphans are adopted" if sys.platform == "linux" else "a process can leave one"
        from gamma_sandbox.backend import protection

        files = protection()
        detail = files.added_to(f"process groups; {orphans}; memory is sampled")
        return Support(True, detail, files=files.files, interposes=files.interposes)

    def spawn(
        self, launch: Launch, output: int, inherit: Sequence[int], memory: int | None
    ) -> Tree:
        from gamma_pgroup.group import GroupTree
        from gamma_sandbox.backend import slot_argument

        slot = slot_argument(launch.env)
        return GroupTree(self._idle.setdefault(slot, []), slot, launch, output, inherit)

    def close(self) -> None:
        while self._idle:
            for reaper in self._idle.popitem()[1]:
                reaper.close()


PLUGIN = Plugin(ProcessGroups, api=1, summary="A process group for each test; memory is sampled")
