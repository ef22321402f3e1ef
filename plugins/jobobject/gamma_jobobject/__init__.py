"""Containment on Windows: a job object for each launch."""

import errno
import sys
from collections.abc import Sequence

from gamma_framework.api import Launch, Plugin, Support, Tree

if sys.platform == "win32":
    from gamma_jobobject.job import Job, can_limit_memory

_ELSEWHERE = "only Windows has job objects"


class JobObjects:
    def probe(self) -> Support:
        if sys.platform == "win32":
            try:
                held = can_limit_memory()
            except OSError as error:
                return Support(
                    available=False, detail=f"no job object can be made: {error.strerror}"
                )
            return Support(
                available=True,
                detail=f"job objects, with memory {'limited by Windows' if held else 'sampled'}",
                sealed=True,
                memory="kernel" if held else "sampled",
                files="the interposer",
                interposes=True,
            )
        return Support(available=False, detail=_ELSEWHERE)

    def spawn(
        self, launch: Launch, output: int, inherit: Sequence[int], memory: int | None
    ) -> Tree:
        """Windows has no descriptor numbers to keep, so `inherit` is not used."""
        if sys.platform == "win32":
            return Job(launch, output, memory)
        raise OSError(errno.ENOSYS, _ELSEWHERE)

    def close(self) -> None:
        pass


PLUGIN = Plugin(JobObjects, api=1, summary="A Windows job object for each test")
