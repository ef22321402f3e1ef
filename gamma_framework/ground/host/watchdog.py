"""Ends Cargo and its children if Gamma is killed outright. Containment does that for trials."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator

MARKS: dict[str, str] = {}
"""Variables that every tool gets, so that the watchdog can find it even as an orphan."""


@contextlib.contextmanager
def tool_watchdog() -> Iterator[None]:
    mark = f"GAMMA_RUN_{os.urandom(8).hex().upper()}"
    with subprocess.Popen(
        [sys.executable, "-P", __file__, mark],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=os.name == "posix",
    ) as watchdog:
        MARKS[mark] = "1"
        try:
            yield
        finally:
            del MARKS[mark]
            watchdog.kill()


def _end_marked(mark: str) -> None:
    import psutil

    found = True
    while found:
        found = False
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if mark in process.environ():
                    process.kill()
                    found = True


if __name__ == "__main__":
    sys.stdin.read()
    _end_marked(sys.argv[1])
