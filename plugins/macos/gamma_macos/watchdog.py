"""A process that ends the running tests if Gamma dies."""

import contextlib
import os
import subprocess
import sys
import uuid

from gamma_macos import descendants

_MARK = "GAMMA_WATCHDOG"


class Watchdog:
    """It waits for a pipe to close, which happens however Gamma ends."""

    def __init__(self) -> None:
        token = uuid.uuid4().hex
        self.mark = {_MARK: token}
        """Variables that identify the processes which were never reported to the watchdog."""
        reader, self._pipe = os.pipe()
        try:
            # It has its own session and no output, so a kill of Gamma's process group misses it,
            # and a reader of Gamma's output never waits for it.
            self._process = subprocess.Popen(
                [sys.executable, "-P", descendants.__file__, _MARK, token],
                stdin=reader,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={name: value for name, value in os.environ.items() if name != _MARK},
                start_new_session=True,
            )
        except OSError:
            os.close(self._pipe)
            raise
        finally:
            os.close(reader)

    def watch(self, leader: int, member: int) -> None:
        self._tell(f"{leader} {member}\n")

    def forget(self, leader: int) -> None:
        self._tell(f"{leader}\n")

    def close(self) -> None:
        os.close(self._pipe)
        self._process.wait()

    def _tell(self, line: str) -> None:
        # A short write to a pipe is atomic, so threads need no lock. If the watchdog has died,
        # trials go on without it.
        with contextlib.suppress(BrokenPipeError):
            os.write(self._pipe, line.encode())
