"""What `gamma explain --json` prints. Programs read it, so a key is never removed or changed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import asdict

from gamma_explain.lookup import FoundMutant
from gamma_framework.api import (
    CaseId,
    Finding,
    Mutator,
    MutatorCatalogue,
    Report,
    Result,
    print_json,
    unified_diff,
)

FORMAT_VERSION = 1


def print_findings(
    chosen: Sequence[Finding], total: int, report: Report, root: Path | None
) -> None:
    members = report.members()
    _print("findings", [_finding(f, members[f.id], report, root) for f in chosen], total=total)


def print_finding(finding: Finding, report: Report, root: Path | None) -> None:
    _print("findings", [_finding(finding, report.members()[finding.id], report, root)])


def print_mutants(found: Sequence[FoundMutant], root: Path | None) -> None:
    _print("mutants", [_whole_mutant(one, root) for one in found])


def print_mutators(mutators: Sequence[Mutator], catalogue: MutatorCatalogue) -> None:
    entries = [
        {
            "name": mutator.name,
            "description": mutator.description,
            "aliases": list(mutator.aliases),
            "default": mutator.default,
            "presets": [p.name for p in catalogue.presets.values() if mutator.name in p.members],
            "examples": {code: list(edits) for code, edits in mutator.examples.items()},
        }
        for mutator in mutators
    ]
    _print("mutators", entries)


def _print(kind: str, entries: list[dict[str, Any]], **more: int) -> None:
    print_json({"format": FORMAT_VERSION, kind: entries, **more}, indent=2)


def _advice(finding: Finding, report: Report) -> dict[str, Any]:
    return {
        "id": finding.id,
        "cause": finding.cause,
        "advice": finding.advice,
        "missing": finding.missing or None,
        "minor": finding.minor,
        "inherited": finding.inherited,
        "test": finding.test and _test(finding.test, report),
    }


def _finding(
    finding: Finding, results: Sequence[Result], report: Report, root: Path | None
) -> dict[str, Any]:
    first = FoundMutant(results[0], report)
    call = report.closest_call(finding)
    return {
        **_advice(finding, report),
        **_edit(first, root),
        "mutants": list(map(_mutant, results)),
        "closest_call": call and asdict(call),
        "suggestions": list(map(asdict, report.suggestions_for(finding))),
    }


def _edit(found: FoundMutant, root: Path | None) -> dict[str, Any]:
    mutant = found.result.mutant
    diff = unified_diff(mutant.file, found.source, mutant.apply(found.source))
    return {"diff": diff, "stale": found.is_stale(root)}


def _mutant(result: Result) -> dict[str, Any]:
    mutant, verdict = result.mutant, result.verdict
    return {
        "id": mutant.id,
        "file": mutant.file,
        "package": mutant.package,
        "line": mutant.start.line,
        "end_line": mutant.end.line,
        "column": mutant.start.column,
        "mutator": mutant.mutator,
        "item_path": mutant.item_path,
        "original": mutant.original,
        "replacement": mutant.replacement,
        "outcome": verdict.outcome,
        "reason": verdict.reason,
        "effects": asdict(verdict.effects),
    }


def _whole_mutant(found: FoundMutant, root: Path | None) -> dict[str, Any]:
    verdict, report, finding = found.result.verdict, found.report, found.finding
    return {
        **_mutant(found.result),
        **_edit(found, root),
        "killed_by": [_test(case, report) for case in verdict.killed_by],
        "covered_by": [_test(case, report) for case in sorted(verdict.covered_by)],
        "finding": finding and _advice(finding, report),
    }


def _test(case: CaseId, report: Report) -> dict[str, Any]:
    place = report.test_places.get(case)
    return asdict(case) | (asdict(place) if place else {"file": None, "line": None})
