"""The findings that `--mutant` names."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.lookup import find_finding, is_finding_id
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.results.whole_project import latest_reports


def named_findings(names: Sequence[str], artifacts: Path) -> dict[str, list[Mutant]]:
    """For each of `names` that is a finding's, its mutants as they were last reported."""
    wanted = list(filter(is_finding_id, names))
    reports = list(latest_reports(artifacts)) if wanted else []
    found = {name: find_finding(name, reports) for name in wanted}
    return {
        name: [result.mutant for result in report.members()[finding.id]]
        for name, (finding, report) in found.items()
    }


def check_findings(findings: Mapping[str, Collection[str]], found: Mapping[str, Mutant]) -> None:
    """A finding needs only one mutant that is left to judge."""
    for name, members in findings.items():
        if not (present := [found[member] for member in members if member in found]):
            raise UsageError(
                f"no mutant of the finding `{name}` is in the selected code",
                help="its code may have changed; `gamma run --file FILE` judges a file again, "
                "and `--workspace` looks in every package",
            )
        if all(mutant.suppression for mutant in present):
            raise UsageError(
                f"every mutant of the finding `{name}` is suppressed, as at {present[0].place}"
            )
