"""All that a verdict may rest on beside Rust source. No digest holds a path of this machine."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import blake3
from attrs import asdict, evolve, frozen

from gamma_framework import __version__
from gamma_framework.ground.host import links
from gamma_framework.rust.discovery.scope import BuildScope
from gamma_framework.rust.instrument.runtime import runtime_key
from gamma_framework.rust.reuse.code_digests import digest_of
from gamma_framework.rust.workspace.git import tracked_though_ignored
from gamma_framework.rust.workspace.inventory import REPOSITORIES, inventory

_VARIABLE = re.compile(
    r"(CARGO_(ENCODED_|BUILD_)?)?RUST(DOC)?FLAGS|CARGO_(PROFILE_.*|TARGET_.*_(RUSTFLAGS|RUNNER))"
    r"|RUST_(MIN_STACK|TEST_.*|LOG)|RUSTC_BOOTSTRAP|(PROPTEST|QUICKCHECK|NEXTEST|LC)_.*"
    r"|TZ|LANG|NO_COLOR|CLICOLOR.*|C(XX)?FLAGS"
)
_QUOTED_NAME = re.compile(rb'"([A-Z][A-Z0-9_]+)"')
_INCLUDED = re.compile(rb'(?:include\w*!\s*\(|path\s*=)\s*"(\.\./[^"\n]*)"')
_ANY_MARKDOWN = re.compile(rb'\*\.md"|"\.?md"')
# Unless the code names them, no test reads these.
_FOR_PEOPLE = re.compile(
    r"(?!(.*/)?(tests?|src)/)(.*\.md|(.*/)?(LICEN[CS]E|COPYING)[^/]*|\.git(hub|lab)[-/].*)"
    r"|(.*/)?\.git(ignore|attributes)|gamma\.toml|gamma-hints\.yaml"
)
_CARGO_TABLES = ("build", "target", "profile", "env", "patch", "paths")


@frozen
class Inputs:
    rust: Mapping[str, bytes]
    """By path from the workspace root."""
    others: Mapping[str, str]
    """A digest of each other kind of input, by its name in plain words."""


def read_inputs(scope: BuildScope, sources: Mapping[str, bytes], cache: Path) -> Inputs:
    """`sources` are the files that discovery has read, which may have changed since."""
    root = scope.project.root
    excluded, needed = (
        {scope.project.target_dir, scope.artifacts, cache},
        tracked_though_ignored(root),
    )
    files = dict(_files(root, {*sources, *needed}, excluded, ignored=True))
    rust = {f: _content(path) for f, path in files.items() if f.endswith(".rs")} | dict(sources)
    manifests = (_content(path) for f, path in files.items() if f.endswith("Cargo.toml"))
    code, resolution = b"\n".join(rust.values()), scope.resolution.result()
    # A manifest names the README, which is no sign that a test reads it.
    named = code + b"".join(re.sub(rb"(?m)^(readme|license\S*) *=.*", b"", m) for m in manifests)
    data = {f: path for f, path in files.items() if f not in rust and _may_be_read(f, named)}
    for file, text in rust.items():
        for found in _INCLUDED.findall(text):
            if not (
                path := (root / file).parent.joinpath(os.fsdecode(found)).resolve()
            ).is_relative_to(root):
                data[os.path.relpath(path, root)] = path
    outside = sorted(folder for folder in resolution.folders if not folder.is_relative_to(root))
    linked = [(os.path.relpath(d, root), _digests(dict(_files(d, (), (), False)))) for d in outside]
    toolchain, quoted = scope.toolchain.result(), {n.decode() for n in _QUOTED_NAME.findall(code)}
    variables = {n: v for n, v in os.environ.items() if n in quoted or _VARIABLE.fullmatch(n)}
    return Inputs(
        rust,
        {
            "Gamma's version": digest_of((__version__, runtime_key(""))),
            "the toolchain": digest_of(
                (toolchain.version, toolchain.target, sorted(map(str, toolchain.cfg)))
            ),
            "the dependencies or features": digest_of((resolution.describe(), linked)),
            "the settings": digest_of((*_settings(scope), *_cargo_settings(root))),
            "the environment": digest_of(sorted(variables.items())),
            "a manifest or data file": _digests(data),
        },
    )


def _files(
    root: Path, needed: Collection[str], excluded: Collection[Path], ignored: bool
) -> Iterator[tuple[str, Path]]:
    for name, entry in inventory(root, needed, excluded, ignored):
        if entry.name in REPOSITORIES:
            continue
        if entry.is_file():
            yield name, Path(entry.path)
        elif links.is_link(entry) and not root.is_relative_to(Path(entry.path).resolve()):
            for folder, _, names in os.walk(entry.path):
                paths = (Path(folder, own) for own in names)
                yield from ((path.relative_to(root).as_posix(), path) for path in paths)


def _may_be_read(file: str, code: bytes) -> bool:
    if not _FOR_PEOPLE.fullmatch(file):
        return True
    is_named = os.fsencode(file.rpartition("/")[2]) + b'"' in code
    return is_named or (file.endswith(".md") and bool(_ANY_MARKDOWN.search(code)))


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _digests(files: Mapping[str, Path]) -> str:
    def of(path: Path) -> str:
        try:
            return blake3.blake3().update_mmap(path).hexdigest() if path.is_file() else ""
        except OSError:
            return ""

    return digest_of((name, of(path)) for name, path in sorted(files.items()))


def _settings(scope: BuildScope) -> Iterator[object]:
    settings, project = scope.settings, scope.project
    yield evolve(settings.tests, jobs=None, allow_write=()), len(settings.tests.allow_write)
    yield settings.features, settings.build.profile, settings.build.cargo_args, settings.harness
    yield asdict(settings.memory) | {"no_relaunch": None}, settings.plugin_options
    yield scope.members.tested, scope.members.built, os.path.relpath(project.folder, project.root)


def _cargo_settings(root: Path) -> Iterator[object]:
    """From the files above the workspace, less what only says where to fetch and build."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for folder in dict.fromkeys((*(above / ".cargo" for above in root.parents), home)):
        for text in filter(None, (_content(folder / n) for n in ("config.toml", "config"))):
            try:
                tables = tomllib.loads(text.decode("utf-8-sig"))
            except ValueError:
                yield text
            else:
                yield from ((name, tables[name]) for name in _CARGO_TABLES if name in tables)
