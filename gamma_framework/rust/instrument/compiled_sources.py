"""Asks the compiler which source files it read, and notices those that the build overwrites."""

import contextlib
import os
import re
from collections.abc import Collection, Iterator, Sequence, Set
from pathlib import Path

from attrs import define, evolve

from gamma_framework.ground.host import files
from gamma_framework.ground.model.project import Package, Target
from gamma_framework.ground.model.text import counted, some_of
from gamma_framework.rust.cargo import checks
from gamma_framework.rust.cargo.checks import Crate
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.discovery.changed_files import find_owners
from gamma_framework.rust.discovery.compiled_files import (
    CompiledFiles,
    key_of,
    write_compiled_files,
)
from gamma_framework.rust.discovery.scope import BuildScope
from gamma_framework.rust.workspace.scratch import Scratch

# No Rust token starts like this, so rustc has an error for each file that it reads as code.
_NOT_RUST = b"\n`"
_CODE = re.compile(rb"\b(fn|const|static)\s+\w+\s*[(<:]")
_PROSE = (".md", ".txt", ".html", ".json", ".toml")
_LARGEST = 32 << 20


class SourcesChangedError(Exception):
    """The build has shown that other files are to be mutated, so discovery must run again."""


@define
class CompiledSources:
    _scope: BuildScope
    _scratch: Scratch
    known: CompiledFiles
    _may_restart: bool
    """If not, what is learnt serves only the next run."""

    @property
    def notes(self) -> tuple[str, ...]:
        keys = (key_of(package, target) for package, target in self._targets())
        names = sorted({name for key in keys for name in self.known.outside.get(key, ())})
        if not names:
            return ()
        count = counted(len(names), "compiled file")
        return (f"{count} from outside the workspace's source got no mutant: {some_of(names)}",)

    def add_overwritten(self, names: Collection[str]) -> None:
        if new := set(names) - set(self.known.overwritten):
            self._learn(evolve(self.known, overwritten=(*self.known.overwritten, *sorted(new))))

    def read_build(self, driver: Driver, sources: Set[str]) -> None:
        """Call it after a build that passed. `sources` are the files that discovery has found."""
        hidden, outside = dict(self.known.hidden), dict(self.known.outside)
        crates, read = driver.unread_crates(), []
        for package, target in self._targets():
            root = self._scratch.path_of(target.root)
            own = [crate for crate in crates if crate.files and root in crate.roots]
            if own:
                key, crate = key_of(package, target), min(own, key=lambda c: c.has_tests)
                found = sources - {name for names in hidden.values() for name in names}
                hidden[key], outside[key] = self._unknown_files(crate, found, driver)
                read += own
        hidden, outside = ({k: v for k, v in found.items() if v} for found in (hidden, outside))
        try:
            self._learn(evolve(self.known, hidden=hidden, outside=outside))
        finally:
            for crate in read:
                crate.record.unlink(missing_ok=True)

    def _targets(self) -> Iterator[tuple[Package, Target]]:
        return ((p, t) for p in self._scope.mutated for t in p.targets if t.is_product)

    def _learn(self, now: CompiledFiles) -> None:
        before, self.known = self.known, now
        if now != before:
            write_compiled_files(self._scope.compiled_files_path, now)
        if self._may_restart and evolve(now, outside={}) != evolve(before, outside={}):
            raise SourcesChangedError

    def _unknown_files(
        self, crate: Crate, found: Set[str], driver: Driver
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Those in the workspace, and those outside it."""
        scratch, inside, outside = self._scratch, set[str](), set[str]()
        for listed in (crate.files or set()) - found:
            if not _may_be_code(real := (scratch.root / listed).resolve()):
                continue
            roots = (root for root in (scratch.root, scratch.checkout) if root in real.parents)
            name = next((real.relative_to(root).as_posix() for root in roots), None)
            if name and not (scratch.root / name).is_relative_to(scratch.target):
                # What the checkout lacks, the build has made.
                (inside if (scratch.checkout / name).is_file() else outside).add(name)
            elif real.suffix == ".rs":
                outside.add(f"OUT_DIR/{real.name}" if "out" in real.parts else real.name)
        inside -= found
        owners = find_owners(self._scope.project, inside, products_only=True)
        code = self._read_as_code(sorted(inside - owners.keys()), crate, driver)
        return tuple(code), tuple(sorted(outside))

    def _read_as_code(self, names: Sequence[str], crate: Crate, driver: Driver) -> list[str]:
        """Dep-info also lists what `include_str!` reads, and the files that only tests have."""
        if not names:
            return []
        root = self._scratch.root
        self._scratch.copy_for_writing((root / name).resolve() for name in names)
        with contextlib.ExitStack() as undo:
            for path in (root / name for name in names):
                text, modified = path.read_bytes(), path.stat().st_mtime_ns
                undo.callback(files.set_time, path, modified)
                undo.callback(files.write, path, text)
                files.write(path, text + _NOT_RUST)
            errors = checks.check([crate], driver.wrapper, root, None, job="--expand")
        rejected = {os.path.realpath(root / p.file) for error in errors for p in error.primary}
        return [name for name in names if str(root / name) in rejected]


def _may_be_code(path: Path) -> bool:
    """Only to save asking the compiler about a file that could hold no mutant."""
    if path.suffix in _PROSE or not path.is_file() or path.stat().st_size > _LARGEST:
        return False
    return path.suffix == ".rs" or bool(_CODE.search(path.read_bytes()))
