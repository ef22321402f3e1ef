"""Finds out whether seccomp can show Gamma the calls of a child, by trying it."""

import contextlib
import errno
import os
import tempfile

from gamma_sandbox import journal, landlock
from gamma_sandbox.command import Command
from gamma_sandbox.policy import encode
from gamma_sandbox.sandbox import Sandbox

_SHELL = "/bin/sh"
_REASONS = {errno.EBUSY: "another program already supervises this one with seccomp"}


def probe() -> tuple[str, str]:
    """The mechanism that protects files, and the reason if that is not seccomp.

    Landlock is never used alone. It does not report what it refused, so a refusal would look like a
    kill, and it cannot report where a test writes.
    """
    behind = " and Landlock" if landlock.is_usable() else ""
    try:
        _try_sandbox()
    except OSError as error:
        reason = _REASONS.get(error.errno or 0, f"seccomp cannot be used: {error.strerror}")
        return f"the interposer{behind}", reason
    return f"seccomp{behind}", ""


def _try_sandbox() -> None:
    """Tries the sandbox once. It restricts only temporary threads, so this process is unchanged."""
    with contextlib.ExitStack() as stack:
        folder = os.path.realpath(stack.enter_context(tempfile.TemporaryDirectory()))
        allowed, refused = f"{folder}/allowed", f"{folder}/refused"
        records = os.memfd_create("gamma-writes")
        stack.callback(os.close, records)
        silence = stack.enter_context(open(os.devnull, "wb")).fileno()
        sandbox = stack.enter_context(contextlib.closing(Sandbox(records)))
        argv = (_SHELL, "-c", ': >"$0"; : >"$1"', allowed, refused)
        command = Command(_SHELL, argv, {}, [(silence, 1), (silence, 2)])
        pid = sandbox.prepare(command, encode(True, (), (), [allowed], (), ()))()
        # If SIGCHLD is ignored, this raises once the child has ended.
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)
        seen = journal.summary(journal.read(records)), os.listdir(folder)
        if seen != (journal.Deeds((allowed,), (), (refused,)), ["allowed"]):
            raise OSError(errno.EPERM, "the calls of a child process cannot be inspected")
