"""One job object, and the process tree in it."""

import contextlib
import sys
import time
from collections.abc import Sequence
from ctypes import byref, c_int32, c_size_t, sizeof
from ctypes.wintypes import DWORD
from functools import cache
from typing import TypeVar

from gamma_framework.api import Launch, Usage, Writes
from gamma_jobobject import start, watching, win32

assert sys.platform == "win32"

_JOB_MEMORY, _DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_CLOSE = 0x200, 0x400, 0x2000
_MEMORY_LIMIT_MESSAGE, _NOTIFICATION_LIMIT_MESSAGE = 10, 11
_HARD_LIMIT_FACTOR = 4
"""The hard limit as a multiple of the trial's memory limit.

Windows guarantees a message only for a notification limit, so that is set to the trial's limit. The
hard limit protects the host until Gamma ends the tree. It is high enough that a buffer which
doubles passes the notification limit first.
"""
_NO_FILE = -1
_QUERY_LIMITED_INFORMATION = 0x1000
_MORE_DATA = 234
_TICKS_PER_SECOND = 1e7
_ENDING_SECONDS = 5

_Facts = TypeVar("_Facts", win32.ExtendedLimits, win32.Accounting)


@cache
def can_limit_memory() -> bool:
    """Whether memory limits work. Wine accepts a limit, ignores it, and reads it back as 0."""
    job, limit = win32.create_job(None, None), 1 << 30
    try:
        _limit(job, limit)
        if _query(job, win32.ExtendedLimits()).job_memory != limit:
            return False
        try:
            _notify_above(job, limit)
        except OSError:
            return False
        return True
    finally:
        win32.close(job)


class Job:
    """Only Gamma has the job's handle, so Windows ends the tree when Gamma ends.

    No process can leave the job.
    """

    def __init__(self, launch: Launch, output: int, memory: int | None) -> None:
        self._exhausted = False
        self._ceiling = memory if can_limit_memory() else None
        self._port: int | None = None
        with contextlib.ExitStack() as handles:
            self._job = win32.create_job(None, None)
            handles.callback(win32.close, self._job)
            _limit(self._job, None if memory is None else _HARD_LIMIT_FACTOR * memory)
            if memory is not None:
                self._port = win32.create_port(_NO_FILE, None, 0, 1)
                handles.callback(win32.close, self._port)
                _set(self._job, win32.Port(None, self._port))
            if self._ceiling is not None:
                _notify_above(self._job, self._ceiling)
            self._watch = watching.PipeWatch(launch, launch.policy) if launch.policy else None
            if self._watch:
                handles.callback(self._watch.close)
            self._process = start.start(launch, output, self._job, self._watch)
            handles.callback(win32.close, self._process)
            self._handles = handles.pop_all()

    def wait(self, seconds: float) -> int | None:
        if win32.wait(self._process, round(seconds * 1000)) != 0:
            return None
        # Signed, so that an exception's status is negative, as a signal's is.
        win32.exit_code(self._process, byref(code := c_int32()))
        return code.value

    def usage(self) -> Usage:
        return Usage(
            self._cpu(), sum(map(_committed, self._listed().ids_in_use())), self._passed_a_limit()
        )

    def members(self) -> Sequence[int]:
        listed = self._listed()
        return listed.ids_in_use() if listed.listed == listed.assigned else ()

    def close(self) -> Usage:
        with self._handles:
            win32.end_job(self._job, 1)
            # Wait, since a process that is still ending keeps files locked that the next trial
            # needs.
            win32.wait(self._process, _ENDING_SECONDS * 1000)
            deadline = time.monotonic() + _ENDING_SECONDS
            while _query(self._job, win32.Accounting()).active and time.monotonic() < deadline:
                time.sleep(0.001)
            peak = _query(self._job, win32.ExtendedLimits()).peak_job_memory
            # The message may still be on its way when a short-lived tree has ended.
            passed = self._ceiling is not None and peak > self._ceiling
            writes = self._watch.close() if self._watch else Writes()
            return Usage(self._cpu(), peak, passed or self._passed_a_limit(), writes)

    def _listed(self) -> win32.ProcessIdList:
        members = win32.ProcessIdList()
        try:
            win32.query_job(self._job, members.KIND, byref(members), sizeof(members), None)
        except OSError as error:
            if error.winerror != _MORE_DATA:
                raise
        return members

    def _cpu(self) -> float:
        accounts = _query(self._job, win32.Accounting())
        return int(accounts.user + accounts.kernel) / _TICKS_PER_SECOND

    def _passed_a_limit(self) -> bool:
        """Reads the job's messages.

        Windows ends no process at a limit, so no exit code shows it.
        """
        message, key, detail = DWORD(), c_size_t(), c_size_t()
        while self._port and win32.next_message(
            self._port, byref(message), byref(key), byref(detail), 0
        ):
            self._exhausted |= message.value in (_MEMORY_LIMIT_MESSAGE, _NOTIFICATION_LIMIT_MESSAGE)
        return self._exhausted


def _limit(job: int, memory: int | None) -> None:
    limits = win32.ExtendedLimits()
    limits.basic.flags = _KILL_ON_CLOSE | _DIE_ON_UNHANDLED_EXCEPTION
    if memory is not None:
        limits.basic.flags |= _JOB_MEMORY
        limits.job_memory = memory
    _set(job, limits)


def _notify_above(job: int, memory: int) -> None:
    _set(job, win32.NotificationLimits(job_memory=memory, flags=_JOB_MEMORY))


def _set(job: int, setting: win32.ExtendedLimits | win32.NotificationLimits | win32.Port) -> None:
    win32.set_job(job, setting.KIND, byref(setting), sizeof(setting))


def _query(job: int, facts: _Facts) -> _Facts:
    win32.query_job(job, facts.KIND, byref(facts), sizeof(facts), None)
    return facts


def _committed(pid: int) -> int:
    """A process's committed memory, which a job's limit counts.

    It is 0 once the process has ended.
    """
    memory = win32.MemoryCounters()
    with contextlib.suppress(OSError):
        process = win32.open_process(_QUERY_LIMITED_INFORMATION, False, pid)
        try:
            win32.process_memory(process, byref(memory), sizeof(memory))
        finally:
            win32.close(process)
    return int(memory.committed)
