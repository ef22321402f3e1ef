"""The daily loop: a warm Gamma beside `cargo test --tests`, after the same small edit."""

import json
import random
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from attrs import frozen

from bench.corpus import Copy
from bench.errors import BenchError
from bench.limits import Limits, run_limited
from bench.listings import GAMMA_COMMAND

_CARGO = ("cargo", "test", "--tests")
_GAMMA = (*GAMMA_COMMAND, "run", "--no-doctests")
_GIT = ("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.invalid")
# A factor of Cargo's time, and seconds on top.
_ALLOWANCES = {"unit test": (2.0, 0.5), "integration test": (2.0, 0.5), "one line": (4.0, 1.0)}


@frozen
class Lap:
    edit: str
    cargo: float
    gamma: float

    @property
    def share(self) -> float:
        """Of the time that is allowed."""
        factor, seconds = _ALLOWANCES[self.edit]
        return self.gamma / (factor * self.cargo + seconds)


def laps(copy: Copy, rounds: int, seed: int, limits: Limits, log: Path) -> Iterator[Lap]:
    def timed(*command: str) -> float:
        ended = run_limited(command, copy, limits, log)
        if ended.status != 0:
            raise BenchError(f"`{' '.join(command)}` failed; see {log}")
        return ended.seconds

    def commit() -> None:
        for words in (("init",), ("add", "--", ".", ":!target"), ("commit", "-m", "Edit")):
            subprocess.run([*_GIT, *words], cwd=copy.root, capture_output=True, check=False)

    timed(*_CARGO)
    timed(*_GAMMA)
    files = json.loads((copy.root / "target/cargo-gamma/gamma-report.json").read_bytes())["files"]
    mutants = [(name, mutant) for name, file in files.items() for mutant in file["mutants"]]
    # The new test kills nothing, so the mutant has to meet every test that reaches it.
    survivors = [mutant["id"] for _, mutant in mutants if mutant["gamma"]["outcome"] == "survived"]
    chance = random.Random(seed)
    hosts = {"unit test": [*copy.root.glob("src/main.rs"), *copy.root.glob("src/lib.rs")]}
    hosts["integration test"] = sorted(copy.root.glob("tests/*.rs"))
    for edit, paths in hosts.items():
        for number in range(rounds if paths and survivors else 0):
            with paths[-1].open("a", encoding="utf-8") as file:
                file.write(f"\n#[test]\nfn added_{number}() {{\n    assert_eq!(1 + 1, 2);\n}}\n")
            yield Lap(edit, timed(*_CARGO), timed(*_GAMMA, "--mutant", chance.choice(survivors)))
    lines = sorted(_statements(copy.root, mutants))
    for name, line in chance.sample(lines, min(rounds, len(lines))):
        commit()
        text = (copy.root / name).read_bytes().split(b"\n")
        text[line - 1] = b"let _edited = 0u8; " + text[line - 1]
        (copy.root / name).write_bytes(b"\n".join(text))
        yield Lap("one line", timed(*_CARGO), timed(*_GAMMA, "--since", "HEAD"))


def _statements(root: Path, mutants: Sequence[tuple[str, Any]]) -> set[tuple[str, int]]:
    """The lines with a mutant that start a `let`, before which another can go."""
    texts = {name: (root / name).read_bytes().split(b"\n") for name in dict(mutants)}
    places = {(name, mutant["location"]["start"]["line"]) for name, mutant in mutants}
    return {(name, n) for name, n in places if texts[name][n - 1].lstrip().startswith(b"let ")}


def describe(crate: str, measured: Sequence[Lap]) -> Iterator[str]:
    for edit in dict.fromkeys(lap.edit for lap in measured):
        own = [lap for lap in measured if lap.edit == edit]
        shares = [lap.share for lap in own]
        yield (
            f"{crate:16} {edit:17} cargo {median(lap.cargo for lap in own):5.2f} s  "
            f"gamma {median(lap.gamma for lap in own):5.2f} s  "
            f"{median(shares):4.0%} of the allowance, {max(shares):4.0%} at worst"
        )
