"""A copy of the checkout that is kept up to date by changing as few files as possible."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from pathlib import Path

from gamma_framework.ground.host import files, links
from gamma_framework.rust.workspace.copier import Copier
from gamma_framework.rust.workspace.git import tracked_though_ignored
from gamma_framework.rust.workspace.ignored import (
    USUAL_ROOM,
    CopyPlan,
    Room,
    entries_of,
    fitting,
    plan_copy,
)
from gamma_framework.rust.workspace.inventory import (
    REPOSITORIES,
    Listed,
    is_cargo_output,
    is_folder,
)
from gamma_framework.rust.workspace.repository import ignore_links, mirror_repository
from gamma_framework.rust.workspace.surroundings import link_surroundings


class Scratch:
    """The copy is placed under its full original path, with links to everything around it.

    So `../sibling` means the same in the copy as in the checkout, and no manifest is edited.
    """

    def __init__(self, checkout: Path, cache: Path, target: str = "target") -> None:
        """`target` is the path of Cargo's target folder in the checkout."""
        self.checkout = checkout
        self.cache = cache
        self._mirror = cache / "tree"
        self.root = self.path_of(checkout)
        self.target = self.root / target
        self.linked: dict[Path, str] = {}
        """The ignored entries that were too large to copy: each real path, and its path here."""
        self.missing: set[str] = set()
        """The names of what the copy lacks of the folder that `cargo test` builds in."""
        self.lost_files = False
        """Whether the last sync removed or replaced something that a build may have written."""

    def path_of(self, original: Path) -> Path:
        return self._mirror / original.relative_to(original.anchor)

    def sync(
        self,
        sources: Collection[str],
        excluded: Collection[Path],
        room: Room = USUAL_ROOM,
        target_dir: Path | None = None,
        in_target: Iterable[Listed] = (),
    ) -> None:
        """Makes the copy match the checkout, except for the content of `sources`, which `write`
        sets.

        `target_dir` holds the copy's own build, and is removed if Cargo could wrongly skip a
        rebuild. `in_target` is what the copy gets of the checkout's target folder.
        """
        needed = {*sources, *tracked_though_ignored(self.checkout)}
        plan = plan_copy(self.checkout, needed, {*excluded, self.cache}, room, in_target)
        self.copy(plan, sources, target_dir)

    def copy(
        self, plan: CopyPlan, sources: Collection[str] = (), target_dir: Path | None = None
    ) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        link_surroundings(self.checkout, self.cache, self.path_of)
        files.make_folder(self.root)
        # Under plain Cargo the target folder exists, and some tests write into it.
        target = self.target.relative_to(self.root)
        always = [folder.as_posix() for folder in (*reversed(target.parents[:-1]), target)]
        expected = {"Cargo.lock", *always, *(path for path, _ in (*plan.copied, *plan.linked))}
        # This comes first, since a host may take two names that differ only in case for one.
        self.lost_files = self._remove_all_but(expected, {path for path, _ in plan.linked})
        for path in always:
            files.make_folder(self.root / path)
        copier = Copier(self.cache / "copied.json")
        folders: dict[str, list[str]] = {"": []}
        for path, entry in plan.copied:
            # An editor or another tool may delete its files at any time.
            with contextlib.suppress(FileNotFoundError):
                self._copy_entry(copier, path, entry, path in sources)
                folders.get(path.rpartition("/")[0], []).append(entry.name)
                if is_folder(entry) and entry.name not in REPOSITORIES:
                    folders[path] = []
        self.lost_files |= copier.has_restored
        self.linked = {}
        for path, _ in plan.linked:
            self._link(path)
        ignore_links([self.root / path for path, _ in plan.linked], self._mirror)
        for path, names in folders.items():
            with contextlib.suppress(FileNotFoundError):
                copier.folder(self.checkout / path, self.root / path, names, path in ("", *always))
        if target_dir:
            copier.finish(target_dir)

    def _copy_entry(
        self, copier: Copier, path: str, entry: os.DirEntry[str], keep_content: bool
    ) -> None:
        original, copy = Path(entry.path), self.root / path
        if entry.name == ".git":
            mirror_repository(original, copy)
        elif entry.name in REPOSITORIES:
            files.link(copy, original)
        elif links.is_link(entry):
            copier.link(original, copy, self._link_target(original))
        elif entry.is_dir():
            files.make_folder(copy)
        elif not entry.is_file():
            return
        elif (keep_content or path.endswith(".rs")) and os.access(original, os.R_OK):
            copier.rust(original, copy, keep_content)
        else:
            copier.data(original, copy)

    def _link(self, path: str) -> None:
        files.link(self.root / path, self.checkout / path)
        self.linked[(self.checkout / path).resolve()] = path

    def copy_for_writing(self, originals: Iterable[Path]) -> bool:
        """Replaces the links that lead to these real paths, and says whether there were any.

        Each folder on the way is made anew, and its entries are again copied or linked. What Cargo
        built is only left out, since Cargo can build it again.
        """
        before = dict(self.linked)
        for original in originals:
            for real in (at for at in (*reversed(original.parents), original) if at in self.linked):
                self._replace_link(self.linked.pop(real))
        return self.linked != before

    def _replace_link(self, path: str) -> None:
        original, copy = self.checkout / path, self.root / path
        with files.writable(copy.parent):
            files.remove(copy)
            if original.is_file():
                shutil.copy2(original, copy)
            else:
                copy.mkdir()
        entries = [] if is_cargo_output(original) else entries_of(self.checkout, path)
        cheap, _ = fitting((entry for _, entry in entries), USUAL_ROOM)
        for inner, entry in entries:
            if links.is_link(entry):
                source = Path(entry.path)
                files.link(self.root / inner, self._link_target(source), like=source)
            elif entry.path not in cheap:
                self._link(inner)
            else:
                files.copy_whole(Path(entry.path), self.root / inner)

    def _remove_all_but(self, expected: Set[str], linked: Set[str]) -> bool:
        """Says whether it removed anything outside the target folder."""
        removed = False
        for folder, folders, names in os.walk(self.root):
            for name in (*folders, *names):
                path = (found := Path(folder, name)).relative_to(self.root).as_posix()
                if path not in expected or (path in linked and not links.is_link(found)):
                    files.make_folder(Path(folder))
                    files.remove(found)
                    removed |= path in linked or not found.is_relative_to(self.target)
            folders[:] = [
                name
                for name in set(folders) - REPOSITORIES
                if not links.is_link(Path(folder, name))
            ]
        return removed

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
