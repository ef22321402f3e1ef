"""`--incremental verdicts`: whether a reused verdict is ever wrong, and what a later run costs."""

import itertools
import json
import random
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any

from attrs import frozen

from bench import edits
from bench.corpus import Copy
from bench.errors import BenchError
from bench.limits import Limits, run_limited
from bench.listings import GAMMA_COMMAND

_REUSING = "--incremental=verdicts"


@frozen
class Step:
    """One edit or commit."""

    name: str
    mutants: int
    reused: int
    differences: tuple[str, ...]
    """From a fresh run, of any verdict, since one that is partly reused counts too."""


@frozen
class Campaigns:
    copy: Copy
    arguments: Sequence[str]
    limits: Limits
    log: Path

    @property
    def reusing(self) -> Path:
        """Where the runs that reuse verdicts keep their reports."""
        return self.copy.root.parent / "reusing"

    def run(self, folder: str, *more: str) -> tuple[Any, float]:
        """The report and the wall time. The report is `None` if the code fails to build or pass."""
        artifacts = self.copy.root.parent / folder
        command = [*GAMMA_COMMAND, "run", f"--artifact-dir={artifacts}", *more, *self.arguments]
        ended = run_limited(command, self.copy, self.limits, self.log)
        if ended.status not in (0, 3):
            raise BenchError(f"the campaign did not end as it should; see {self.log}")
        path = artifacts / "gamma-report.json"
        return json.loads(path.read_bytes()) if ended.status == 0 else None, ended.seconds

    def first(self) -> tuple[Any, float]:
        report, seconds = self.run("reusing", _REUSING)
        if report is None:
            raise BenchError(f"the first campaign failed; see {self.log}")
        return report, seconds

    def compared(self, name: str) -> tuple[Any, Step] | None:
        report, _ = self.run("reusing", _REUSING)
        if report is None:
            return None
        ours = mutants_of(report)
        reused = sum("reusedFrom" in mutant["gamma"] for mutant in ours.values())
        fresh = mutants_of(self.run("fresh")[0] or {"files": {}})
        outcomes = ((n, m["gamma"]["outcome"], fresh.get(n)) for n, m in ours.items())
        differences = tuple(
            f"{name} is {outcome}{' (reused)' * ('reusedFrom' in ours[name]['gamma'])}, and "
            f"{other['gamma']['outcome'] if other else 'missing'} in a fresh run"
            for name, outcome, other in outcomes
            if not other or other["gamma"]["outcome"] != outcome
        )
        return report, Step(name, len(ours), reused, differences)


def mutants_of(report: Any) -> dict[str, Any]:
    return {mutant["id"]: mutant for file in report["files"].values() for mutant in file["mutants"]}


def after_edits(campaigns: Campaigns, count: int, seed: int) -> Iterator[Step]:
    """The edits add up. One that turns the tests red is taken back, and does not count."""
    report, chance = campaigns.first()[0], random.Random(seed)
    for kind in itertools.islice(itertools.cycle(edits.KINDS), 3 * count):
        if count and (change := kind(edits.Editor(campaigns.copy.root, report, chance))):
            undo = edits.apply(change)
            if found := campaigns.compared(kind.__name__):
                report, count = found[0], count - 1
                yield found[1]
            else:
                undo()


def after_commits(campaigns: Campaigns, repository: Path, count: int) -> Iterator[Step]:
    """The last `count` commits of the first-parent history, after the one before them."""

    def git(*words: str) -> str:
        folders = [f"--git-dir={repository}", f"--work-tree={campaigns.copy.root}"]
        index = {"GIT_INDEX_FILE": str(campaigns.copy.root.parent / "index")}
        environment = campaigns.copy.environment | index
        return subprocess.check_output(["git", *folders, *words], text=True, env=environment)

    for commit in git("rev-list", "--first-parent", "--reverse", f"-{count + 1}", "HEAD").split():
        git("read-tree", "--reset", "-u", commit)
        if found := campaigns.compared(commit[:8]):
            yield found[1]
        else:
            yield Step(f"{commit[:8]} (does not pass)", 0, 0, ())


def describe(step: Step) -> str:
    wrong = "".join(f"\n    DIFFERS {difference}" for difference in step.differences)
    return f"  {step.name:16} {step.reused:5} of {step.mutants} reused{wrong}"


def costs(campaigns: Campaigns, rounds: int, seed: int) -> str:
    """With no change, with a new test, and after each of some edits to one function."""
    cold, seconds = campaigns.first()
    unchanged, again = campaigns.first()
    chance, shares = random.Random(seed), []
    edits.apply(edits.Editor(campaigns.copy.root, unchanged, chance).appended_test())
    report, with_test = campaigns.first()
    kills = [m["gamma"] for m in mutants_of(report).values() if m["gamma"]["outcome"] == "killed"]
    for _ in range(rounds):
        if change := edits.Editor(campaigns.copy.root, report, chance).statement():
            edits.apply(change)
            report = campaigns.first()[0]
            shares.append(_sweep(report) / _sweep(cold))
    sweeps = ", ".join(f"{share:.0%}" for share in shares)
    edited = f"; sweep after an edit: median {median(shares):.0%} ({sweeps})" if shares else ""
    return (
        f"cold {seconds:.1f} s; no change {again:.1f} s ({again / seconds:.1%}), "
        f"{unchanged['gamma']['statistics']['launches']} launches; a new test {with_test:.1f} s "
        f"({with_test / seconds:.1%}), {sum('reusedFrom' in kill for kill in kills)} of "
        f"{len(kills)} kills reused{edited}"
    )


def _sweep(report: Any) -> float:
    phases = report["gamma"]["statistics"]["phases"]
    return float(phases.get("sweep", 0) + phases.get("optimising", 0))
