"""Whether findings are few, have causes, and hold mutants that the same tests detect."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from attrs import frozen

from bench.corpus import Copy
from bench.errors import BenchError
from bench.limits import Limits, run_limited
from bench.listings import GAMMA_COMMAND


@frozen
class Quality:
    undetected: int
    findings: int
    survivors: int
    unknown: int
    """The survivors in findings with no known cause."""
    shares: tuple[tuple[float, int], ...]
    """Of each finding whose first mutant a withheld test kills: the share killed, and its size."""


def measure(copy: Copy, arguments: Sequence[str], seed: int, limits: Limits, out: Path) -> Quality:
    def campaign(name: str, *more: str) -> Any:
        folder = (out / name).resolve()
        command = [*GAMMA_COMMAND, "run", "--no-doctests", f"--artifact-dir={folder}", *arguments]
        if run_limited([*command, *more], copy, limits, log := out / f"{name}.log").status != 0:
            raise BenchError(f"the campaign did not pass; see {log}")
        return json.loads((folder / "gamma-report.json").read_bytes())

    whole = campaign("all-tests")
    tests = (test for file in whole["testFiles"].values() for test in file["tests"])
    names = sorted({test["gamma"]["name"] for test in tests} - {""})
    withheld = random.Random(seed).sample(names, len(names) // 2)
    skips = (word for name in withheld for word in ("--skip", name))
    return quality(whole, campaign("half-of-the-tests", "--", "--exact", *skips))


def quality(whole: Any, half: Any) -> Quality:
    """A mutant that only the `whole` report has as killed was killed by a withheld test."""
    mutants = (mutant for file in whole["files"].values() for mutant in file["mutants"])
    outcomes = {mutant["id"]: mutant["gamma"]["outcome"] for mutant in mutants}
    findings = whole["gamma"]["findings"]
    unknown = (name for f in findings if f["cause"] == "unknown" for name in f["mutants"])
    kills = (
        [outcomes[name] == "killed" for name in f["mutants"]] for f in half["gamma"]["findings"]
    )
    return Quality(
        sum(len(finding["mutants"]) for finding in findings),
        len(findings),
        sum(outcome == "survived" for outcome in outcomes.values()),
        sum(outcomes[name] == "survived" for name in unknown),
        tuple((fmean(killed), len(killed)) for killed in kills if killed[0]),
    )


def total(parts: Sequence[Quality]) -> Quality:
    return Quality(
        sum(part.undetected for part in parts),
        sum(part.findings for part in parts),
        sum(part.survivors for part in parts),
        sum(part.unknown for part in parts),
        tuple(share for part in parts for share in part.shares),
    )


def describe(name: str, found: Quality) -> str:
    def mean(least: int) -> str:
        shares = [share for share, size in found.shares if size >= least]
        return f"{fmean(shares):.1%} of {len(shares)}" if shares else "none"

    return (
        f"{name}: {found.findings} findings for {found.undetected} undetected "
        f"({found.findings / max(1, found.undetected):.1%}); {found.unknown} of {found.survivors} "
        f"survivors unknown ({found.unknown / max(1, found.survivors):.1%}); killed together: "
        f"{mean(1)} findings, {mean(2)} with several mutants"
    )
