"""Containment on macOS: finds descendants by parent id, samples memory, and runs a watchdog."""

import errno
import os
import sys
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from gamma_framework.api import Launch, Plugin, Support, Tree
from gamma_macos import libproc

if TYPE_CHECKING:
    from gamma_macos.watchdog import Watchdog

_ELSEWHERE = "this host is not macOS"
_EXEMPTION = (
    "XProtect scans each new executable when it first runs, which slows a campaign. To exempt "
    "yours, add your terminal under System Settings > Privacy & Security > Developer Tools"
)


class MacContainment:
    def __init__(self, footprint: Callable[[int], int] = libproc.footprint) -> None:
        self._footprint = footprint
        self._lock = threading.Lock()
        self._watchdog: Watchdog | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """A copy in another process needs a watchdog of its own."""
        return type(self), (self._footprint,)

    def probe(self) -> Support:
        if sys.platform != "darwin":
            return Support(available=False, detail=_ELSEWHERE)
        try:
            measured = self._footprint(os.getpid())
        except (OSError, AttributeError):
            measured = 0
        if not measured:
            return Support(available=False, detail="libproc does not tell a process's footprint")
        from gamma_macos import seatbelt

        return Support(
            available=True,
            detail="descendants by parentage, with physical footprint sampled",
            files="the interposer and sandbox-exec" if seatbelt.is_usable() else "the interposer",
            interposes=True,
            advice=_EXEMPTION,
        )

    def spawn(
        self, launch: Launch, output: int, inherit: Sequence[int], memory: int | None
    ) -> Tree:
        if sys.platform != "win32":
            from gamma_macos.tree import SampledTree
            from gamma_macos.watchdog import Watchdog

            with self._lock:
                watchdog = self._watchdog = self._watchdog or Watchdog()
            return SampledTree(launch, output, inherit, watchdog, self._footprint)
        raise OSError(errno.ENOSYS, _ELSEWHERE)

    def close(self) -> None:
        with self._lock:
            watchdog, self._watchdog = self._watchdog, None
        if watchdog:
            watchdog.close()


PLUGIN = Plugin(
    MacContainment, api=1, summary="Descendants by parentage on macOS; memory is sampled"
)
