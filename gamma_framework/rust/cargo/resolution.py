"""The features and the dependencies that Cargo resolves for a build, from `cargo tree`."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence, Set
from pathlib import Path

from attrs import Factory, frozen

from gamma_framework.ground.host.tools import run_tool
from gamma_framework.ground.model.project import Package, Project
from gamma_framework.rust.cargo.arguments import FEATURES, LOCK_FILE, SETTINGS, config, only
from gamma_framework.rust.cargo.metadata import cargo

_OPTIONS = ("--prefix=depth", "--format=|{f}|{p}", "--edges=normal,build,dev", "--color=never")
_LINE = re.compile(r"^(\d+)\|([^|]*)\|(\S+) v(\S+)(.*?)(?: \(\*\))?$", re.MULTILINE)
_ORIGIN = re.compile(
    r"^\d+\|[^|]*\|\S+ v\S+ (?:\(proc-macro\) )?\((.*?)\)(?: \(\*\))?$", re.MULTILINE
)


@frozen
class Resolution:
    """Keyed by `NAME@VERSION`. It is empty if `cargo tree` failed, as it may with no network."""

    dependencies: Mapping[str, Set[str]] = Factory(dict)
    _features: Mapping[str, Sequence[Set[str]]] = Factory(dict)
    """One set for each compilation: a package that build scripts use too is compiled twice."""
    _origins: Set[str] = frozenset()
    """The folder or the git commit of each package that is not from crates.io."""
    _ambiguous: Set[str] = frozenset()
    """Each stands for two packages, as when a dependency uses a member's published version."""

    def selecting(self, project: Project, packages: Sequence[Package]) -> list[str]:
        """The arguments with which Cargo builds these members."""
        if any(package.spec in self._ambiguous for package in packages):
            return _excluding_others(project, packages)
        return [f"--package={package.spec}" for package in packages]

    @property
    def folders(self) -> list[Path]:
        return [path.resolve() for path in map(Path, self._origins) if path.is_absolute()]

    def describe(self) -> list[object]:
        """The same on any machine that resolves the same packages and features."""
        features = {spec: sorted(map(sorted, own)) for spec, own in self._features.items()}
        commits = (origin for origin in self._origins if not Path(origin).is_absolute())
        return [sorted(self.dependencies), sorted(features.items()), sorted(commits)]

    def features(self, package: Package) -> dict[str, bool | None]:
        """For each feature: on, off, or `None` where only the build can tell."""
        builds = self._features.get(package.spec, ())
        states = {name: {name in build for build in builds} for name in package.features}
        return {name: own.pop() if len(own) == 1 else None for name, own in states.items()}


def resolve(project: Project, packages: Sequence[Package], cargo_args: Sequence[str]) -> Resolution:
    if not any(package.features or package.dependencies for package in packages):
        return Resolution({package.spec: set() for package in packages})
    chosen = _excluding_others(project, packages)
    command = [cargo(), "tree", *_OPTIONS, *chosen, *only((*SETTINGS, *FEATURES), cargo_args)]
    with tempfile.TemporaryDirectory(prefix="gamma-") as temporary:
        env = {**os.environ, "CARGO_TARGET_DIR": temporary, "CARGO_BUILD_BUILD_DIR": temporary}
        done = run_tool([*command, "--locked"], project.folder, env)
        if done.status != 0 and (manifest := _linked_copy(project, Path(temporary))):
            lock = Path(temporary, "links", *project.root.parts[1:], "Cargo.lock")
            own = [f"--manifest-path={manifest}", config(LOCK_FILE, lock)]
            done = run_tool([*command, *own], project.folder, env)
        tree = done.stdout.replace(str(Path(temporary, "links")), project.root.anchor.rstrip("/\\"))
    return _read(tree) if done.status == 0 else Resolution()


def _excluding_others(project: Project, packages: Sequence[Package]) -> list[str]:
    others = {package.name for package in project.packages} - {p.name for p in packages}
    return ["--workspace", *(f"--exclude={name}" for name in sorted(others))]


def _linked_copy(project: Project, temporary: Path) -> Path | None:
    """Mirrors the workspace with links, where Cargo can write a lock file. Returns its manifest."""
    inner, root = project.root / "Cargo.lock", project.root
    for folder in (root, *root.parents):
        copy = temporary / "links" / folder.relative_to(folder.anchor)
        copy.mkdir(parents=True, exist_ok=True)
        # Windows may forbid links, and a folder above the workspace may not be readable.
        with contextlib.suppress(OSError):
            for entry in set(folder.iterdir()) - {inner}:
                (copy / entry.name).symlink_to(entry, entry.is_dir())
        inner = folder
    copy = temporary / "links" / root.relative_to(root.anchor)
    if (root / "Cargo.lock").is_file():
        shutil.copyfile(root / "Cargo.lock", copy / "Cargo.lock")
    manifests = (folder / "Cargo.toml" for folder in (project.folder, *project.folder.parents))
    linked = (copy / path.relative_to(root) for path in manifests if path.is_relative_to(root))
    return next((path for path in (*linked, copy / "Cargo.toml") if path.is_file()), None)


def _read(tree: str) -> Resolution:
    dependencies: dict[str, set[str]] = {}
    features: dict[str, list[set[str]]] = {}
    above: list[str] = []
    places: dict[str, set[str]] = {}
    for depth, enabled, name, version, place in _LINE.findall(tree):
        above[int(depth) :] = [spec := f"{name}@{version}"]
        places.setdefault(spec, set()).add(place)
        dependencies.setdefault(spec, set())
        features.setdefault(spec, []).append(set(enabled.split(",")))
        for parent in above[-2:-1]:
            dependencies[parent].add(spec)
    ambiguous = {spec for spec, own in places.items() if len(own) > 1}
    return Resolution(dependencies, features, set(_ORIGIN.findall(tree)), ambiguous)
