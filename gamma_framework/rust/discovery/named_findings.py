"""The findings that `--mutant` names."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.lookup import find_finding, is_finding_id
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.results.past_findings import past_findings
from gamma_framework.results.whole_project import latest_reports


def named_findings(names: Sequence[str], artifacts: Path) -> dict[str, list[Mutant]]:
    """For each of `names` that is a finding's, its mutants as they were last reported."""
    wanted = list(filter(is_finding_id, names))
    reports = list(latest_reports(artifacts)) if wanted else []
    still_open = {finding.id for report in reports for finding in report.findings}
    past = past_findings(artifacts) if reports else {}
    known = {result.mutant.id: result.mutant for own in reports[::-1] for result in own.results}

    def members(name: str) -> list[Mutant]:
        if name in past and name not in still_open:
            return [known[member] for member in past[name] if member in known]
        finding, report = find_finding(name, reports)
        return [result.mutant for result in report.members()[finding.id]]

    return {name: members(name.lower()) for name in wanted}


def check_findings(findings: Mapping[str, Collection[str]], found: Mapping[str, Mutant]) -> None:
    """A finding needs only one mutant that is left, and the run one that is not suppressed."""
    judges_nothing = all(mutant.suppression for mutant in found.values())
    for name, members in findings.items():
        if not (present := [found[member] for member in members if member in found]):
            raise UsageError(
                f"no mutant of the finding `{name}` is in the selected code",
                help="its code may have changed; `gamma run --file FILE` judges a file again, "
                "and `--workspace` looks in every package",
            )
        if judges_nothing:
            raise UsageError(
                f"every mutant of the finding `{name}` is suppressed, as at {present[0].place}"
            )
