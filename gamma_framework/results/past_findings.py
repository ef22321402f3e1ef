"""Remembers each finding's mutants, so that its id still works once it is split or closed."""

import contextlib
import json
from pathlib import Path

from attrs import Factory, asdict, frozen

from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.model.report import Report
from gamma_framework.results.strict_json import DamageError, structure

NAME = ".gamma-past-findings"
FORMAT_VERSION = 1
MOST_CLOSED = 2000
_MOST_BYTES = 64 << 20


@frozen
class _PastFindings:
    format: int = FORMAT_VERSION
    findings: dict[str, tuple[str, ...]] = Factory(dict)
    """The most recently open come last."""


def past_findings(folder: Path) -> dict[str, tuple[str, ...]]:
    """Maps each finding's id to the ids of its mutants. It is empty if the file is unreadable."""
    with contextlib.suppress(OSError, ValueError, RecursionError, DamageError):
        with (folder / NAME).open("rb") as file:
            stored = structure(json.loads(file.read(_MOST_BYTES)), _PastFindings, NAME)
        if stored.format == FORMAT_VERSION:
            return stored.findings
    return {}


def remember_findings(folder: Path, report: Report, is_whole_run: bool) -> None:
    """A finding keeps every mutant that it has had since the last whole run."""
    before = past_findings(folder)
    kept = {} if is_whole_run else before
    now = {f.id: tuple(dict.fromkeys((*kept.get(f.id, ()), *f.mutants))) for f in report.findings}
    closed = [(name, mutants) for name, mutants in before.items() if name not in now]
    if (findings := dict(closed[-MOST_CLOSED:]) | now) != before:
        stored = _PastFindings(findings=findings)
        write_atomically(folder / NAME, json.dumps(asdict(stored)).encode())
