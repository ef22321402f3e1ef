"""Runs Cargo on an empty package, to see the effect of the user's Cargo configuration.

This saves Gamma from parsing that configuration. Cargo takes it from the working directory,
wherever the package is.
"""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.ground.host.tools import run_tool
from gamma_framework.ground.model.trial import Completed
from gamma_framework.rust.cargo.arguments import LOCK_FILE, SETTINGS, config, only
from gamma_framework.rust.cargo.metadata import cargo

NAME = "gamma_probe"
_FILES = {
    "Cargo.toml": f"""
        package = {{ name = "{NAME}", version = "0.0.0", edition = "2021" }}
        lib = {{ path = "lib.rs", test = false }}
        test = [{{ name = "environment", path = "environment.rs", harness = false }}]
        workspace = {{}}
    """,
    "lib.rs": "#![no_std]",
    "environment.rs": r"""
        fn main() {
            for (name, value) in std::env::vars_os() {
                print!("\0{}={}\0", name.to_string_lossy(), value.to_string_lossy());
            }
        }
    """,
}
# An older Cargo warns of Gamma's own arguments, which would only confuse in an error message.
_UNKNOWN_SETTING = re.compile(
    r"^warning: .*`(resolver|resolver\.lockfile-path|build\.warnings)`.*\n", re.MULTILINE
)
_COMMAND = re.compile(r"^ +Running `(.*)`\r?$", re.MULTILINE)


@frozen
class ProbePackage:
    folder: Path
    cwd: Path
    cargo_args: Sequence[str]

    def cargo(self, command: str, *arguments: str) -> Completed:
        target = str(self.folder / "target")
        env = {
            **os.environ,
            "CARGO_TARGET_DIR": target,
            "CARGO_BUILD_BUILD_DIR": target,
            # Gamma never replaces the workspace wrapper. Turning it off here leaves `RUSTC_WRAPPER`
            # as the only program before rustc in the command.
            "RUSTC_WORKSPACE_WRAPPER": "",
        }
        own = config(LOCK_FILE, self.folder / "Cargo.lock"), config("build.warnings", "warn")
        settings = only(SETTINGS, self.cargo_args)
        return self._run(self.folder, [command, *settings, *own, *arguments], env)

    def ask(self, *arguments: str) -> tuple[Completed, Path]:
        """For a command that writes nothing, and so can have the user's own folders.

        Also gives the folder of its package, which never has a lock file.
        """
        command = [*arguments, *only(("--config", "-Z"), self.cargo_args)]
        return self._run(folder := self.folder / "unlocked", command, os.environ), folder

    def _run(self, folder: Path, arguments: Sequence[str], env: Mapping[str, str]) -> Completed:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in _FILES.items():
            if not (folder / name).exists():
                (folder / name).write_text(text, encoding="utf-8")
        command, *rest = arguments
        options = ["--verbose", "--color=never", f"--manifest-path={folder / 'Cargo.toml'}"]
        done = run_tool([cargo(), command, *options, *rest], self.cwd, env)
        return evolve(done, stderr=_UNKNOWN_SETTING.sub("", done.stderr))


def commands(done: Completed) -> list[list[str]]:
    """The words of each command that Cargo ran."""
    return list(map(_words, _COMMAND.findall(done.stderr)))


def _words(line: str) -> list[str]:
    """Cargo quotes the arguments, but not the program, whose path may have spaces."""
    starts = list(accumulate(line.split(" "), "{} {}".format))
    program = next(filter(shutil.which, starts), starts[0])
    if os.name == "nt":
        return [program, *(w.strip("\"'") for w in shlex.split(line[len(program) :], posix=False))]
    return [program, *shlex.split(line[len(program) :])]
