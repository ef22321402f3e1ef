"""Finds the finding that a user has named."""

from collections.abc import Iterable

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.finding import Finding
from gamma_framework.ground.model.report import Report


def is_finding_id(name: str) -> bool:
    """Whether `name` is meant as a finding's id, and not as a mutant's."""
    return name.lower().startswith("f-") and ":" not in name


def find_finding(name: str, reports: Iterable[Report]) -> tuple[Finding, Report]:
    """The finding with this id, and the first report that has it. Otherwise, a `UsageError`."""
    searched = False
    for report in reports:
        searched = True
        for finding in report.findings:
            if finding.id == name.lower():
                return finding, report
    if not searched:
        raise UsageError(
            f"there is no report in which to look for the finding `{name}`",
            help="run `gamma run` first, or give the `--artifact-dir` that it had",
        )
    raise UsageError(
        f"no finding has the id `{name}`",
        help="a later run may have closed or regrouped it; `gamma explain` lists the findings",
    )
