"""Finds and ends the processes of a launch. As a script, it does so for a Gamma that has died.

It imports nothing of Gamma's, so that the script is ready at once.
"""

import contextlib
import os
import signal
import sys
import time
from collections.abc import Iterable

import psutil

assert sys.platform != "win32"

_ENDING_SECONDS = 5


class Family:
    """A session, which holds the leader's process group, and all that its members start."""

    def __init__(self, leader: int | None, strangers: Iterable[int] = ()) -> None:
        self.members: set[psutil.Process] = set()
        self._leader = leader
        # A stranger never becomes a member, so a search asks only about new processes.
        self._seen = set(strangers)

    def search(self) -> set[psutil.Process]:
        """The members that are new."""
        self.members = set(filter(_is_alive, self.members))
        present, found, parents = set(psutil.pids()), set(), {}
        for pid in present - self._seen:
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if os.getsid(pid) == self._leader:
                    found.add(process)
                else:
                    parents[process] = process.ppid()
        self._seen = present
        known = {member.pid for member in self.members | found}
        while born := {child for child, parent in parents.items() if parent in known} - found:
            found |= born
            known |= {child.pid for child in born}
        found = set(filter(_is_alive, found - self.members))
        self.members |= found
        return found

    def end(self) -> None:
        # First, while parents live to vouch for their children.
        self.search()
        if self._leader is not None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader, signal.SIGKILL)
        deadline = time.monotonic() + _ENDING_SECONDS
        while self.members and time.monotonic() < deadline:
            for member in self.members:
                with contextlib.suppress(psutil.Error):
                    member.kill()
            time.sleep(0.001)
            self.search()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _marked(variable: str, token: str) -> Family:
    """Finds a launch that Gamma died before reporting, and a daemon that no search saw."""
    family = Family(None)
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(variable) == token:
                family.members.add(process)
    return family


def _stand_watch(variable: str, token: str) -> None:
    """Reads `LEADER PID` for each member and `LEADER` for a closed tree, until Gamma ends."""
    families: dict[int, Family] = {}
    for line in sys.stdin:
        leader, *pids = map(int, line.split())
        family = families.setdefault(leader, Family(leader))
        with contextlib.suppress(psutil.Error):
            family.members.update(map(psutil.Process, pids))
        if not pids:
            del families[leader]
    for family in families.values():
        family.end()
    _marked(variable, token).end()


if __name__ == "__main__":
    _stand_watch(*sys.argv[1:])
