"""What every verdict rests on, and no trial or build is seen to read."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

from attrs import asdict, evolve

from gamma_framework import __version__
from gamma_framework.rust.discovery.scope import BuildScope
from gamma_framework.rust.instrument.runtime import runtime_key
from gamma_framework.rust.reuse.code_digests import digest_of
from gamma_framework.rust.workspace.inventory import REPOSITORIES, inventory

# Cargo and nextest take these from a list of all variables, so they never ask for one by name.
_OF_TOOLS = re.compile(
    r"(CARGO_(ENCODED_|BUILD_)?)?RUST(DOC)?FLAGS|CARGO_(PROFILE_.*|TARGET_.*_(RUSTFLAGS|RUNNER|LINKER))"
    r"|RUSTC_BOOTSTRAP|NEXTEST_.*"
)
_CARGO_TABLES = ("build", "target", "profile", "env", "patch", "paths")


def read_inputs(scope: BuildScope) -> dict[str, str]:
    """A digest of each, by its name in plain words. None holds a path of this machine."""
    project, resolution, toolchain = (
        scope.project,
        scope.resolution.result(),
        scope.toolchain.result(),
    )
    outside = sorted(
        folder for folder in resolution.folders if not folder.is_relative_to(project.root)
    )
    linked = [(os.path.relpath(folder, project.root), *_files(folder)) for folder in outside]
    manifests = [project.root / "Cargo.toml", *(package.manifest for package in project.packages)]
    # Cargo finds a build script that no manifest names.
    scripts = [p.name for p in project.packages if any(t.kind == "custom-build" for t in p.targets)]
    compiler = toolchain.version, toolchain.target, sorted(map(str, toolchain.cfg))
    return {
        "Gamma's version": digest_of((__version__, runtime_key(""))),
        "the toolchain": digest_of(compiler),
        "the dependencies or features": digest_of((resolution.describe(), linked)),
        "the settings": digest_of((*_settings(scope), *_cargo_settings(project.folder))),
        "the environment": digest_of(
            sorted(p for p in os.environ.items() if _OF_TOOLS.fullmatch(p[0]))
        ),
        "a manifest": digest_of((*map(_content, manifests), *scripts)),
    }


def _files(folder: Path) -> Iterator[str]:
    """Of a dependency that may have been built before its reads were recorded."""
    for name, entry in inventory(folder, (), (), ignored=False):
        if entry.name not in REPOSITORIES and entry.is_file():
            yield digest_of((name, _content(Path(entry.path))))


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _settings(scope: BuildScope) -> Iterator[object]:
    settings, project = scope.settings, scope.project
    yield evolve(settings.tests, jobs=None, allow_write=()), len(settings.tests.allow_write)
    yield settings.features, settings.build.profile, settings.build.cargo_args, settings.harness
    yield asdict(settings.memory) | {"no_relaunch": None}, settings.plugin_options
    yield scope.members.tested, scope.members.built, os.path.relpath(project.folder, project.root)


def _cargo_settings(root: Path) -> Iterator[object]:
    """From its files, less what only says where to fetch and build."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for folder in dict.fromkeys((*(above / ".cargo" for above in (root, *root.parents)), home)):
        for text in filter(None, (_content(folder / n) for n in ("config.toml", "config"))):
            try:
                tables = tomllib.loads(text.decode("utf-8-sig"))
            except ValueError:
                yield text
            else:
                yield from ((name, tables[name]) for name in _CARGO_TABLES if name in tables)
