"""How Cargo starts tests in a folder: the runner, rustdoc, the environment and the paths."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from gamma_framework.ground.host.parallel import in_background
from gamma_framework.rust.cargo.probe import ProbePackage, commands


@frozen
class RunnerSetup:
    rustdoc: str
    runner: tuple[str, ...]
    """What Cargo starts test executables with."""
    runner_is_text: bool
    """Whether the configuration has a string, which Cargo will not replace with a list."""
    paths: Mapping[str, Path]
    """The variables that the configuration sets to an absolute path."""
    rustup_toolchain: str = ""
    """rustup may choose it by the folder's path, which a copy does not share."""
    has_target_folder: bool = False
    """This and the next say whether the user has chosen one."""
    has_build_folder: bool = False
    lock_file: Path | None = None
    """If it is not beside the manifest."""


def find_runner(probe: ProbePackage, target: str) -> RunnerSetup:
    """Ignores a compile error in the probe: the workspace's build will fail too, and report it."""
    places = in_background(_places, probe)
    done = probe.cargo("test", "--no-fail-fast")
    ran = commands(done)
    runner = next((words[:-1] for words in ran if "--crate-name" not in words), [])
    rustdoc = (words[0] for words in ran if "--test-run-directory" in words)
    as_list = f'--config=target."{target}".runner=["recorder"]'
    variables = re.findall("\0([^\0=]+)=([^\0]*)\0", done.stdout)
    added = {name: Path(value) for name, value in variables if name not in os.environ}
    has_target_folder, has_build_folder, lock_file = places.result()
    return RunnerSetup(
        rustdoc=next(rustdoc, os.environ.get("RUSTDOC", "rustdoc")),
        runner=tuple(runner),
        runner_is_text=bool(runner) and probe.cargo("test", "--no-run", as_list).status != 0,
        paths={
            name: Path(os.path.normpath(path))
            for name, path in added.items()
            if path.is_absolute() and not path.is_relative_to(probe.folder)
        },
        rustup_toolchain=dict(variables).get("RUSTUP_TOOLCHAIN", ""),
        has_target_folder=has_target_folder,
        has_build_folder=has_build_folder,
        lock_file=lock_file,
    )


def _places(probe: ProbePackage) -> tuple[bool, bool, Path | None]:
    described, folder = probe.ask("metadata", "--no-deps", "--format-version=1")
    metadata = json.loads(described.stdout or "{}")
    target = metadata.get("target_directory", "")
    # Cargo names the lock file when it refuses to write it.
    refused, _ = probe.ask("generate-lockfile", "--locked", "--offline")
    named = re.search(r"lock file (.*Cargo\.lock)\b", refused.stderr)
    return (
        Path(target) != folder / "target",
        metadata.get("build_directory", target) != target,
        Path(named[1]) if named and Path(named[1]).parent != folder else None,
    )
