"""What `gamma run --json` prints. Programs read it, so a key is never removed or changed."""

from collections.abc import Sequence
from typing import Any

from gamma_console.findings import MOST_FINDINGS, in_shown_order, names_mutants
from gamma_framework.api import (
    Caution,
    Event,
    Finding,
    Finished,
    Report,
    Result,
    percent,
    print_json,
    warn,
)

FORMAT_VERSION = 1
_MOST_MUTANTS = 20


def answer_in_json(event: Event) -> None:
    if isinstance(event, Caution):
        warn([event.message])
    elif isinstance(event, Finished):
        print_json(_answer(event))


def _answer(end: Finished) -> dict[str, Any]:
    report, whole, findings = end.report, end.whole or end.report, in_shown_order(end)[0]
    score, members = report.score, whole.members()
    least = None if score.least_effective is None else float(percent(score.least_effective)[:-1])
    answer = {
        "format": FORMAT_VERSION,
        "counts": {outcome: count for outcome, count in score.counts.items() if count},
        "score": least,
        "total": len(findings),
        "findings": [_finding(own, members[own.id], whole) for own in findings[:MOST_FINDINGS]],
    }
    if names_mutants(report):
        left = [r for r in report.results if r.verdict.outcome.undetected or r.verdict.unjudged]
        answer["remaining"] = [_mutant(result) for result in left[:_MOST_MUTANTS]]
    return answer


def _finding(finding: Finding, results: Sequence[Result], report: Report) -> dict[str, Any]:
    mutant, place = results[0].mutant, finding.test and report.test_places.get(finding.test)
    return {
        "id": finding.id,
        "place": f"{mutant.file}:{mutant.start.line}",
        "mutants": len(results),
        "advice": finding.advice,
        "change": mutant.change,
        "test": f"{place.file}:{place.line}" if place else None,
    }


def _mutant(result: Result) -> dict[str, Any]:
    mutant = result.mutant
    return {
        "id": mutant.id,
        "place": mutant.place,
        "change": mutant.change,
        "outcome": result.verdict.outcome,
    }
