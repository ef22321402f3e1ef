"""Judges an edit as a person would: write it into the crate and run `cargo test`."""

import functools
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from bench.corpus import Copy, Crate, fetch, fresh_copy
from bench.edits import Edit
from bench.errors import BenchError
from bench.limits import Limits, run_limited

_BUILD_SECONDS = 600
_BUILD_MEMORY = 4 << 30
# A lint that the crate denies does not make a mutant unviable, so lints are capped. Those that
# rustc denies by default still do, so their warnings are watched for.
_RUSTFLAGS = "--cap-lints=warn"
_FAILED_TEST = re.compile(r"^test .* \.\.\. FAILED", re.MULTILINE)
_OUT_OF_MEMORY = re.compile(r"memory allocation of \d+ bytes failed")

PASSES, FAILS, RUNS_AWAY, UNVIABLE = "passes", "fails", "hangs or exhausts memory", "does not build"
EXPECTED = {
    "killed": FAILS,
    "survived": PASSES,
    "uncovered": PASSES,
    "timeout": RUNS_AWAY,
    "outofmem": RUNS_AWAY,
    "unviable": UNVIABLE,
}


@frozen
class Checked:
    edit: Edit
    observed: str
    output: str

    @property
    def agrees(self) -> bool:
        return EXPECTED[self.edit.outcome] == self.observed


def observation(status: int | None, output: str) -> str:
    """What a test run showed. A failed test outranks a hang in another."""
    if status == 0:
        return PASSES
    if _FAILED_TEST.search(output):
        return FAILS
    return RUNS_AWAY if status is None or _OUT_OF_MEMORY.search(output) else FAILS


def check(
    crate: Crate, edits: Sequence[Edit], limits: Limits, *, doctests: bool
) -> Iterator[Checked]:
    with (
        tempfile.TemporaryDirectory(prefix="gamma-bench-") as folder,
        fresh_copy(fetch(crate, Path(folder))) as fresh,
    ):
        copy = with_capped_lints(fresh)
        tester = _Tester(copy, limits, Path(folder, "log"), doctests)
        observed, output = tester.judge()
        if observed != PASSES:
            raise BenchError(f"{crate.name} {observed} before any edit:\n{output}")
        for edit in edits:
            path = copy.root / edit.file
            original = path.read_bytes()
            if original.decode("utf-8-sig") != edit.source:
                raise BenchError(f"{crate.name}: {edit.file} has changed since the report")
            path.write_bytes(edit.mutated.encode())
            yield Checked(edit, *tester.judge(edit.killers))
            path.write_bytes(original)


def with_capped_lints(copy: Copy) -> Copy:
    flags = f"{copy.environment.get('RUSTFLAGS', '')} {_RUSTFLAGS}".strip()
    return evolve(copy, environment={**copy.environment, "RUSTFLAGS": flags})


@functools.cache
def _denied_by_default() -> frozenset[str]:
    listing = subprocess.check_output(["rustc", "-W", "help"], text=True)
    names = re.findall(r"^ *([\w-]+) +deny ", listing, re.MULTILINE)
    return frozenset(name.replace("-", "_") for name in names)


def build_errors(output: str) -> list[Any]:
    lines = [line for line in output.split("\n") if line.startswith('{"reason":"compiler-message"')]
    messages = [json.loads(line)["message"] for line in lines]
    return [
        message
        for message in messages
        if message["level"] == "error"
        or (message["code"] and message["code"]["code"] in _denied_by_default())
    ]


@frozen
class _Tester:
    copy: Copy
    limits: Limits
    log: Path
    doctests: bool

    def judge(self, killers: Sequence[str] = ()) -> tuple[str, str]:
        build = ("--tests", "--no-run", "--message-format=json")
        status, output = self._cargo(Limits(_BUILD_SECONDS, _BUILD_MEMORY), *build)
        if status is None:
            raise BenchError(f"a build took more than {_BUILD_SECONDS} s:\n{output}")
        errors = "".join(error["rendered"] for error in build_errors(output))
        if errors or status:
            return UNVIABLE, errors or output
        result = (PASSES, "")
        for targets in ("--tests", "--doc") if self.doctests else ("--tests",):
            status, output = self._cargo(self.limits, targets, "--no-fail-fast")
            if "no library targets found" in output:
                continue
            observed = observation(status, output)
            if observed == RUNS_AWAY and killers:
                observed = self._one_by_one(targets, killers)
            if observed == FAILS:
                return observed, output
            if result[0] == PASSES:
                result = observed, output
        return result

    def _one_by_one(self, targets: str, killers: Sequence[str]) -> str:
        """A test that runs away can keep a failing one from ever starting."""
        _, listing = self._cargo(self.limits, targets, "--", "--list")
        names = set(re.findall(r"^(.+): test$", listing, re.MULTILINE))
        # Trying the reported killer first saves waiting out every other hang.
        for name in sorted(names, key=lambda name: (name not in killers, name)):
            # rustdoc splits its filter at spaces, so a doctest is picked by its line.
            picked = [name.split()[-1]] if targets == "--doc" else ["--exact", name]
            if observation(*self._cargo(self.limits, targets, "--", *picked)) == FAILS:
                return FAILS
        return RUNS_AWAY

    def _cargo(self, limits: Limits, *args: str) -> tuple[int | None, str]:
        command = ["cargo", "test", "--color=never", *args]
        ended = run_limited(command, self.copy, limits, self.log)
        return ended.status, self.log.read_text(encoding="utf-8", errors="replace")
