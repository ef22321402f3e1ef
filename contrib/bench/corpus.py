"""The published crates that the benchmark runs on, fetched through Cargo."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from bench.errors import BenchError

SETS = {
    "core": {
        "strsim": "0.11.1",
        "rustc-demangle": "0.1.28",
        "lexopt": "0.3.2",
        "fixedbitset": "0.5.9",
        "semver": "1.0.28",
    },
    "wide": {
        "anyhow": "1.0.105",
        "thiserror": "2.0.24",
        "bytes": "1.12.2",
        "indexmap": "2.15.0",
        "arrayvec": "0.7.9",
        "lru": "0.19.2",
        "humantime": "2.4.0",
        "walkdir": "3.1.1",
        "xmlparser": "0.13.6",
        "async-channel": "2.5.0",
    },
    "apps": {"hexyl": "0.17.0", "http": "1.6.0", "textwrap": "0.16.4"},
    "parsers": {"url": "2.5.7"},
    "macros": {"indoc": "2.0.9", "displaydoc": "0.2.7"},
    "large": {"regex-syntax": "0.8.12"},
    "real": {"fd-find": "10.5.0", "hexyl": "0.17.0", "http": "1.6.0", "regex-syntax": "0.8.12"},
}
_VERSIONS = {name: version for members in SETS.values() for name, version in members.items()}
# Each would let one run reuse the build output of another.
_SHARED_BUILDS = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")


@frozen
class Crate:
    name: str
    origin: str
    """`NAME@VERSION`, or the absolute path of a workspace."""


@frozen
class Copy:
    """A crate with no build output, and an environment with no tool cache."""

    root: Path
    environment: dict[str, str]


def crate_named(word: str) -> Crate:
    if word in _VERSIONS:
        return Crate(word, f"{word}@{_VERSIONS[word]}")
    if Path(word, "Cargo.toml").is_file():
        folder = Path(word).resolve()
        return Crate(folder.name, str(folder))
    if "@" in word:
        return Crate(word.partition("@")[0], word)
    raise BenchError(
        f"`{word}` is not a Cargo workspace, NAME@VERSION or one of {', '.join(_VERSIONS)}"
    )


def fetch(crate: Crate, into: Path) -> Path:
    """Unpacks a crate and downloads its dependencies, so that no measurement includes that."""
    into.mkdir(parents=True, exist_ok=True)
    if Path(crate.origin).is_absolute():
        root = into / crate.name
        shutil.copytree(crate.origin, root, ignore=shutil.ignore_patterns("target", ".git"))
    else:
        stem = crate.origin.replace("@", "-")
        if not _archives(stem):
            _cargo(into, "info", crate.origin)
        if not (archives := _archives(stem)):
            raise BenchError(f"Cargo's download cache has no {stem}.crate; give the full version")
        # Python's `tarfile` cannot keep an archive inside its folder before 3.11.4.
        subprocess.run(["tar", "-xzf", archives[0]], cwd=into, check=True)
        root = into / stem
    _cargo(root, "fetch")
    return root


@contextlib.contextmanager
def fresh_copy(pristine: Path) -> Iterator[Copy]:
    with tempfile.TemporaryDirectory(prefix="gamma-bench-") as name:
        folder = Path(name).resolve()
        shutil.copytree(pristine, folder / pristine.name)
        (folder / "tmp").mkdir()
        environment = {key: value for key, value in os.environ.items() if key not in _SHARED_BUILDS}
        environment |= {
            "XDG_CACHE_HOME": str(folder / "cache"),
            "TMPDIR": str(folder / "tmp"),
            "RUSTC_WRAPPER": "",
            "RUST_BACKTRACE": "0",
            "CARGO_NET_OFFLINE": "true",
        }
        yield Copy(folder / pristine.name, environment)


@contextlib.contextmanager
def fetched_copy(crate: Crate) -> Iterator[Copy]:
    with (
        tempfile.TemporaryDirectory(prefix="gamma-bench-") as folder,
        fresh_copy(fetch(crate, Path(folder))) as copy,
    ):
        yield copy


def _archives(stem: str) -> list[Path]:
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    return sorted(home.glob(f"registry/cache/*/{stem}.crate"))


def _cargo(folder: Path, *args: str) -> None:
    done = subprocess.run(["cargo", *args], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(f"`cargo {' '.join(args)}` failed:\n{done.stderr.strip()}")
