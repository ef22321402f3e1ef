"""The command of each contender, and where it leaves its results."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from bench import findings
from bench.errors import BenchError
from bench.figures import FLOOR, GAMMA, Findings
from bench.listings import GAMMA_COMMAND

_CARGO_MUTANTS_SAMPLE = 40


@frozen
class Contender:
    name: str
    command: Callable[[Path], Sequence[str]]
    """Given the pristine crate. Whatever it runs to decide is not measured."""
    output: tuple[str, Callable[[Any], Findings]] | None = None
    """The JSON file that it writes under the crate, and its reader."""
    statuses: tuple[int, ...] = (0,)
    """The exit statuses of a finished run."""
    seconds: float | None = None
    """A time limit of its own."""


def floor() -> Contender:
    return Contender(FLOOR, lambda _: ["cargo", "test", "--tests"])


def gamma(args: Sequence[str], release: str | None = None) -> Contender:
    """`release` is the program of another version."""
    command = [*([release] if release else GAMMA_COMMAND), "run", *args]
    output = ("target/cargo-gamma/gamma-report.json", findings.of_gamma)
    return Contender("release" if release else GAMMA, lambda _: command, output)


def cargo_gamma(program: str, args: Sequence[str], *, tuned: bool) -> Contender:
    tuning = ["--minimum-test-timeout", "1"] if tuned else []
    command = [program, "run", "--no-relaunch", *tuning, *args]
    output = ("target/cargo-gamma/gamma-diagnostics.json", findings.of_cargo_gamma)
    return Contender("cargo-gamma-tuned" if tuned else "cargo-gamma", lambda _: command, output)


def on_one_shard(contender: Contender, count: int) -> Contender:
    """For either gamma. A shard would overstate the build's share, so that is not charged."""
    assert contender.output
    path, read = contender.output

    def read_shard(document: Any) -> Findings:
        found = read(document)
        return evolve(found, uncharged=found.phases.get("build", 0.0))

    shard = ["--shard-count", str(count), "--shard-index", "0"]
    return evolve(
        contender,
        command=lambda crate: [*contender.command(crate), *shard],
        output=(path, read_shard),
    )


def cargo_mutants(program: str) -> Contender:
    def command(crate: Path) -> list[str]:
        listing = [program, "mutants", "--list"]
        listed = subprocess.run(listing, cwd=crate, capture_output=True, text=True, check=False)
        if listed.returncode:
            raise BenchError(f"cargo-mutants could not list its mutants: {listed.stderr.strip()}")
        shards = max(1, round(len(listed.stdout.splitlines()) / _CARGO_MUTANTS_SAMPLE))
        sample = ["--shard", f"0/{shards}", "--sharding", "round-robin"]
        return [program, "mutants", "-j2", *sample, "--", "--tests"]

    # It exits 2 if a mutant survives and 3 if one hangs.
    output = ("mutants.out/outcomes.json", findings.of_cargo_mutants)
    return Contender("cargo-mutants", command, output, statuses=(0, 2, 3))
