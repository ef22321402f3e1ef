"""Containment that any POSIX host has: a process group for each launch, and sampling."""

import os
from collections.abc import Sequence

from gamma_framework.api import Launch, Plugin, Support, Tree


class ProcessGroups:
    def probe(self) -> Support:
        if os.name != "posix":
            return Support(available=False, detail="this host has no process groups")
        return Support(available=True, detail="process groups, with memory sampled")

    def spawn(self, launch: Launch, output: int, inherit: Sequence[int], memory: int | None) -> Tree:
        from gamma_pgroup.group import Group

        return Group(launch, output, inherit)

    def close(self) -> None:
        pass


PLUGIN = Plugin(ProcessGroups, api=1, summary="A process group for each test; memory is sampled")
