"""Gamma builds outside the copy, where a mutant cannot delete the build. Links join the two.

So `target/debug/NAME` is the program that Gamma built, and code that looks for the workspace above
its own executable or `OUT_DIR` finds it.
"""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from gamma_framework.ground.host import files, links
from gamma_framework.ground.model.project import Project
from gamma_framework.rust.workspace.ignored import Room, entries_of, fitting
from gamma_framework.rust.workspace.inventory import Listed
from gamma_framework.rust.workspace.scratch import Scratch
from gamma_framework.rust.workspace.surroundings import link_entries

_COMPILER_FACTS = ".rustc_info.json"
_CARGO_FOLDERS = (".fingerprint", "build", "deps", "examples", "incremental")
_OF_CARGO = ".cargo-"


def scratch_of(project: Project, cache: Path) -> Scratch:
    root, target = project.root, Path(os.path.normpath(project.target_dir))
    is_inside = root in target.parents
    return Scratch(root, cache, target.relative_to(root).as_posix() if is_inside else "target")


def others_in_target(
    scratch: Scratch, target_dir: Path, own_folders: Collection[str], excluded: Collection[Path]
) -> list[Listed]:
    """What the user keeps in the target folder, such as downloads or a build for wasm."""
    if scratch.path_of(target_dir) != scratch.target:
        return []
    entries = entries_of(
        scratch.checkout, scratch.target.relative_to(scratch.root).as_posix(), excluded
    )
    rebuilt = {*own_folders, _COMPILER_FACTS, "CACHEDIR.TAG", "cargo-gamma"}
    return [(path, entry) for path, entry in entries if entry.name not in rebuilt]


def copy_additions(original: Path, folder: Path, room: Room, with_programs: bool) -> set[str]:
    """Copies what the user keeps in the folder of a profile, and names what it leaves out.

    Cargo replaces each program that it builds. An older one has no mutant, and so is a last resort.
    """
    entries = [entry for _, entry in entries_of(original.parent, original.name)]
    listed = {entry.name.removesuffix(".d") for entry in entries if entry.name.endswith(".d")}
    entries = [
        e
        for e in entries
        if not (e.name.endswith(".d") or e.name.startswith(_OF_CARGO) or e.name in _CARGO_FOLDERS)
    ]
    wanted = (e for e in entries if with_programs or e.name.partition(".")[0] not in listed)
    chosen, _ = fitting(wanted, room)
    for path in map(Path, chosen):
        folder.mkdir(parents=True, exist_ok=True)
        files.copy_whole(path, folder / path.name)
    return {entry.name for entry in entries if entry.path not in chosen}


def link_build(scratch: Scratch, target_dir: Path, folders: Sequence[str]) -> None:
    """Puts these folders of `target_dir` in the copy's target folder."""
    if links.is_link(scratch.target):
        # It is an old one of the user's, who now builds elsewhere.
        return
    for name in folders:
        (target_dir / name).mkdir(parents=True, exist_ok=True)
        files.link(scratch.target / name, target_dir / name)
    # With a file of this name, the whole folder would count as Cargo's, and not be restored.
    links.attempt(scratch.target / _COMPILER_FACTS, target_dir / _COMPILER_FACTS, Path(os.devnull))


def link_workspace(scratch: Scratch, target_dir: Path) -> None:
    """Makes the folder that holds `target_dir` look like the root of the copy."""
    names = {"Cargo.lock", *(entry.name for entry in scratch.root.iterdir())}
    link_entries(scratch.root, target_dir.parent, names, {target_dir.name})


def rerun_build_scripts(scratch: Scratch, project: Project) -> None:
    """For when what they wrote in the copy may be gone, which Cargo would not notice."""
    targets = (target for package in project.packages for target in package.targets)
    for path in (scratch.path_of(t.root) for t in targets if t.kind == "custom-build"):
        if path.resolve().is_relative_to(scratch.root) and path.is_file():
            os.utime(path)
