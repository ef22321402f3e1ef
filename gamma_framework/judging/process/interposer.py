"""Builds the interposer, for a backend that protects files from inside each process."""

import os
import shutil
import sys
from pathlib import Path

import blake3
from attrs import frozen

from gamma_framework.ground.host.parallel import in_background
from gamma_framework.ground.host.rust_sources import runtime_sources
from gamma_framework.ground.host.tools import run_tool

_LIBRARY = "gamma_interposer" + {"win32": ".dll", "darwin": ".dylib"}.get(sys.platform, ".so")
_WRITER = "gamma_write.exe" if sys.platform == "win32" else "gamma_write"
_FLAGS = ("--edition=2021", "--cap-lints=allow", "-Ccodegen-units=1")
# Where programs are static by default, rustc would otherwise refuse to make a shared library.
_LINKING = ("-Ctarget-feature=-crt-static",) if sys.platform == "linux" else ()
_FAILURE = "Gamma's interposer does not compile with this toolchain"
_PRELOADS = ("LD_PRELOAD", "DYLD_INSERT_LIBRARIES")
_VARIABLES = ("GAMMA_CHECKER", "GAMMA_TREE_SLOT")


@frozen
class Interposer:
    library: Path
    """For `WritePolicy.interposer`."""
    writer: Path
    """A Rust program that writes to each file that it is given."""


def build_interposer(store: Path, temporary: Path, cwd: Path) -> Interposer:
    """The build is kept in `store`, and offered in `temporary`. `cwd` selects the toolchain."""
    sources, hasher = runtime_sources() / "interposer" / "src", blake3.blake3()
    for path in sorted(sources.rglob("*.rs")):
        hasher.update(path.read_bytes())
    folder = store / hasher.hexdigest(6)
    if not (done := folder / "done").exists():
        shutil.rmtree(store, ignore_errors=True)
        folder.mkdir(parents=True)
        rustc = [os.environ.get("RUSTC", "rustc"), *_FLAGS, "--out-dir", str(folder)]
        writer = in_background(
            run_tool, [*rustc, "--crate-name=gamma_write", str(sources / "write.rs")], cwd
        )
        options = ["--crate-name=gamma_interposer", "--crate-type=cdylib", "-Cpanic=abort"]
        library = run_tool([*rustc, *options, *_LINKING, "-Copt-level=1", sources / "lib.rs"], cwd)
        writer.result().checked(_FAILURE)
        library.checked(_FAILURE)
        done.touch()
    if sys.platform == "win32":
        return Interposer(folder / _LIBRARY, folder / _WRITER)
    # The loader splits its variable at spaces and colons, which the path of `store` may have.
    (link := temporary / _LIBRARY).symlink_to(folder / f"lib{_LIBRARY}")
    return Interposer(link, folder / _WRITER)


def remove_interposer(env: dict[str, str]) -> None:
    """An environment that was recorded inside a trial names the interposer of that trial."""
    if _VARIABLES[0] not in env:
        return
    for name in _VARIABLES:
        env.pop(name, None)
    for name in _PRELOADS:
        if others := [p for p in env.pop(name, "").split(":") if p and not p.endswith(_LIBRARY)]:
            env[name] = ":".join(others)
