"""A copy of the checkout that is kept in step with it, changing as few files as it can."""

import filecmp
import os
import shutil
import stat
from collections.abc import Collection, Mapping
from pathlib import Path

from gamma_framework.workspace.inventory import REPOSITORIES, inventory


class Scratch:
    """The copy sits under its whole original path, with links to all that surrounds it.

    So `../sibling` means in the copy what it means in the checkout, and no manifest is edited.
    """

    def __init__(self, checkout: Path, cache: Path) -> None:
        self.checkout = checkout
        self._cache = cache
        self._mirror = cache / "tree"
        self.root = self.path_of(checkout)

    def path_of(self, original: Path) -> Path:
        return self._mirror / original.relative_to(original.anchor)

    def sync(self, sources: Collection[str], excluded: Collection[Path], ignored: bool) -> None:
        """Copies all but `sources`, which `write` fills, and removes what the checkout lacks."""
        self._link_surroundings()
        expected = {"Cargo.lock"}
        for path, entry in inventory(self.checkout, sources, {*excluded, self._cache}, ignored):
            expected.add(path)
            copy = self.root / path
            if entry.name in REPOSITORIES:
                _link(copy, Path(entry.path))
            elif entry.is_symlink():
                _link(copy, self._link_target(Path(entry.path)))
            elif entry.is_dir():
                _make_folder(copy)
            elif entry.is_file() and path not in sources:
                _copy(Path(entry.path), copy)
        for folder, folders, files in os.walk(self.root):
            for name in (*folders, *files):
                if (found := Path(folder, name)).relative_to(self.root).as_posix() not in expected:
                    _remove(found)
        # Tests that write into `target/` find it there under plain Cargo.
        if "target" not in expected:
            (self.root / "target").mkdir()

    def write(self, sources: Mapping[str, bytes]) -> None:
        """Leaves a file that is already right untouched, so that Cargo finds it fresh."""
        for path, content in sources.items():
            copy = self.root / path
            if copy.is_symlink() or not copy.is_file() or copy.read_bytes() != content:
                _remove(copy)
                copy.write_bytes(content)

    def _link_target(self, link: Path) -> Path:
        target = link.readlink()
        if target.is_absolute() and (resolved := Path(os.path.realpath(target))).is_relative_to(
            self.checkout
        ):
            return self.path_of(resolved)
        return target

    def _link_surroundings(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        inner = self.checkout
        for above in self.checkout.parents:
            names = _names(above)
            if self._cache.is_relative_to(above):
                # Cargo finds the real one above the cache, and would apply its lists twice.
                names.discard(".cargo")
            mirrored = self.path_of(above)
            present = _names(mirrored)
            for name in present - names - {inner.name}:
                _remove(mirrored / name)
            for name in names - present:
                (mirrored / name).symlink_to(above / name)
            inner = above


def _names(folder: Path) -> set[str]:
    return {entry.name for entry in folder.iterdir()} if os.access(folder, os.R_OK) else set()


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _link(link: Path, target: Path) -> None:
    if not (link.is_symlink() and link.readlink() == target):
        _remove(link)
        link.symlink_to(target)


def _make_folder(folder: Path) -> None:
    if folder.is_symlink() or not folder.is_dir():
        _remove(folder)
        folder.mkdir()


def _copy(original: Path, copy: Path) -> None:
    """A changed file gets the present time, never the original's, so that Cargo rebuilds it."""
    if copy.is_symlink() or not copy.is_file() or not filecmp.cmp(original, copy, shallow=False):
        _remove(copy)
        shutil.copyfile(original, copy)
    copy.chmod(stat.S_IMODE(original.stat().st_mode) | stat.S_IWUSR)
