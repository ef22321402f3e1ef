"""Ends and removes our cgroups.

As a script it is the watchdog, which does so once Gamma is gone. It imports nothing of Gamma's.
"""

import contextlib
import errno
import os
import select
import sys
import time
from collections.abc import Iterator
from pathlib import Path

TIMEOUT_SECONDS = 30
"""A killed process can be slow to exit: it may have gigabytes to free, or wait for a disk."""


def write(file: str, text: str) -> None:
    descriptor = os.open(file, os.O_WRONLY)
    try:
        os.write(descriptor, text.encode())
    finally:
        os.close(descriptor)


def attempts() -> Iterator[None]:
    """Yields at growing intervals, and raises after `TIMEOUT_SECONDS`."""
    deadline, pause = time.monotonic() + TIMEOUT_SECONDS, 0.0001
    while time.monotonic() < deadline:
        yield
        time.sleep(pause)
        pause = min(2 * pause, 0.01)
    raise OSError(errno.EBUSY, "a cgroup did not become empty")


def remove(folder: str) -> None:
    """Kills whatever is in `folder` or below it, and removes it all."""
    for _ in attempts():
        if _removed(folder):
            return
        with contextlib.suppress(FileNotFoundError):
            write(f"{folder}/cgroup.kill", "1")
        for nested, _folders, _files in os.walk(folder, topdown=False):
            _removed(nested)


def _removed(folder: str) -> bool:
    try:
        os.rmdir(folder)  # noqa: PTH106
    except OSError as error:
        if error.errno not in (errno.EBUSY, errno.ENOENT):
            raise
        return error.errno == errno.ENOENT
    return True


def clean_up(run_cgroup: str, aside: str) -> None:
    """Removes `run_cgroup`, and moves the processes in `aside` back to their old cgroup."""
    remove(run_cgroup)
    if not Path(aside).exists():
        return
    home = Path(aside).parent
    try:
        write(f"{home}/cgroup.subtree_control", "-memory")
    except OSError as error:
        if error.errno == errno.EBUSY:
            # Another run still uses the controller.
            return
        raise
    for _ in attempts():
        for pid in Path(aside, "cgroup.procs").read_text(encoding="ascii").split():
            with contextlib.suppress(ProcessLookupError):
                write(f"{home}/cgroup.procs", pid)
        if _removed(aside):
            return


if __name__ == "__main__":
    ends = select.poll()
    for number in sys.argv[3:]:
        ends.register(int(number), select.POLLIN)
    ends.poll()
    clean_up(sys.argv[1], sys.argv[2])
