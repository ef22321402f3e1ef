"""Decides which changes one process tree may make, and which to report. It does no I/O."""

import os
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from gamma_sandbox.journal import CHANGED, CREATED, REFUSED, Record
from gamma_sandbox.paths import is_within
from gamma_sandbox.policy import PathPolicy


class ChangeKind(Enum):
    NEW = auto()
    NEW_FOLDER = auto()
    EXISTING = auto()
    WHOLE_FOLDER = auto()
    """A folder that exists, and moves with all that is in it."""


class FileChange(NamedTuple):
    path: bytes
    kind: ChangeKind

    @property
    def is_new(self) -> bool:
        return self.kind in (ChangeKind.NEW, ChangeKind.NEW_FOLDER)


class ChangeTracker:
    def __init__(self, policy: PathPolicy) -> None:
        self._policy = policy
        self._own: set[bytes] = set()
        self._reported: set[bytes] = set()
        self._refused: set[bytes] = set()

    def allows(self, change: FileChange) -> bool:
        policy, path = self._policy, change.path
        if is_within(path, policy.read_only):
            return policy.is_in_trees(path)
        return (
            not policy.enforced
            or policy.is_in_trees(path)
            or self.owns(path)
            or path in policy.known_paths
            or is_within(path, policy.known_trees)
            or (change.is_new and os.path.dirname(path) in policy.known_folders)
            or (change.kind is ChangeKind.NEW_FOLDER and path in policy.above_trees)
        )

    def owns(self, path: bytes) -> bool:
        """True if the tree has created `path` or a folder above it."""
        return is_within(path, self._own)

    def accept(self, changes: Iterable[FileChange]) -> list[Record]:
        """Notes that the changes happen, and gives what has not been reported yet."""
        records = []
        for change in changes:
            path = change.path
            if self._policy.is_in_trees(path):
                continue
            # A path that was removed and made again existed before, so it stays `changed`.
            if path not in self._reported and (change.is_new or not self.owns(path)):
                self._reported.add(path)
                records.append((CREATED if change.is_new else CHANGED, path))
            if change.is_new:
                self._own.add(path)
        return records

    def refuse(self, path: bytes) -> list[Record]:
        """Returns the refusal to report, unless it was reported before."""
        if path in self._refused:
            return []
        self._refused.add(path)
        return [(REFUSED, path)]
