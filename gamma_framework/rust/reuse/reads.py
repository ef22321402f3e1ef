"""Gives each file, folder and variable that was read a key, and each key its present digest."""

import functools
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

import blake3

from gamma_framework.ground.model.writes import ReadKind, Writes
from gamma_framework.rust.reuse.code_digests import digest_of
from gamma_framework.rust.workspace.scratch import Scratch

# A key is one of these and a name. A path is from the workspace root, unless it is absolute.
FILE, FOLDER, VARIABLE = "file ", "folder ", "variable "
ALL_VARIABLES = VARIABLE

# `gamma_rt/variables` asks about a file in this folder for each variable.
_VARIABLES = "/gamma-variable/"
# Gamma or the shell sets these, so the user's values never reach a test.
_NOT_THE_USERS = re.compile(r"GAMMA_.*|PWD|OLDPWD|SHLVL|_")


class Reads:
    def __init__(self, scratch: Scratch, started: int) -> None:
        """`started` is in nanoseconds since 1970."""
        self._scratch, self._root, self._started = scratch, scratch.checkout, started
        self.digest = functools.cache(self._digest)
        self.key = functools.cache(self._key)
        self.temporary: Path | None = None
        """This run's own folder, which is above each trial's temporary one."""

    def of_trial(self, writes: Writes) -> frozenset[str] | None:
        """`None` if they were not all seen."""
        if writes.read is None:
            return None
        keys = set(self.keys(r for r in writes.read if not r[2].startswith(writes.created)))
        # A program that Gamma did not build, such as a shell, may go through all its variables.
        others = [p for kind, _, p in writes.read if kind == ReadKind.PROGRAM and self.key(kind, p)]
        first = next((p for kind, _, p in writes.read if kind == ReadKind.PROGRAM), "")
        # With none reported, the program is static, and has not loaded the library.
        if set(others) - {first} or not any(
            path.startswith(_VARIABLES) for *_, path in writes.read
        ):
            keys.add(ALL_VARIABLES)
        return frozenset(keys)

    def keys(self, reads: Iterable[tuple[str, str, str]]) -> Iterator[str]:
        return filter(None, (self.key(kind, path) for kind, _, path in reads))

    def _key(self, kind: str, path: str) -> str:
        """It is empty for what Gamma itself has made."""
        if path.startswith(_VARIABLES):
            name = path.removeprefix(_VARIABLES)
            return "" if _NOT_THE_USERS.fullmatch(name) else VARIABLE + name
        prefix, real = FOLDER if kind == ReadKind.FOLDER else FILE, Path(os.path.realpath(path))
        scratch, mirror = self._scratch, self._scratch.path_of(Path(self._root.anchor))
        if real.is_relative_to(scratch.cache) and not real.is_relative_to(mirror):
            return ""
        if self.temporary and real.is_relative_to(self.temporary):
            return ""
        # The name keeps its links, since one may be changed to lead elsewhere.
        if Path(path).is_relative_to(scratch.root):
            return prefix + Path(path).relative_to(scratch.root).as_posix()
        if not Path(path).is_relative_to(scratch.cache):
            return prefix + path
        own = Path(os.path.normpath(path)) if Path(path).is_relative_to(mirror) else real
        own = (
            Path(self._root.anchor, own.relative_to(mirror)) if own.is_relative_to(mirror) else own
        )
        return prefix + Path(os.path.relpath(own, self._root)).as_posix()

    def is_being_edited(self, key: str) -> bool:
        """Whether the run may have read another content than the file has now."""
        try:
            status = (self._root / key.removeprefix(FILE)).stat()
        except (OSError, ValueError):
            return False
        return (
            key.startswith(FILE)
            and stat.S_ISREG(status.st_mode)
            and status.st_ctime_ns > self._started
        )

    def _digest(self, key: str) -> str:
        if key.startswith(VARIABLE):
            every = sorted(name for name in os.environ if not _NOT_THE_USERS.fullmatch(name))
            names = every if key == ALL_VARIABLES else {key.removeprefix(VARIABLE)} & {*every}
            return digest_of((n, os.environ[n].replace(str(self._root), "")) for n in names)
        if not key.startswith((FILE, FOLDER)):
            return ""
        path = self._root / key.partition(" ")[2]
        try:
            if key.startswith(FOLDER):
                entries = (e for e in path.iterdir() if not self._is_cargos(e))
                return digest_of(sorted((entry.name, entry.is_dir()) for entry in entries))
            mode = path.stat().st_mode
            content = blake3.blake3().update_mmap(path).hexdigest() if stat.S_ISREG(mode) else ""
            return digest_of((stat.S_IFMT(mode), mode & stat.S_IXUSR, path.is_symlink(), content))
        except (OSError, ValueError):
            return ""

    def _is_cargos(self, path: Path) -> bool:
        """The copy has these, whether or not the checkout does."""
        return self._scratch.path_of(path) in (
            self._scratch.target,
            self._scratch.root / "Cargo.lock",
        )
