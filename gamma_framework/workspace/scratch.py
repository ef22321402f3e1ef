"""A copy of the checkout that is kept up to date by changing as few files as possible."""

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping, Set
from pathlib import Path

from gamma_framework.workspace import files, links
from gamma_framework.workspace.copier import Copier
from gamma_framework.workspace.git import tracked_though_ignored
from gamma_framework.workspace.inventory import REPOSITORIES, inventory
from gamma_framework.workspace.repository import mirror_repository

_LARGEST_COPY = 1 << 20


class Scratch:
    """The copy is placed under its full original path, with links to everything around it.

    So `../sibling` means the same in the copy as in the checkout, and no manifest is edited.
    """

    def __init__(self, checkout: Path, cache: Path) -> None:
        self.checkout = checkout
        self._cache = cache
        self._mirror = cache / "tree"
        self.root = self.path_of(checkout)

    def path_of(self, original: Path) -> Path:
        return self._mirror / original.relative_to(original.anchor)

    def sync(
        self,
        sources: Collection[str],
        excluded: Collection[Path],
        ignored: bool,
        target_dir: Path | None = None,
    ) -> None:
        """Makes the copy match the checkout, except for the content of `sources`, which `write`
        sets.

        `target_dir` holds the copy's build, and is removed if Cargo could wrongly skip a rebuild.
        """
        self._link_surroundings()
        files.make_folder(self.root)
        copier = Copier(self._cache / "copied.json")
        needed = {*sources, *tracked_though_ignored(self.checkout)}
        expected = {"Cargo.lock"}
        folders: dict[str, list[str]] = {"": []}
        for path, entry in inventory(self.checkout, needed, {*excluded, self._cache}, ignored):
            expected.add(path)
            folders[path.rpartition("/")[0]].append(entry.name)
            original, copy = Path(entry.path), self.root / path
            if entry.name == ".git":
                mirror_repository(original, copy)
            elif entry.name in REPOSITORIES:
                files.link(copy, original)
            elif links.is_link(entry):
                copier.link(original, copy, self._link_target(original))
            elif entry.is_dir():
                files.make_folder(copy)
                folders[path] = []
            elif not entry.is_file():
                continue
            elif (path in sources or path.endswith(".rs")) and os.access(original, os.R_OK):
                copier.rust(original, copy, keep_content=path in sources)
            else:
                copier.data(original, copy)
        self._remove_all_but(expected)
        # Under plain Cargo `target/` exists, and some tests write into it.
        if "target" not in expected:
            (self.root / "target").mkdir()
        for path, names in folders.items():
            copier.folder(self.checkout / path, self.root / path, names, path in ("", "target"))
        if target_dir:
            copier.finish(target_dir)

    def _remove_all_but(self, expected: Collection[str]) -> None:
        for folder, folders, names in os.walk(self.root):
            for name in (*folders, *names):
                if (found := Path(folder, name)).relative_to(self.root).as_posix() not in expected:
                    files.remove(found)
            folders[:] = [
                name
                for name in set(folders) - REPOSITORIES
                if not links.is_link(Path(folder, name))
            ]

    def write(self, sources: Mapping[str, bytes]) -> None:
        for path, content in sources.items():
            files.write(self.root / path, content)

    def other_rust(self, sources: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """The path and text of each Rust file that is not among `sources`, such as a test."""
        for folder, folders, names in os.walk(self.root):
            folders[:] = set(folders) - REPOSITORIES
            for path in (Path(folder, name) for name in names if name.endswith(".rs")):
                name = path.relative_to(self.root).as_posix()
                if name not in sources and path.is_file() and os.access(path, os.R_OK):
                    yield name, path.read_bytes()

    def all_rust(self, sources: Mapping[str, bytes], kept: Set[str]) -> dict[str, bytes]:
        """By path, the original text of each Rust file. `sync` has not updated those in `kept`."""
        texts = dict(self.other_rust(kept))
        for name in kept - sources.keys():
            with contextlib.suppress(OSError):
                texts[name] = (self.checkout / name).read_bytes()
        # rustc reads only UTF-8.
        valid = (
            name for name, text in texts.items() if text.decode(errors="replace").encode() == text
        )
        return {**{name: texts[name] for name in sorted(valid)}, **sources}

    def _link_target(self, link: Path) -> Path:
        target = links.read(link)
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
                # Cargo already finds the real `.cargo` above the cache. With a link to it as well,
                # each list in its configuration would be applied twice.
                names.discard(".cargo")
            mirrored = self.path_of(above)
            present = _names(mirrored)
            for name in present - names - {inner.name}:
                files.remove(mirrored / name)
            if ".git" in names:
                mirror_repository(above / ".git", mirrored / ".git")
            for name in names - {".git", inner.name}:
                if name not in present or not links.is_link(mirrored / name):
                    _link_or_copy(mirrored / name, above / name)
            inner = above


def _names(folder: Path) -> set[str]:
    try:
        return {entry.name for entry in folder.iterdir()}
    except PermissionError:
        return set()


def _link_or_copy(path: Path, original: Path) -> None:
    """Links to `original`. If a file cannot be linked, copies it again on each sync."""
    if not os.path.lexists(path) and links.attempt(path, original, like=original):
        return
    # System files and folders may be unreadable, and no build reads them.
    with contextlib.suppress(OSError):
        if original.is_file():
            if original.stat().st_size <= _LARGEST_COPY:
                files.copy(original, path)
        elif not os.path.lexists(path) and _names(original):
            raise links.refused(path, original)
