"""Holds back each trial's result until its workspace is seen to be unchanged."""

import time

from gamma_framework.judging.cases import WatchedTree
from gamma_framework.judging.conditions import Company
from gamma_framework.judging.process.left_files import with_files_in_workspace
from gamma_framework.judging.running import QueuedTrial

# A large tree is slow to look over, and gets at most this share of the time while there is work.
_WATCH_SHARE = 0.02


class WorkspaceWatch:
    def __init__(self, tree: WatchedTree) -> None:
        self._tree = tree
        self.running = 0
        self.held: list[QueuedTrial] = []
        self.is_changed = False
        """No trial may start until those that run have ended, and the tree is put back."""
        self.next_look = 0.0

    def release(self, is_idle: bool) -> tuple[list[QueuedTrial], list[QueuedTrial]]:
        """The trials whose results count, and those that have to run again."""
        started = time.monotonic()
        is_due = is_idle or started >= self.next_look
        if not self.held or (self.running and (self.is_changed or not is_due)):
            return [], []
        self.is_changed = self.is_changed or not self._tree.is_clean()
        self.next_look = started + (time.monotonic() - started) / _WATCH_SHARE
        if self.is_changed and self.running:
            return [], []
        held, self.held = self.held, []
        if not self.is_changed:
            return held, []
        left_files, self.is_changed = self._tree.restore(), False
        if len(held) == 1:
            entry = held[0].entry
            entry.changed_workspace = not held[0].carries_on
            if left_files:
                entry.evidence = with_files_in_workspace(entry.evidence)
            return held, []
        writers = [queued for queued in held if queued.entry.evidence.usage.writes.shared]
        for queued in writers or held:
            queued.company = Company.ALONE
        return [], held
