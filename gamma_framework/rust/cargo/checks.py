"""Checks crates of the workspace with the commands that Cargo last gave rustc for them."""

import json
import os
import re
import tempfile
from collections.abc import Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from attrs import frozen

from gamma_framework.ground.host.parallel import cores
from gamma_framework.ground.host.tools import run_tool
from gamma_framework.rust.cargo.messages import Diagnostic, read_diagnostic, relative_name
from gamma_framework.rust.cargo.recorder import read_launch


@frozen
class Crate:
    record: Path
    """Where the rustc wrapper wrote down its command."""
    has_tests: bool
    files: frozenset[str] | None
    """All that it is made of, from the workspace root. `None` if rustc never got so far."""
    roots: frozenset[Path] = frozenset()
    """The files that its command names, of which one is the root of the crate."""


def recorded_crates(folder: Path, root: Path) -> list[Crate]:
    crates = []
    for record in sorted(folder.iterdir()):
        words = (launch := read_launch(record)).argv
        if "--out-dir" in words:
            listed = files_listed(Path(words[words.index("--out-dir") + 1], f"{record.name}.d"))
            files = frozenset(relative_name(name, root) for name in listed) or None
            named = (Path(launch.cwd, word) for word in words if not word.startswith("-"))
            roots = frozenset(Path(os.path.normpath(path)) for path in named)
            crates.append(Crate(record, "--test" in words, files, roots))
    return crates


def files_listed(listing: Path) -> list[str]:
    """Every file that rustc read for a crate, from its `.d` file."""
    text = listing.read_text(encoding="utf-8") if listing.is_file() else ""
    return [name.replace("\\ ", " ") for name in re.findall(r"^([^#\n].*):$", text, re.MULTILINE)]


def crates_with(files: Set[str], crates: Sequence[Crate]) -> list[Crate]:
    """As few as hold all of `files`. A library with its tests stands for the library too."""
    chosen, left = [], set(files)
    for crate in sorted(crates, key=lambda crate: not crate.has_tests):
        if crate.files is None or not left.isdisjoint(crate.files):
            chosen.append(crate)
            left -= crate.files or set()
    return chosen


def check(
    crates: Sequence[Crate],
    wrapper: Path,
    root: Path,
    seconds: float | None,
    job: str = "--check",
) -> list[Diagnostic]:
    """The errors of them all. None waits for another, since each uses what Cargo left.

    With `--expand`, rustc leaves out the tests, and stops once it has expanded the macros.
    With `--forbid`, it rejects any attribute that lowers `long_running_const_eval`.
    """

    def errors_of(crate: Crate) -> list[Diagnostic]:
        with tempfile.TemporaryDirectory(dir=crate.record.parent.parent) as output:
            done = run_tool([wrapper, job, crate.record, output], root, os.environ, seconds)
        lines = (line for line in done.stderr.split("\n") if line.startswith("{"))
        messages = (json.loads(line) for line in lines if '"level":"error"' in line)
        return [found for data in messages if (found := read_diagnostic(data, root)).is_error]

    pool = ThreadPoolExecutor(cores())
    try:
        return list(dict.fromkeys(error for own in pool.map(errors_of, crates) for error in own))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
