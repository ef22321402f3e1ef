"""The stored report of the whole project: the last whole run, with later narrow runs folded in."""

from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.results.analysis import analysed
from gamma_framework.results.case_places import case_places
from gamma_framework.results.encoding import encode_report
from gamma_framework.results.past_findings import remember_findings
from gamma_framework.results.publication import last_report
from gamma_framework.results.reading import read_report

WHOLE_PROJECT = ".gamma-whole-project"
"""It has the format and the version of gamma-report.json. No `gamma merge` reads this name."""


def store_whole_project(folder: Path, report: Report, is_whole_run: bool = False) -> None:
    write_atomically(folder / WHOLE_PROJECT, encode_report(report))
    remember_findings(folder, report, is_whole_run)


def stored_reports(folder: Path) -> tuple[list[Report], list[UsageError]]:
    """The whole project's report and the last run's own, and why either could not be read.

    The newer comes first. That is the run's own only if it was not folded in, as a shard's is not.
    """
    paths = [path for path in (folder / WHOLE_PROJECT, last_report(folder)) if path.is_file()]
    reports, errors = [], []
    for path in paths[:1] if _are_equal(paths) else paths:
        try:
            reports.append(read_report(path))
        except UsageError as error:
            errors.append(error)
    # A run with no `json` sink leaves an earlier run's report behind.
    if reports[1:] and reports[1].created != reports[0].created:
        reports = reports[::-1] if reports[1].created > reports[0].created else reports[:1]
    return reports, errors


def latest_reports(folder: Path) -> Iterator[Report]:
    """`stored_reports`, with findings. It is an error only if neither can be read."""
    reports, errors = stored_reports(folder)
    if errors and not reports:
        raise errors[-1]
    return map(with_any_findings, reports)


def with_any_findings(report: Report) -> Report:
    """Keeps the findings that it has. The first release wrote none."""
    if report.findings:
        return report
    places = report.test_places or case_places(report.tests, report.sources.get)
    return analysed(evolve(report, test_places=places), Registry({}))


def _are_equal(paths: list[Path]) -> bool:
    try:
        same_size = len({path.stat().st_size for path in paths}) < len(paths)
        return same_size and paths[0].read_bytes() == paths[1].read_bytes()
    except OSError:
        return False
