"""The packages that Cargo would build, though the tests that are about to run do not use them.

The wrapper leaves empty files in their place: see `gamma_rt/wrapper/src/spare.rs`.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from attrs import Factory, frozen

from gamma_framework.ground.model.project import Dependency, Package, Project
from gamma_framework.rust.cargo.resolution import Resolution

_NOT_TESTS = ("bench", "example", "custom-build")


@frozen
class Skipped:
    """By `NAME@VERSION`, which targets are not built: `all` or `tests`."""

    unused: Mapping[str, str] = Factory(dict)
    """Only benches and examples seem to use these. It is a guess, which the compiler checks."""
    other_members: Mapping[str, str] = Factory(dict)
    """The members whose tests are not wanted, and the packages that only they depend on."""


def skipped_packages(project: Project, resolution: Resolution, tested: Collection[str]) -> Skipped:
    """`tested` names the members whose tests are built."""
    graph = resolution.dependencies
    members = {package.spec: package for package in project.packages if package.spec in graph}
    roots = {spec for spec, package in members.items() if package.name in tested}

    def needed(idle_in_roots: Callable[[Package], set[Dependency]]) -> set[str]:
        found, waiting = set(roots), list(roots)
        while waiting:
            spec, idle = waiting.pop(), set()
            if package := members.get(spec):
                unused = idle_in_roots(package) if spec in roots else _development(package)
                used = set(package.dependencies) - unused
                idle = {d.package for d in unused} - {d.package for d in used}
            reached = {other for other in graph[spec] if other.partition("@")[0] not in idle}
            waiting += reached - found
            found |= reached
        return found

    listed = needed(lambda _: set())
    return Skipped(
        dict.fromkeys(sorted(listed - needed(_unnamed)), "all"),
        {
            **dict.fromkeys(sorted(members.keys() - roots), "tests"),
            **dict.fromkeys(sorted(graph.keys() - listed), "all"),
        },
    )


def _development(package: Package) -> set[Dependency]:
    return {dependency for dependency in package.dependencies if dependency.development}


def _unnamed(package: Package) -> set[Dependency]:
    """Its development dependencies that no test, doctest or library code seems to name."""
    left = _development(package)
    for path in _texts(package) if left else ():
        text = path.read_bytes() if os.access(path, os.R_OK) and path.is_file() else b""
        left = {d for d in left if not _names(text, d.alias.replace("-", "_").encode())}
        if not left:
            break
    return left


def _names(text: bytes, crate: bytes) -> bool:
    use = rb"\b%b\s*::|\b(?:use|crate)\s+(?:::)?%b\b" % (re.escape(crate), re.escape(crate))
    return crate in text and bool(re.search(use, text))


def _texts(package: Package) -> Iterator[Path]:
    folders = {t.root.parent for t in package.targets if t.test or t.kind not in _NOT_TESTS}
    yield from package.manifest.parent.glob("*.md")
    for top in folders:
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if name != "target" and not name.startswith(".")]
            yield from (Path(folder, name) for name in names if name.endswith((".rs", ".md")))
