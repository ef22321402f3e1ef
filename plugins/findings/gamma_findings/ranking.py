"""Orders findings by more than their causes: by a search's results, and by each other."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from attrs import evolve

from gamma_findings.groups import EQUIVALENT, NEVER_CALLED
from gamma_framework.api import Finding, Report, Search, counted, finding_id

# With fewer, an input that shows the change may simply not have come up.
MANY_CHANGES = 1000
# A finding that has a test is sure to be a real gap, and so outweighs any guess.
_PROVED = 1000.0
_SHARE_IF_NOT_SEEN = 0.3


def with_uncalled_spread(findings: Sequence[Finding]) -> list[Finding]:
    """Line coverage shows uncalled functions too, so they get only every third place."""
    by_weight = sorted(findings, key=lambda finding: -finding.weight)
    others = [finding for finding in by_weight if finding.cause != NEVER_CALLED.name]
    uncalled = [finding for finding in by_weight if finding.cause == NEVER_CALLED.name]
    for number, finding in enumerate(uncalled[1:] if others else (), 1):
        most = others[min(2 * number, len(others)) - 1].weight * (1 - number / 1e3)
        uncalled[number] = evolve(finding, weight=max(0, min(finding.weight, most)))
    return [*others, *uncalled]


def _is_likely_equivalent(search: Search | None) -> bool:
    return search is not None and search.changes >= MANY_CHANGES and not search.was_seen


def after_search(findings: Iterable[Finding], report: Report) -> Iterator[Finding]:
    """Each keeps its id. Only its likely equivalent mutants may go to a finding of their own."""
    searches, killed = (
        report.searches,
        {name for test in report.suggestions for name in test.mutants},
    )
    for finding in findings:
        hidden = [name for name in finding.mutants if _is_likely_equivalent(searches.get(name))]
        rest = [name for name in finding.mutants if name not in hidden]
        if hidden:
            changes, subject = (
                min(searches[name].changes for name in hidden),
                "Each of these" if hidden[1:] else "This",
            )
            advice = (
                f"{subject} changed a value for {'at least ' * bool(hidden[1:])}"
                f"{counted(changes, 'input')} of a search, and never what a caller got. "
                "It is likely to be equivalent."
            )
            name = finding_id(finding.id, EQUIVALENT.name) if rest else finding.id
            yield Finding(name, tuple(hidden), EQUIVALENT.name, advice, minor=True, weight=0.1)
        if rest:
            yield _with_evidence(evolve(finding, mutants=tuple(rest)), report, killed)


def _with_evidence(finding: Finding, report: Report, killed: set[str]) -> Finding:
    searches = report.searches
    if searches.keys().isdisjoint(finding.mutants):
        return finding

    def closeness(name: str) -> tuple[bool, bool, bool]:
        own = searches.get(name, Search(0, 0))
        return name in killed, own.was_seen, own.call is not None

    finding = evolve(finding, mutants=tuple(sorted(finding.mutants, key=closeness, reverse=True)))
    if killed.isdisjoint(finding.mutants):
        was_seen, was_run = (
            closeness(finding.mutants[0])[1],
            any(searches[n].runs for n in finding.mutants if n in searches),
        )
        return evolve(
            finding, weight=finding.weight * (_SHARE_IF_NOT_SEEN if was_run and not was_seen else 1)
        )
    call, share = (
        report.closest_call(finding),
        len(killed.intersection(finding.mutants)) / len(finding.mutants),
    )
    is_in_test = call and call.test and call.original != call.mutated
    is_unchecked = is_in_test or finding.missing == "assertion"
    missing: Literal["input", "assertion"] = "assertion" if is_unchecked else "input"
    advice = finding.advice.removeprefix("An input is missing: ").removeprefix(
        "An assertion is missing: "
    )
    advice = f"An {missing} is missing: {advice}" if finding.missing else advice
    return evolve(finding, advice=advice, missing=missing, weight=_PROVED + finding.weight * share)
