"""The findings that `--mutant` names."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.lookup import find_finding, is_finding_id
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.results.past_findings import past_findings
from gamma_framework.results.whole_project import latest_reports


def named_findings(names: Sequence[str], artifacts: Path) -> dict[str, list[Mutant]]:
    """For each of `names` that is a finding's, the mutants that it has or has had."""
    wanted = list(filter(is_finding_id, names))
    reports = list(latest_reports(artifacts)) if wanted else []
    present = {own.id: own.mutants for report in reports[::-1] for own in report.findings}
    past = past_findings(artifacts) if reports else {}
    known = {result.mutant.id: result.mutant for own in reports[::-1] for result in own.results}

    def members(name: str) -> list[Mutant]:
        if not (ids := (*past.get(name, ()), *present.get(name, ()))):
            # This raises the error for an unknown id.
            find_finding(name, reports)
        return [known[member] for member in dict.fromkeys(ids) if member in known]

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
