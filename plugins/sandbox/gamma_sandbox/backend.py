"""What a containment backend needs in Gamma's own process. Any host can import it."""

import os
import sys
from functools import cache, lru_cache
from typing import NamedTuple, Protocol

from gamma_sandbox import journal
from gamma_sandbox.journal import Paths
from gamma_sandbox.policy import encode

IMPORT_PATH = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
"""What a launcher adds to `sys.path` in order to import this package."""


class PolicyFields(Protocol):
    """The fields of Gamma's `WritePolicy`, which this package cannot import."""

    @property
    def trees(self) -> Paths: ...
    @property
    def enforced(self) -> bool: ...
    @property
    def known_trees(self) -> Paths: ...
    @property
    def known_paths(self) -> Paths: ...
    @property
    def known_folders(self) -> Paths: ...
    @property
    def private(self) -> Paths: ...
    @property
    def builds(self) -> tuple[tuple[str, int], ...]: ...
    @property
    def read_only(self) -> Paths: ...
    def __hash__(self) -> int: ...


class Protection(NamedTuple):
    files: str
    """The mechanism that enforces a write policy on this host. Empty if there is none."""
    obstacle: str = ""

    def added_to(self, detail: str) -> str:
        """A backend's description of itself, with the reason if files are not protected."""
        return detail if self.files else f"{detail}; files are not protected ({self.obstacle})"


@cache
def protection() -> Protection:
    if sys.platform != "linux":
        return Protection("", "that needs Linux")
    try:
        from gamma_sandbox.probe import probe
    except ImportError as error:
        return Protection("", f"this Python lacks `{error.name}`")
    return Protection(*probe())


class WriteLog:
    """Gamma's end of one launcher's sandbox. The launcher inherits `descriptors`."""

    def __init__(self) -> None:
        self.descriptors: tuple[int, ...] = ()
        self._in_use = False
        if sys.platform == "linux" and protection().files:
            self.descriptors = (os.memfd_create("gamma-writes"),)

    def begin(self, policy: PolicyFields | None) -> bytes | None:
        """What to give to `Starter.prepare`, or `None` if the launch is to be unrestricted."""
        encoded = _encoded(policy) if policy is not None and self.descriptors else None
        self._in_use = encoded is not None
        return encoded

    def read(self) -> tuple[Paths, Paths, Paths]:
        """What the latest launch created, changed and was refused. Its tree must have ended."""
        return journal.read(self.descriptors[0]) if self._in_use else ((), (), ())

    def close(self) -> None:
        descriptors, self.descriptors, self._in_use = self.descriptors, (), False
        for descriptor in descriptors:
            os.close(descriptor)


@lru_cache(maxsize=256)
def _encoded(policy: PolicyFields) -> bytes:
    known = policy.known_trees, policy.known_paths, policy.known_folders
    groups = policy.trees, *known, policy.private
    return encode(policy.enforced, *groups, builds=policy.builds, read_only=policy.read_only)
