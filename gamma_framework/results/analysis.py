"""Gives a report its findings, from the analysis plugins. It changes no verdict."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from attrs import evolve

from gamma_framework.api import Analysis
from gamma_framework.ground.model.finding import FINDING_ID, UNKNOWN, Finding, finding_id
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.verdict import Result

if TYPE_CHECKING:
    # The conformance kit imports this module, and must not load stevedore.
    from gamma_framework.ground.registry.plugins import Registry


def analysed(report: Report, registry: "Registry") -> Report:
    """`report` with new findings."""
    from gamma_framework.ground.registry.plugins import ANALYSES

    if not any(result.verdict.outcome.undetected for result in report.results):
        return evolve(report, findings=())
    return with_findings(report, registry.choose(ANALYSES))


def with_findings(report: Report, analyses: Mapping[str, Analysis]) -> Report:
    """An analysis that fails costs only its own findings, and a note says so."""
    report, claims, notes = evolve(report, findings=()), [], []
    for name, analysis in sorted(analyses.items()):
        try:
            claims += [checked(finding) for finding in analysis.findings(report)]
        except Exception as error:
            notes.append(f"the {name} analysis failed: {type(error).__name__}: {error}")
    left = {r.mutant.id: r for r in report.results if r.verdict.outcome.undetected}
    findings = []
    for claim in sorted(claims, key=lambda f: (not f.minor, f.cause == UNKNOWN, -f.weight, f.id)):
        if own := tuple(name for name in claim.mutants if left.pop(name, None)):
            weight = claim.weight * len(own) / len(claim.mutants)
            test = claim.test if claim.test in report.tests else None
            findings.append(evolve(claim, mutants=own, weight=round(weight, 3), test=test))
    findings += _by_function(left.values())
    if old := {r.mutant.id for r in report.results if r.verdict.inherited}:
        findings = [
            evolve(
                f,
                mutants=tuple(sorted(f.mutants, key=old.__contains__)),
                inherited=old >= {*f.mutants},
            )
            for f in findings
        ]
    findings.sort(key=lambda f: (f.inherited, f.minor, -f.weight, f.id))
    return evolve(
        report,
        findings=tuple(_with_unique_ids(findings)),
        notes=tuple(dict.fromkeys((*report.notes, *notes))),
    )


def checked(finding: Finding) -> Finding:
    """Raises a `ValueError` for a finding that no report could hold."""
    if not FINDING_ID.fullmatch(finding.id):
        raise ValueError(f"`{finding.id}` does not come from `finding_id`")
    if not (finding.cause.strip() and finding.advice.strip()):
        raise ValueError(f"{finding.id} lacks a cause or advice")
    if not 0 <= finding.weight < 1e9 or finding.missing not in ("input", "assertion", ""):
        raise ValueError(f"{finding.id} has a `weight` or a `missing` that is out of range")
    return finding


def fits(findings: Sequence[Finding], report: Report) -> bool:
    """Whether they hold each undetected mutant once. A script may have edited a stored report."""
    undetected = sorted(r.mutant.id for r in report.results if r.verdict.outcome.undetected)
    ids = {finding.id for finding in findings if finding.mutants}
    if len(ids) < len(findings) or not all(map(FINDING_ID.fullmatch, ids)):
        return False
    return sorted(name for finding in findings for name in finding.mutants) == undetected


def _by_function(results: Iterable[Result]) -> Iterator[Finding]:
    groups: dict[tuple[str, str], list[str]] = {}
    for mutant in (result.mutant for result in results):
        groups.setdefault((mutant.file, mutant.item_path), []).append(mutant.id)
    for (file, item), names in groups.items():
        advice = f"No test detects these changes to `{item}`, and the cause is not known."
        yield Finding(finding_id(file, item, UNKNOWN), tuple(names), UNKNOWN, advice, weight=0)


def _with_unique_ids(findings: Iterable[Finding]) -> Iterator[Finding]:
    taken = set()
    for finding in findings:
        name = finding.id
        while name in taken:
            name = finding_id(name, finding.mutants[0])
        taken.add(name)
        yield evolve(finding, id=name)
