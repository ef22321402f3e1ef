"""A mutant may change files in the scratch space, and wherever the unmutated tests do."""

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.model.trial import Need, Purpose
from gamma_framework.model.writes import WritePolicy, Writes
from gamma_framework.workspace.files import remove


class WriteRules:
    """Several threads use one instance."""

    def __init__(self, writable: Iterable[Path]) -> None:
        self._enforcing = WritePolicy(tuple(str(p.resolve()) for p in writable))
        self._lock = threading.Lock()
        self.known = Writes()
        """What tests have done with no mutant."""
        self._refused: set[str] = set()

    def policy(
        self, purpose: Purpose, needs: Need, temporary: str, private: tuple[str, ...] = ()
    ) -> WritePolicy | None:
        """`temporary` is the trial's own folder."""
        if Need.ALL_FILES in needs:
            return None
        rules = self._enforcing
        if purpose is Purpose.BASELINE:
            trees = (*rules.trees, temporary)
            return WritePolicy(trees, False, builds=rules.builds, read_only=rules.read_only)
        return evolve(rules, trees=(*rules.trees, temporary), private=private)

    @property
    def builds(self) -> tuple[tuple[str, int], ...]:
        return self._enforcing.builds

    def protect_builds(self, folders: Sequence[Path]) -> None:
        """From now on, no mutant may change a file that these folders hold now."""
        # A file's time comes from a coarser clock than Python's.
        (marker := folders[0] / "gamma.built").touch()
        self.set_builds((str(folder.resolve()), marker.stat().st_ctime_ns) for folder in folders)

    def open_builds(self, folders: Sequence[Path]) -> None:
        self.set_builds((str(folder.resolve()), 0) for folder in folders)

    def set_builds(self, builds: Iterable[tuple[str, int]]) -> None:
        with self._lock:
            times = dict((*self.builds, *builds))
            self._enforcing = evolve(self._enforcing, builds=tuple(times.items()))

    @property
    def read_only(self) -> tuple[str, ...]:
        return self._enforcing.read_only

    def add_read_only(self, paths: Iterable[Path | str]) -> None:
        with self._lock:
            every = _outermost({*self.read_only, *map(str, paths)})
            self._enforcing = evolve(self._enforcing, read_only=every)

    @contextlib.contextmanager
    def learning_nothing(self) -> Iterator[None]:
        """Afterwards, the rules are as they were. No other trial may be learning meanwhile."""
        before = self.known, self._enforcing
        try:
            yield
        finally:
            self.known, self._enforcing = before

    def take_refused(self) -> set[str]:
        """The read-only paths that were written to with no mutant, since the last call."""
        with self._lock:
            refused, self._refused = self._refused, set()
        return refused

    def learn(self, writes: Writes) -> None:
        with self._lock:
            self._refused.update(writes.refused)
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
