"""Which tests fail with no mutant: one error that names them, and a record of each on disk."""

import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import blake3
from attrs import frozen

from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.trial import Evidence
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.results.publication import BASELINE_FAILURES
from gamma_framework.rust.baseline.sampling import Sample, Sampler

FORMAT_VERSION = 1

_KEPT_BYTES = 64 << 10
_SHOWN_LINES = 30
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)", re.IGNORECASE)


@frozen
class Failure:
    case: CaseId
    evidence: Evidence


@frozen
class UnmutatedRun:
    suites: list[Sample]
    """As `Sampler.run_suites` gives them, or empty if only single tests ran."""
    failures: list[Failure]
    failed_runs: list[Sample]
    """The run of each failing test that could be launched."""

    @property
    def failed_alone(self) -> list[CaseId]:
        return [run.case for run in self.failed_runs if run.case.name and not run.passed]

    @property
    def suspects(self) -> list[CaseId]:
        """The failing tests, if running each alone shows all that is wrong. Otherwise none."""
        return self.failed_alone if len(self.failed_alone) == len(self.failures) else []


def run_alone(
    sampler: Sampler, runnables: Sequence[RunnableSuite], cases: Collection[CaseId]
) -> list[Sample]:
    names = ((runnable, name) for runnable in runnables for name in runnable.suite.cases)
    return sampler.each((own, name) for own, name in names if own.case(name) in cases)


def run_unmutated(
    sampler: Sampler, runnables: Sequence[RunnableSuite], suspects: Collection[CaseId]
) -> UnmutatedRun:
    """`suspects` go first. If one of them fails alone, the suites need not run."""
    if red := [run for run in run_alone(sampler, runnables, set(suspects)) if not run.passed]:
        failures = [Failure(run.case, run.evidence) for run in red]
        return UnmutatedRun([], sorted(failures, key=lambda f: f.case), red)
    suite_runs = sampler.run_suites(runnables)
    failures = [
        Failure(runnable.case(name), Evidence(None, output=output.encode()))
        for runnable in runnables
        for name, output in runnable.suite.broken.items()
    ]
    for whole in (sample for sample in suite_runs if not sample.passed):
        runnable = whole.runnable
        named = [name for name in whole.failed if name in runnable.suite.cases]
        # If a test aborts the process, the harness names no failed test.
        possible = () if whole.case.name or whole.evidence.stop else runnable.suite.cases
        crashed = not named or (whole.evidence.exit_code or 0) < 0
        alone = sampler.each((runnable, name) for name in possible if crashed or name in named)
        own = [sample for sample in alone if not sample.passed or sample.case.name in named]
        red += own or [whole]
        failures += [Failure(s.case, (whole if s.passed else s).evidence) for s in own or [whole]]
    return UnmutatedRun(suite_runs, sorted(failures, key=lambda f: f.case), red)


def record_failures(failures: Sequence[Failure], instrumented: bool, artifacts: Path) -> None:
    """`instrumented` says that these tests pass on the code as it was written."""
    taken: set[str] = set()
    for failure in failures:
        folder = artifacts / BASELINE_FAILURES / _path(failure.case, taken)
        write_atomically(folder / "failure.json", _record(failure, instrumented))


def red_baseline(failures: Sequence[Failure], artifacts: Path, advice: str) -> CampaignError:
    """For tests that fail under `cargo test` too. `advice` follows the usual advice."""
    record_failures(failures, False, artifacts)
    names = [f"{f.case}" + f" ({f.evidence.stop})" * bool(f.evidence.stop) for f in failures]
    output = failures[0].evidence.output.decode(errors="replace").strip().splitlines()
    lines = [*names, "", *(line for line in output[-_SHOWN_LINES:] if line.strip())]
    fail = counted(len(failures), "test") + (" fails" if len(failures) == 1 else " fail")
    return CampaignError(
        f"{fail} with no mutant; see {artifacts / BASELINE_FAILURES}",
        detail="\n".join(lines),
        help="leave a test out with `-- --skip NAME` or `--exclude-test TARGET`, "
        f"or make `cargo test` pass{advice}",
    )


def _record(failure: Failure, instrumented: bool) -> bytes:
    case, evidence = failure.case, failure.evidence
    record = {
        "schemaVersion": FORMAT_VERSION,
        "kind": evidence.stop or "failure",
        "package": case.package,
        "target": case.suite,
        "test": case.name or None,
        "onlyWhenInstrumented": instrumented,
        "exitCode": evidence.exit_code,
        "seconds": round(evidence.wall, 3),
        "output": evidence.output[-_KEPT_BYTES:].decode(errors="replace"),
        "outputTruncated": len(evidence.output) > _KEPT_BYTES,
    }
    return json.dumps(record, indent=2).encode() + b"\n"


def _path(case: CaseId, taken: set[str]) -> str:
    leaf = f"tests/{_component(case.name)}" if case.name else "whole"
    path = f"{_component(case.package)}/{_component(case.suite)}/{leaf}"
    if path.casefold() in taken:
        path += "-" + blake3.blake3(str(case).encode()).hexdigest(4)
    taken.add(path.casefold())
    return path


def _component(name: str) -> str:
    """Valid on Windows too."""
    safe = re.sub(r"[^A-Za-z0-9_-]+", "-", name).strip("-")[:80] or "unnamed"
    return f"{safe}-" if _DEVICES.fullmatch(safe) else safe
