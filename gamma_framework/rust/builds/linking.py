"""Links programs of Gamma's own with a guarded library, by varying the command that compiled it."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from gamma_framework.api import CompilerMessage
from gamma_framework.ground.host.rust_sources import runtime_sources
from gamma_framework.ground.host.tools import run_tool
from gamma_framework.ground.model.trial import Launch

_VALUED = {"--crate-name", "--crate-type", "--out-dir", "--cfg", "--check-cfg", "--extern"}
_VALUED |= {"--target", "--cap-lints", "-C", "-L", "-l", "-Z"}
_OUTPUT = ("--emit=", "--out-dir=", "--json=", "--error-format=", "--crate-type=", "--force-warn=")
_FOR_LINKING = ("--extern=", "--target=", "-L", "-Clink", "-Ctarget-", "-Crelocation", "-Cprefer")
_FOR_RUSTDOC = ("--crate-name=", "--edition=", "--cfg=", "--extern=", "--target=", "-L")


def _words(argv: Sequence[str]) -> Iterator[str]:
    """Each option joined with its value."""
    words = iter(argv)
    for word in words:
        yield f"{word}{'=' * word.startswith('--')}{next(words)}" if word in _VALUED else word


class Linker:
    def __init__(self, library: Launch | None, rustc: str, folder: Path, tools: Path) -> None:
        """`library` is rustc's command for it. `tools` has the runtime and the search."""
        self._rustc, self._folder, self._tools = rustc, folder, tools
        self._launch = library or Launch((rustc, f"-L{tools / 'host'}"), str(folder), os.environ)
        self._options = list(_words(self._launch.argv[1:]))
        self._env = {k: v for k, v in self._launch.env.items() if not k.endswith("MAKEFLAGS")}
        self._env.pop("GAMMA_SLOT", None)
        self._name = next((b for a, b in pairwise(self._launch.argv) if a == "--crate-name"), "")

    def _run(self, *argv: str | Path, **variables: str) -> Any:
        return run_tool(argv, Path(self._launch.cwd), self._env | variables)

    def _kept(self, starts: tuple[str, ...]) -> list[str]:
        return [word for word in self._options if word.startswith(starts)]

    def describe(self, rustdoc: str) -> Any:
        if not self._name:
            return None
        root = next(word for word in self._options if not word.startswith("-"))
        options = "-Zunstable-options", "--output-format=json", "--cap-lints=allow", "-o"
        command = rustdoc, root, *self._kept(_FOR_RUSTDOC), "--crate-type=lib", *options
        self._run(*command, self._folder, RUSTC_BOOTSTRAP="1").checked(
            f"rustdoc cannot list the functions of `{self._name}`"
        )
        return json.loads((self._folder / f"{self._name}.json").read_bytes())

    @cached_property
    def _optimised(self) -> list[str]:
        """With all its checks still on, and with the lines that a backtrace needs."""
        if not self._name:
            return []
        dropped = (*_OUTPUT, "-Cincremental=", "-Cdebuginfo=", "-Cextra-filename=", "-Cstrip=")
        kept = [word for word in self._options if not word.startswith(dropped)]
        is_optimised = any(word.startswith(("-O", "-Copt-level=")) for word in kept)
        faster = [] if is_optimised else ["-Copt-level=1", "-Cdebug-assertions=on"]
        own = "--crate-type=rlib", "-Cmetadata=search", "-Cdebuginfo=1", "-o"
        library = self._folder / f"lib{self._name}.rlib"
        self._run(self._rustc, *faster, *kept, *own, library).checked(
            f"`{self._name}` does not compile with optimisation"
        )
        return [f"--extern={self._name}={library}"]

    @cached_property
    def _search(self) -> str:
        library, partial = self._tools / "libgamma_search.rlib", self._tools / "libpartial.rlib"
        if not library.exists():
            source = runtime_sources() / "search" / "src" / "lib.rs"
            runtime = (w.replace("__gamma_rt", "gamma_rt") for w in self._kept(("--extern=__",)))
            named = next(runtime, f"--extern=gamma_rt={self._tools / 'host' / 'libgamma_rt.rlib'}")
            options = "--edition=2021", "--crate-type=rlib", "--crate-name=gamma_search", "-O"
            self._run(
                self._rustc, source, *options, named, *self._kept(("--target=",)), "-o", partial
            ).checked("Gamma's search does not compile with this toolchain")
            partial.replace(library)
        return f"--extern=gamma_search={library}"

    def link(self, source: Path, check: bool) -> list[CompilerMessage]:
        # Cargo starts a library's build as soon as the metadata of its dependencies is there.
        options = [word.replace(".rmeta", ".rlib") for word in self._kept(_FOR_LINKING)]
        options += ["--edition=2021", "--cap-lints=allow", "--error-format=json", "--out-dir"]
        output = [str(source.parent), *["--emit=metadata"] * check]
        done = self._run(self._rustc, source, self._search, *self._optimised, *options, *output)
        lines = (json.loads(line) for line in done.stderr.split("\n") if line.startswith("{"))
        return [
            CompilerMessage(span["file_name"], span["line_start"], True, message["message"])
            for message in lines
            if message["level"] == "error"
            for span in message["spans"] or [{"file_name": "", "line_start": 0}]
        ]
