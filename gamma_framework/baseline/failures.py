"""A red baseline: one error that names each failing test, and a record of each on disk."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import blake3
from attrs import frozen

from gamma_framework.model.errors import CampaignError
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Evidence
from gamma_framework.report.publication import BASELINE_FAILURES
from gamma_framework.workspace.atomic import write_atomically

FORMAT_VERSION = 1

_KEPT_BYTES = 64 << 10
_SHOWN_LINES = 30
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)", re.IGNORECASE)


@frozen
class Failure:
    case: CaseId
    evidence: Evidence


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
