"""`gamma suggest`: how many undetected mutants its tests kill, and whether its claims hold."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from bench.corpus import Copy
from bench.errors import BenchError
from bench.limits import Limits, run_limited
from bench.listings import GAMMA_COMMAND


@frozen
class Suggested:
    wanted: int
    """The undetected mutants in findings that are not minor."""
    claimed: int
    confirmed: int
    """By a fresh campaign, after the tests were written."""
    tests: int
    passes: int
    seconds: float

    def __str__(self) -> str:
        share = self.confirmed / max(1, self.wanted)
        return (
            f"{self.tests} tests in {self.seconds:.0f} s; {self.claimed} kills claimed and "
            f"{self.confirmed} confirmed, of {self.wanted} ({share:.0%}); "
            f"`cargo test` passed {self.passes} times"
        )


def measure(
    copy: Copy, search: Sequence[str], repeats: int, limits: Limits, kept: Path
) -> Suggested:
    """`search` has the options of `gamma suggest`. Its report goes in `kept`."""

    def gamma(folder: str, *words: str) -> tuple[Any, float]:
        artifacts, log = copy.root.parent / folder, kept / f"{folder}-{words[0]}.log"
        ended = run_limited(
            [*GAMMA_COMMAND, *words, f"--artifact-dir={artifacts}"], copy, limits, log
        )
        if ended.status != 0:
            raise BenchError(f"`gamma {words[0]}` did not end as it should; see {log}")
        shutil.copy(report := artifacts / "gamma-report.json", kept / f"{folder}.json")
        return json.loads(report.read_bytes()), ended.seconds

    findings = gamma("before", "run")[0]["gamma"]["findings"]
    wanted = {name for finding in findings if not finding["minor"] for name in finding["mutants"]}
    report, seconds = gamma("before", "suggest", "--apply", *search)
    tests = report["gamma"]["suggestions"]
    claimed = {name for test in tests for name in test["mutants"]}
    # No new test is a doctest, so those run only once.
    commands = (["cargo", "test", *["--tests"] * bool(number)] for number in range(repeats))
    passes = sum(run_limited(own, copy, limits, kept / "test.log").status == 0 for own in commands)
    mutants = (m for file in gamma("after", "run")[0]["files"].values() for m in file["mutants"])
    killed = {mutant["id"] for mutant in mutants if mutant["gamma"]["outcome"] == "killed"}
    return Suggested(len(wanted), len(claimed), len(claimed & killed), len(tests), passes, seconds)
