"""`gamma-report.json`: mutation-testing-elements, with our own facts under `gamma` keys."""

import codecs
import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from attrs import asdict

from gamma_framework import __version__
from gamma_framework.ground.model.finding import Finding
from gamma_framework.ground.model.mutant import MutantKind
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.suggestion import Search
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Effects, Outcome, Result

FORMAT_VERSION = 1
REPORT_NAME = "gamma-report.json"
_NO_EFFECTS = Effects()

# The format's own `Timeout` counts as detected, so a hang is written as `Survived`.
STATUS = {
    Outcome.KILLED: "Killed",
    Outcome.SURVIVED: "Survived",
    Outcome.TIMEOUT: "Survived",
    Outcome.OUTOFMEM: "Survived",
    Outcome.UNCOVERED: "NoCoverage",
    Outcome.UNVIABLE: "CompileError",
    Outcome.IGNORED: "Ignored",
    Outcome.NOTBUILT: "Ignored",
    Outcome.FLAKY: "Ignored",
    Outcome.PENDING: "Pending",
}


def encode_report(report: Report) -> bytes:
    """The report as JSON. The same report always gives the same bytes."""
    test_ids = {case: str(number) for number, case in enumerate(sorted(report.tests))}
    test_files: dict[str, Any] = {}
    for case, test_id in test_ids.items():
        cost = {"cost": asdict(report.costs[case])} if case in report.costs else {}
        place = {"place": asdict(report.test_places[case])} if case in report.test_places else {}
        details = asdict(case) | cost | place
        entry = {"id": test_id, "name": case.name or case.suite, "gamma": details}
        test_files.setdefault(report.tests[case], {"tests": []})["tests"].append(entry)
    files: dict[str, Any] = {
        # Columns do not count a byte order mark, so the source has none.
        name: {"language": "rust", "source": source.decode("utf-8-sig"), "mutants": []}
        for name, source in sorted(report.sources.items())
    }
    for name, source in report.sources.items():
        if source.startswith(codecs.BOM_UTF8):
            files[name]["gamma"] = {"byteOrderMark": True}
    for result in report.results:
        files[result.mutant.file]["mutants"].append(_mutant(result, test_ids))
    score = report.score
    document = {
        "schemaVersion": "2",
        "thresholds": {"high": 80, "low": 60},
        "framework": {"name": "Gamma", "version": __version__},
        "gamma": {
            "format": FORMAT_VERSION,
            "idScheme": report.id_scheme,
            "counts": score.counts,
            "effective": _number(score.effective),
            "tested": _number(score.tested),
            "unjudged": score.unjudged,
            "leastEffective": _number(score.least_effective),
            "leastTested": _number(score.least_tested),
            "minScore": report.min_score,
            "statistics": asdict(report.statistics),
            "notes": report.notes,
            "project": report.project,
            "prefix": report.prefix,
            "created": report.created,
            "shard": report.shard and {"index": report.shard[0], "count": report.shard[1]},
            "filtered": report.filtered,
            "diffed": report.diffed,
            "unselected": report.unselected,
            "ledger": report.ledger and asdict(report.ledger),
            "selection": report.selection,
            "packages": report.packages,
            "skipped": list(map(asdict, report.skipped)),
            "logicLines": report.logic_lines,
            "unmutated": list(map(asdict, report.unmutated)),
            "kinds": report.kinds,
            "features": report.features,
            "uncompiled": list(map(asdict, report.uncompiled)),
            "undone": list(map(asdict, report.undone)),
            "searches": {name: _search(own) for name, own in report.searches.items()},
            "suggestions": list(map(asdict, report.suggestions)),
            "trend": list(map(asdict, report.trend)),
            "estimate": _estimate(report),
            "findings": [_finding(finding, report) for finding in report.findings],
        },
        "files": files,
        "testFiles": test_files,
    }
    # A folder's name need not be Unicode, and the reader refuses lone surrogates.
    text = json.dumps(document, separators=(",", ":"), ensure_ascii=False)
    return text.encode(errors="replace") + b"\n"


def _number(score: Fraction | None) -> float | None:
    return None if score is None else float(score)


def _estimate(report: Report) -> dict[str, Any] | None:
    if not (report.estimate and report.interval):
        return None
    return {
        "low": float(report.interval[0]),
        "high": float(report.interval[1]),
        "fewestKilled": report.estimate.fewest_killed,
        "mostKilled": report.estimate.most_killed,
        "coversChanges": report.estimate.covers_changes,
    }


def _search(search: Search) -> dict[str, Any]:
    entry = asdict(search)
    entry["wasSeen"] = entry.pop("was_seen")
    return entry


def _finding(finding: Finding, report: Report) -> dict[str, Any]:
    entry = asdict(finding)
    if finding.test and finding.test in report.test_places:
        entry["test"] |= asdict(report.test_places[finding.test])
    return entry


def _effects(effects: Effects) -> dict[str, Any]:
    if effects == _NO_EFFECTS:
        return {}
    named = asdict(effects, filter=lambda field, value: value != field.default)
    camel = {"only_value": "onlyValue", "only_result": "onlyResult"}
    return {"effects": {camel.get(name, name): value for name, value in named.items()}}


def _mutant(result: Result, test_ids: Mapping[CaseId, str]) -> dict[str, Any]:
    mutant, verdict = result.mutant, result.verdict
    multiplier = mutant.timeout_multiplier
    return {
        "id": mutant.id,
        "mutatorName": mutant.mutator,
        "description": mutant.change,
        "location": {"start": asdict(mutant.start), "end": asdict(mutant.end)},
        "replacement": mutant.replacement,
        "status": STATUS[verdict.outcome],
        "statusReason": verdict.reason,
        "coveredBy": [test_ids[case] for case in verdict.covered_by],
        "killedBy": [test_ids[case] for case in verdict.killed_by],
        "gamma": {
            "outcome": verdict.outcome,
            "package": mutant.package,
            "itemPath": mutant.item_path,
            "confidence": mutant.confidence,
            "span": asdict(mutant.span),
            "digest": mutant.digest,
            **({"suppression": asdict(mutant.suppression)} if mutant.suppression else {}),
            **({"expectation": mutant.expectation} if mutant.expectation else {}),
            **({"conditions": mutant.conditions} if mutant.conditions else {}),
            **({"timeoutMultiplier": multiplier} if multiplier != 1 else {}),
            **({"inProcMacro": True} if mutant.in_proc_macro else {}),
            **({} if mutant.kind is MutantKind.FUNCTION else {"kind": mutant.kind}),
            **({} if verdict.infected is None else {"infected": verdict.infected}),
            **({"reusedFrom": verdict.reused_from} if verdict.reused_from else {}),
            **({"inherited": True} if verdict.inherited else {}),
            **_effects(verdict.effects),
        },
    }
