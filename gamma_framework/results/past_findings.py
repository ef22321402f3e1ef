"""Remembers each finding's mutants, so that its id still works once it is split or closed."""

from pathlib import Path

from attrs import Factory, frozen

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.report import Report
from gamma_framework.results.strict_json import DamageError
from gamma_framework.results.versioned_json import read_versioned, write_versioned

NAME = ".gamma-past-findings"
FORMAT_VERSION = 1
MOST_CLOSED = 2000


@frozen
class _PastFindings:
    format: int = FORMAT_VERSION
    findings: dict[str, tuple[str, ...]] = Factory(dict)
    """The most recently open come last."""


def past_findings(folder: Path) -> dict[str, tuple[str, ...]]:
    """Maps each finding's id to the ids of its mutants."""
    try:
        return read_versioned(folder / NAME, _PastFindings()).findings
    except (OSError, DamageError) as error:
        raise UsageError(
            f"cannot read {folder / NAME}: {getattr(error, 'strerror', error)}",
            help="`gamma run` writes it again, and gives the ids of the findings that are open",
        ) from error


def remember_findings(folder: Path, report: Report, is_whole_run: bool) -> None:
    """A finding keeps every mutant that it has had since the last whole run."""
    try:
        before = past_findings(folder)
    except UsageError:
        before = None
    kept = {} if is_whole_run else before or {}
    now = {f.id: tuple(dict.fromkeys((*kept.get(f.id, ()), *f.mutants))) for f in report.findings}
    closed = [(name, mutants) for name, mutants in (before or {}).items() if name not in now]
    if (findings := dict(closed[-MOST_CLOSED:]) | now) != before:
        write_versioned(folder / NAME, _PastFindings(findings=findings))
