"""A process that outlives Gamma just long enough to end its trees."""

import contextlib
import os
import subprocess
import sys
import uuid

from gamma_macos import family

_MARK = "GAMMA_WATCHDOG"


class Watchdog:
    """It waits for a pipe to close, which happens however Gamma ends."""

    def __init__(self) -> None:
        token = uuid.uuid4().hex
        self.mark = {_MARK: token}
        """Variables by which it knows the processes that it was not told of."""
        reader, self._pipe = os.pipe()
        try:
            # A kill of Gamma's group misses it, and a reader of Gamma's output never waits for it.
            self._process = subprocess.Popen(
                [sys.executable, "-P", family.__file__, _MARK, token],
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
        # A short write to a pipe is atomic, so threads need no lock. Trials can go on without it.
        with contextlib.suppress(BrokenPipeError):
            os.write(self._pipe, line.encode())
