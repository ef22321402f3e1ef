"""Decides which changes one process tree may make, and which to report. It does no I/O."""

import os
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from gamma_sandbox.journal import CHANGED, CREATED, REFUSED, Record
from gamma_sandbox.policy import Policy, is_within


class Kind(Enum):
    NEW = auto()
    NEW_FOLDER = auto()
    EXISTING = auto()
    WHOLE_FOLDER = auto()
    """A folder that exists, and moves with all that is in it."""


class Change(NamedTuple):
    path: bytes
    kind: Kind

    @property
    def is_new(self) -> bool:
        return self.kind in (Kind.NEW, Kind.NEW_FOLDER)


class Ledger:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._own: set[bytes] = set()
        self._reported: set[bytes] = set()
        self._refused: set[bytes] = set()

    def allows(self, change: Change) -> bool:
        policy, path = self._policy, change.path
        return (
            not policy.enforced
            or policy.is_in_trees(path)
            or self.owns(path)
            or path in policy.known_paths
            or is_within(path, policy.known_trees)
            or (change.is_new and os.path.dirname(path) in policy.known_folders)
            or (change.kind is Kind.NEW_FOLDER and path in policy.above_trees)
        )

    def owns(self, path: bytes) -> bool:
        """True if the tree has created `path` or a folder above it."""
        return is_within(path, self._own)

    def accept(self, changes: Iterable[Change]) -> list[Record]:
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
        """Gives the refusal to report, unless it has been."""
        if path in self._refused:
            return []
        self._refused.add(path)
        return [(REFUSED, path)]
