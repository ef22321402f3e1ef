"""A mutant may change files in the scratch space, and wherever the unmutated tests do."""

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.trial import Need, Purpose
from gamma_framework.ground.model.writes import WritePolicy, Writes


class WriteRules:
    """Several threads use one instance."""

    def __init__(self, writable: Iterable[Path]) -> None:
        self._enforcing = WritePolicy(tuple(str(p.resolve()) for p in writable))
        self._lock = threading.Lock()
        self.known = Writes()
        """What tests have done with no mutant."""
        self._refused: set[str] = set()
        self._copied: tuple[str, ...] = ()
        self._is_off = False
        self.allows_unprotected = False
        """Whether the user lets a mutant run where its writes cannot be watched."""
        self.preloaded = ""

    def policy(
        self,
        purpose: Purpose,
        needs: Need,
        temporary: str,
        records_reads: bool = True,
        private: tuple[str, ...] = (),
    ) -> WritePolicy | None:
        """`temporary` is the trial's own folder."""
        if Need.ALL_FILES in needs or self._is_off:
            return None
        rules = self._enforcing if records_reads else evolve(self._enforcing, unread=())
        trees = (*rules.trees, temporary)
        copied = self._copied if Need.OWN_COPY in needs else ()
        if purpose is Purpose.BASELINE:
            watching = WritePolicy(trees, False, builds=rules.builds, read_only=rules.read_only)
            watching = evolve(watching, interposer=rules.interposer, unread=rules.unread)
            return evolve(watching, temporary=temporary, copied=copied)
        return evolve(
            rules,
            trees=trees,
            private=private,
            temporary=temporary,
            copied=copied,
            # A build stays online, since the unedited one need not have rerun its build scripts.
            offline=purpose is Purpose.MUTANT and Need.NETWORK not in needs,
            allows_unwatched=self.allows_unprotected or purpose is Purpose.CONTROL,
        )

    def only(self, path: Path) -> WritePolicy:
        """A policy under which nothing else may change."""
        return WritePolicy((str(path),), interposer=self._enforcing.interposer)

    def turn_off(self) -> None:
        """From now on, nothing is watched or refused."""
        self._is_off = True

    def allow(self, folders: Iterable[Path]) -> None:
        """From now on, a mutant may change anything in these."""
        with self._lock:
            trees = dict.fromkeys((*self._enforcing.trees, *(str(p.resolve()) for p in folders)))
            self._enforcing = evolve(self._enforcing, trees=tuple(trees))

    def set_copied(self, folders: Sequence[Path]) -> None:
        """From now on, a trial with `Need.OWN_COPY` gets its own copy of these folders."""
        self._copied = _outermost({str(folder.resolve()) for folder in folders})

    def is_refused_by_copy(self, needs: Need, writes: Writes) -> bool:
        """Whether the trial tried what its own copy cannot do, and the real folders could."""
        return Need.OWN_COPY in needs and any(
            Path(path).is_relative_to(folder) for path in writes.refused for folder in self._copied
        )

    def record_reads(self, unread: Iterable[Path], library: Path) -> None:
        """From now on, outside `unread`. The library reports each variable as if it were a file."""
        with self._lock:
            self._enforcing = evolve(self._enforcing, unread=tuple(map(str, unread)))
            self.preloaded = str(library)

    def set_interposer(self, library: Path) -> None:
        with self._lock:
            self._enforcing = evolve(self._enforcing, interposer=str(library))

    @property
    def interposes(self) -> bool:
        return bool(self._enforcing.interposer)

    @property
    def builds(self) -> tuple[tuple[str, int], ...]:
        return self._enforcing.builds

    def protect_builds(self, folders: Sequence[Path]) -> None:
        """From now on, no mutant may change a file that these folders hold now."""
        # A file's time comes from a coarser clock than Python's.
        (marker := folders[0] / "gamma.built").touch()
        # On Windows, `st_ctime` is when the file was created.
        now = max((status := marker.stat()).st_ctime_ns, status.st_mtime_ns)
        self.set_builds((str(folder.resolve()), now) for folder in folders)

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

    @property
    def has_refused(self) -> bool:
        """Whether `take_refused` would give anything."""
        return bool(self._refused)

    def take_refused(self) -> set[str]:
        """The read-only paths that were written to with no mutant, since the last call."""
        with self._lock:
            refused, self._refused = self._refused, set()
        return refused

    def learn(self, writes: Writes) -> None:
        with self._lock:
            self._refused.update(writes.refused)
        if not (writes.created or writes.changed or writes.unwatched):
            return
        with self._lock:
            created = _outermost({*self.known.created, *writes.created})
            changed = tuple(sorted({*self.known.changed, *writes.changed}))
            unwatched = tuple(sorted({*self.known.unwatched, *writes.unwatched}))
            self.known = Writes(created, changed, unwatched=unwatched)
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
