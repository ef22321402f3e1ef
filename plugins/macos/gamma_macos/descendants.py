"""Finds and ends the processes of a launch. As a script, it is the watchdog's program.

It imports nothing from Gamma, so that the script starts quickly.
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
# An id is not used again this soon, since the system counts through all the others first.
_RECENT_SECONDS = 1


class ProcessListing:
    """The ids of all processes. The last search of one launch also serves the start of the next."""

    def __init__(self) -> None:
        self._latest: tuple[float, frozenset[int]] | None = None

    def fresh(self) -> frozenset[int]:
        latest = self._latest = time.monotonic(), frozenset(psutil.pids())
        return latest[1]

    def recent(self) -> frozenset[int]:
        latest = self._latest
        is_recent = latest and time.monotonic() - latest[0] < _RECENT_SECONDS
        return latest[1] if latest and is_recent else self.fresh()


LISTING = ProcessListing()


class Descendants:
    """The processes in the leader's session, and all their descendants."""

    def __init__(self, leader: int | None, existing: Iterable[int] = ()) -> None:
        self.members: set[psutil.Process] = set()
        self._leader = leader
        # A process that existed before the launch is never a member, so searches skip it.
        self._seen = frozenset(existing)

    def search(self) -> set[psutil.Process]:
        """Updates `members`, and returns the new ones."""
        self.members = set(filter(_is_alive, self.members))
        present, found, parents = LISTING.fresh(), set(), {}
        for pid in present - self._seen:
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if os.getsid(pid) == self._leader:
                    found.add(process)
                else:
                    parents[process] = process.ppid()
        self._seen = present
        known = {member.pid for member in self.members | found}
        while children := {child for child, parent in parents.items() if parent in known} - found:
            found |= children
            known |= {child.pid for child in children}
        found = set(filter(_is_alive, found - self.members))
        self.members |= found
        return found

    def end(self) -> None:
        # Search before killing, since a child can be found only while its parent is alive.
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


def _marked(variable: str, token: str) -> Descendants:
    """Finds processes by an environment variable.

    That covers a launch that Gamma had not yet reported when it died, and a daemon that no search
    saw.
    """
    descendants = Descendants(None)
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(variable) == token:
                descendants.members.add(process)
    return descendants


def _watch(variable: str, token: str) -> None:
    """Reads `LEADER PID` for each member and `LEADER` for a closed tree, until Gamma ends."""
    by_leader: dict[int, Descendants] = {}
    for line in sys.stdin:
        leader, *pids = map(int, line.split())
        descendants = by_leader.setdefault(leader, Descendants(leader))
        with contextlib.suppress(psutil.Error):
            descendants.members.update(map(psutil.Process, pids))
        if not pids:
            del by_leader[leader]
    for descendants in by_leader.values():
        descendants.end()
    _marked(variable, token).end()


if __name__ == "__main__":
    _watch(*sys.argv[1:])
