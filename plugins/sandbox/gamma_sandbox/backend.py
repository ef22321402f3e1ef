"""What a containment backend needs in Gamma's own process. Any host can import it."""

import contextlib
import errno
import marshal
import os
import sys
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from gamma_sandbox import journal
from gamma_sandbox.paths import as_key
from gamma_sandbox.policy import PathPolicy, PolicyFields, encode_fields, parsed

IMPORT_PATH = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
"""What a launcher adds to `sys.path` in order to import this package."""


class Protection(NamedTuple):
    files: str
    """The mechanism that enforces a write policy on this host. Empty if there is none."""
    obstacle: str = ""
    """Why it is not seccomp."""

    @property
    def interposes(self) -> bool:
        return bool(self.files and self.obstacle)

    def added_to(self, detail: str) -> str:
        """A backend's description of itself, with the reason if it lacks seccomp."""
        state = "the interposer protects files" if self.files else "files are not protected"
        return f"{detail}; {state} ({self.obstacle})" if self.obstacle else detail


@cache
def protection() -> Protection:
    if sys.platform != "linux":
        return Protection("", "this backend protects them only on Linux")
    try:
        from gamma_sandbox.probe import probe
    except ImportError as error:
        return Protection("", f"this Python lacks `{error.name}`")
    return Protection(*probe())


def slot_argument(env: Mapping[str, str]) -> str:
    """An argument for the launcher, which must serve only launches that give the same one.

    A daemon that has neither the environment nor the descriptors of its test reads it there.
    """
    return f"GAMMA_SLOT={env.get('GAMMA_SLOT', '')}"


def require_interposer(policy: PolicyFields) -> str:
    if not policy.interposer:
        raise OSError(errno.EINVAL, "on this host, a write policy needs the interposer")
    return policy.interposer


def policy_of(policy: PolicyFields, env: Mapping[str, str]) -> PathPolicy:
    """For a backend that checks in Gamma's own process. A test may open its slot."""
    slots = (as_key(os.path.realpath(env["GAMMA_SLOT"])),) if "GAMMA_SLOT" in env else ()
    return parsed(encode_fields(policy), slots)


class WriteLog:
    """Gamma's end of one launcher's sandbox. The launcher inherits `descriptors`."""

    def __init__(self) -> None:
        self.descriptors: tuple[int, ...] = ()
        self._in_use = False
        self._measures_shared = False
        self._address = ""
        if sys.platform == "linux" and protection().files:
            self.descriptors = (os.memfd_create("gamma-writes"),)

    def begin(self, policy: PolicyFields | None) -> bytes | None:
        """What to give to `Starter.prepare`, or `None` if the launch is to be unrestricted."""
        self._in_use, self._address = False, ""
        if sys.platform != "linux" or policy is None or not self.descriptors:
            return None
        if policy.interposer or protection().interposes:
            from gamma_sandbox.interposition import new_address

            self._address = new_address(require_interposer(policy))
        self._in_use, self._measures_shared = True, bool(policy.temporary)
        return marshal.dumps((encode_fields(policy), policy.interposer, self._address))

    def read(self) -> journal.Deeds:
        """What the latest launch did. Its tree must have ended."""
        if sys.platform != "linux" or not self._in_use:
            return journal.Deeds()
        if self._address:
            with contextlib.suppress(FileNotFoundError):
                os.remove(self._address)
        records = journal.read(self.descriptors[0])
        if any(mark == journal.COPIED for mark, _ in records):
            from gamma_sandbox.copies import outcome

            records += outcome(records)
        return journal.summary(records, measures_shared=self._measures_shared)

    def close(self) -> None:
        descriptors, self.descriptors, self._in_use = self.descriptors, (), False
        for descriptor in descriptors:
            os.close(descriptor)
