"""How Cargo starts tests in a folder: the runner, rustdoc and the environment."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

from gamma_framework.cargo.probe import ProbePackage, commands


@frozen
class RunnerSetup:
    rustdoc: str
    runner: tuple[str, ...]
    """What Cargo starts test executables with."""
    runner_is_text: bool
    """Whether the configuration has a string, which Cargo will not replace with a list."""
    paths: Mapping[str, Path]
    """The variables that the configuration sets to an absolute path."""


def find_runner(probe: ProbePackage, target: str) -> RunnerSetup:
    """Ignores a compile error in the probe: the workspace's build will fail too, and report it."""
    done = probe.cargo("test", "--no-fail-fast")
    ran = commands(done)
    runner = next((words[:-1] for words in ran if "--crate-name" not in words), [])
    rustdoc = (words[0] for words in ran if "--test-run-directory" in words)
    as_list = f'--config=target."{target}".runner=["recorder"]'
    variables = re.findall("\0([^\0=]+)=([^\0]*)\0", done.stdout)
    added = {name: Path(value) for name, value in variables if name not in os.environ}
    return RunnerSetup(
        rustdoc=next(rustdoc, os.environ.get("RUSTDOC", "rustdoc")),
        runner=tuple(runner),
        runner_is_text=bool(runner) and probe.cargo("test", "--no-run", as_list).status != 0,
        paths={
            name: Path(os.path.normpath(path))
            for name, path in added.items()
            if path.is_absolute() and not path.is_relative_to(probe.folder)
        },
    )
