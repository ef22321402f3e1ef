"""Which package and target each changed file belongs to, whatever the platform and features."""

import os
import re
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from attrs import frozen

from gamma_framework.ground.model.project import Package, Project, Target
from gamma_framework.ground.syntax.cfg import ANY_BUILD
from gamma_framework.rust.discovery.modules import ModuleFinder, SourceFile

# A macro call at the start of a line may define the test that its first word names.
_DEFINITION = re.compile(rb"\bfn\s+(?:r#)?(\w+)|^\w+!\s*[({]\s*(\w+)", re.MULTILINE)
_BETWEEN_ITEMS = re.compile(rb"\s*(#|//|[})\];\s]*$)")


@frozen
class Owner:
    package: Package
    target: Target
    file: SourceFile
    """Its `conditions` hold every `cfg` above it, since none is decided."""


def find_owners(
    project: Project,
    paths: Collection[str],
    hidden: Mapping[str, Sequence[str]] | None = None,
    products_only: bool = False,
) -> dict[str, Owner]:
    """For those of `paths` that a target includes. The nearest targets are read first."""
    wanted = {path for path in paths if not path.startswith("../")}
    finder, owners = ModuleFinder(project.root, None, hidden), {}
    targets = [
        (p, t) for p in project.packages for t in p.targets if t.is_product or not products_only
    ]

    def nearness(pair: tuple[Package, Target]) -> tuple[int, bool, bool]:
        target = pair[1]
        shared = (os.path.commonpath([target.root, project.root / path]) for path in wanted)
        return max(map(len, shared)), target.is_library, target.is_product

    while wanted and targets:
        targets.remove(nearest := max(targets, key=nearness))
        # A test may include a file of the library, which then still belongs to the library.
        products = [pair for pair in targets if pair[0] is nearest[0] and pair[1].is_product]
        for package, target in (*products * (not nearest[1].is_product), nearest):
            for file in finder.target_files(package, target, ANY_BUILD):
                if file.path in wanted:
                    wanted.remove(file.path)
                    owners[file.path] = Owner(package, target, file)
    return owners


def packages_of_unowned(
    project: Project, paths: Collection[str], owned: Collection[str]
) -> set[str]:
    """The members whose folders hold Rust files that only the compiler could place."""
    members = {package.manifest.parent: package.name for package in project.packages}
    files = (Path(path) for path in paths if path not in owned and not path.startswith("../"))
    rust = (project.root / p for p in files if p.suffix == ".rs" and "tests" not in p.parts)
    folders = (
        next(f for f in p.parents if f == project.root or (f / "Cargo.toml").is_file())
        for p in rust
        if p.is_file()
    )
    return {members[folder] for folder in folders if folder in members}


def changed_names(root: Path, changed: Mapping[str, Collection[int]]) -> set[str]:
    """The names of the functions and tests that seem to hold the changed lines."""
    names = set()
    for path, numbers in changed.items():
        source = (root / path).read_bytes() if (root / path).is_file() else b""
        found = list(_DEFINITION.finditer(source))
        starts, end = [definition.start() for definition in found], 0
        for number, line in enumerate(source.split(b"\n"), 1):
            end += len(line) + 1
            at = bisect_right(starts, end - 1) if number in numbers else 0
            if at and not _BETWEEN_ITEMS.match(line):
                names.add((found[at - 1][1] or found[at - 1][2]).decode())
    return names
