"""The packages that Cargo would build for the tests, though only benches or examples use them.

This is a guess from the text. The compiler checks it: see `gamma_rt/wrapper/src/spare.rs`.
"""

import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from gamma_framework.cargo.features import Features, resolve_features
from gamma_framework.model.project import Dependency, Package, Project

_NOT_TESTS = ("bench", "example", "custom-build")


def unused_packages(project: Project, options: Features) -> tuple[str, ...]:
    """`NAME@VERSION` of each. They do not depend on the selection, so a warm build stays fresh."""
    unnamed = {package.spec: _unnamed(package) for package in project.packages}
    if not any(unnamed.values()):
        return ()
    features = resolve_features(project.packages, project.packages, options)
    idle = {p.spec: _idle(p, unnamed[p.spec], features[p.name]) for p in project.packages}
    graph = _locked(project.root / "Cargo.lock")
    needed, frontier = set(idle), list(idle)
    if not needed <= graph.keys():
        return ()
    while frontier:
        spec = frontier.pop()
        reached = {d for d in graph[spec] if d.partition("@")[0] not in idle.get(spec, ())}
        frontier += reached - needed
        needed |= reached
    return tuple(sorted(graph.keys() - needed))


def _locked(path: Path) -> Mapping[str, set[str]]:
    """What each package depends on. It is for Cargo to complain of a bad lock file."""
    try:
        entries = tomllib.loads(path.read_text(encoding="utf-8-sig"))["package"]
        specs = [f"{entry['name']}@{entry['version']}" for entry in entries]
        # A dependency's version is given only if the file has several.
        by_name = {entry["name"]: entry["version"] for entry in entries}
        graph: dict[str, set[str]] = {spec: set() for spec in specs}
        for spec, entry in zip(specs, entries, strict=True):
            for name, *rest in map(str.split, entry.get("dependencies", ())):
                graph[spec].add(f"{name}@{rest[0] if rest else by_name[name]}")
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    return graph if all(needs <= graph.keys() for needs in graph.values()) else {}


def _idle(
    package: Package, unnamed: set[Dependency], features: Mapping[str, bool | None]
) -> set[str]:
    """The packages that it lists and does not use. A lock file has the optional ones too."""
    lists = (package.features[name] for name, state in features.items() if state is not False)
    enabled = {entry.removeprefix("dep:").partition("/")[0] for own in lists for entry in own}
    listed = set(package.dependencies)
    used = {d for d in listed - unnamed if d.alias in enabled or not d.optional}
    return {d.package for d in listed} - {d.package for d in used}


def _unnamed(package: Package) -> set[Dependency]:
    """Its development dependencies that no test, doctest or library code seems to name."""
    left = {d for d in package.dependencies if d.development}
    for path in _texts(package) if left else ():
        text = path.read_bytes()
        left = {d for d in left if not _names(text, d.alias.replace("-", "_").encode())}
        if not left:
            break
    return left


def _names(text: bytes, crate: bytes) -> bool:
    use = rb"\b%b\s*::|\b(?:use|crate)\s+(?:::)?%b\b" % (re.escape(crate), re.escape(crate))
    return crate in text and bool(re.search(use, text))


def _texts(package: Package) -> Iterator[Path]:
    folders = {t.root.parent for t in package.targets if t.test or t.kind not in _NOT_TESTS}
    files = (*package.manifest.parent.glob("*.md"), *_under(folders))
    return (path for path in files if os.access(path, os.R_OK) and path.is_file())


def _under(folders: Iterable[Path]) -> Iterator[Path]:
    for top in folders:
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if name != "target" and not name.startswith(".")]
            yield from (Path(folder, name) for name in names if name.endswith((".rs", ".md")))
