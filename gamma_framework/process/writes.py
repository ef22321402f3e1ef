"""A mutant may change files in the scratch space, and wherever the unmutated tests do."""

import contextlib
import os
import threading
from collections.abc import Iterable
from pathlib import Path

from attrs import evolve

from gamma_framework.model.trial import Need, Purpose
from gamma_framework.model.writes import WritePolicy, Writes
from gamma_framework.workspace.files import remove


class WriteRules:
    """Several threads use one instance."""

    def __init__(self, writable: Iterable[Path]) -> None:
        self._watching = WritePolicy(tuple(str(p.resolve()) for p in writable), enforced=False)
        self._enforcing = evolve(self._watching, enforced=True)
        self._lock = threading.Lock()
        self.known = Writes()
        """What tests have done with no mutant."""

    def policy(
        self, purpose: Purpose, needs: Need, private: tuple[str, ...] = ()
    ) -> WritePolicy | None:
        if Need.ALL_FILES in needs:
            return None
        if purpose is Purpose.BASELINE:
            return self._watching
        return evolve(self._enforcing, private=private) if private else self._enforcing

    def learn(self, writes: Writes) -> None:
        if not (writes.created or writes.changed):
            return
        with self._lock:
            created = _outermost({*self.known.created, *writes.created})
            self.known = Writes(created, tuple(sorted({*self.known.changed, *writes.changed})))
            self._enforcing = evolve(
                self._enforcing,
                known_trees=created,
                known_paths=self.known.changed,
                # A test may use a new file name on each run, so allow new files in these folders.
                known_folders=tuple(sorted({str(Path(path).parent) for path in created})),
            )


def remove_leftovers(writes: Writes) -> tuple[str, ...]:
    """Removes and names what a mutant left behind, which could fail the tests of later mutants."""
    if writes.changed:
        # A file that it created may be the only backup of a file that it changed.
        return ()
    left = _outermost(set(filter(os.path.lexists, writes.created)))
    for path in left:
        with contextlib.suppress(OSError):
            remove(Path(path))
    return left


def _outermost(paths: set[str]) -> tuple[str, ...]:
    return tuple(sorted(p for p in paths if paths.isdisjoint(map(str, Path(p).parents))))
