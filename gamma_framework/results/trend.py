"""`gamma-trend.json`: a point for each whole run that changed something."""

from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.ground.model.events import Caution, Listener
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.trend import TrendPoint
from gamma_framework.results.strict_json import DamageError
from gamma_framework.results.versioned_json import read_versioned, write_versioned

NAME = "gamma-trend.json"
FORMAT_VERSION = 1
MOST_POINTS = 100


@frozen
class _Stored:
    format: int = FORMAT_VERSION
    points: tuple[TrendPoint, ...] = ()
    findings: tuple[tuple[str, ...], ...] = ()
    """The mutants of each at the last point. A finding is open while any of them is undetected."""


def with_trend(report: Report, is_whole: bool, folder: Path, emit: Listener) -> Report:
    """If it `is_whole`, this also stores its point. A file that cannot be read is left as it is."""
    path = folder / NAME
    try:
        stored = read_versioned(path, _Stored())
        if is_whole and report.score.judged and (new := _after(stored, report)) != stored:
            write_versioned(path, stored := new)
    except (OSError, DamageError) as error:
        emit(Caution(f"no trend is kept in {path}: {getattr(error, 'strerror', error)}"))
        return report
    return evolve(report, trend=stored.points)


def _after(stored: _Stored, report: Report) -> _Stored:
    findings = tuple(finding.mutants for finding in report.findings if not finding.minor)
    before = {name for own in stored.findings for name in own}
    left = {
        r.mutant.id for r in report.results if r.verdict.outcome.undetected or r.verdict.unjudged
    }
    opened = sum(map(before.isdisjoint, findings)) if stored.points else 0
    closed, score = (
        sum(map(left.isdisjoint, stored.findings)),
        float(report.score.least_effective or 0),
    )
    if stored.points and (stored.points[-1].score, opened, closed) == (score, 0, 0):
        return stored
    point = TrendPoint(report.created, score, len(findings), opened, closed)
    return _Stored(FORMAT_VERSION, (*stored.points, point)[-MOST_POINTS:], findings)
