"""Holds one launch to its write policy, with the interposer and `sandbox-exec`."""

import errno
import os
import shutil
from pathlib import Path

from gamma_framework.api import Launch, Writes
from gamma_macos import seatbelt
from gamma_sandbox import journal
from gamma_sandbox.backend import policy_of, require_interposer
from gamma_sandbox.interposition import Interposition, new_address
from gamma_sandbox.monitor import TreeMonitor


class WatchedLaunch:
    """`argv` and `env` are what to start."""

    def __init__(self, launch: Launch) -> None:
        self.argv, self.env = [_program(launch), *launch.argv[1:]], dict(launch.env)
        self._records: list[journal.Record] = []
        self._interposition: Interposition | None = None
        if launch.policy is None:
            return
        library, policy = require_interposer(launch.policy), policy_of(launch.policy, launch.env)
        monitor, is_held = TreeMonitor(policy, self._records.extend), seatbelt.is_usable()
        self._interposition = Interposition(monitor, library, new_address(library), is_held)
        try:
            self.env = self._interposition.environment(self.argv[0], self.env)
        except OSError:
            self.close()
            raise
        if is_held:
            self.argv, self.env = seatbelt.confined(self.argv, self.env, policy)

    def close(self) -> Writes:
        """Call it once the tree has ended."""
        interposition, self._interposition = self._interposition, None
        if interposition:
            interposition.close()
        return Writes(*journal.summary(self._records))


def _program(launch: Launch) -> str:
    name = launch.argv[0]
    path = name if os.sep in name else shutil.which(name, path=launch.env.get("PATH", os.defpath))
    if not path or not (program := Path(launch.cwd, path).absolute()).exists():
        raise OSError(errno.ENOENT, os.strerror(errno.ENOENT), name)
    return str(program)
