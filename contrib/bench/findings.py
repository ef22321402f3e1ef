"""Reads each contender's own output."""

from collections import Counter
from typing import Any

from bench.figures import Findings


def of_gamma(report: Any) -> Findings:
    statistics = report["gamma"]["statistics"]
    outcomes = {name: count for name, count in report["gamma"]["counts"].items() if count}
    return Findings(outcomes, statistics["phases"], statistics["rounds"], statistics["launches"])


def of_cargo_gamma(diagnostics: Any) -> Findings:
    outcomes = {
        "outofmem" if name == "outOfMemory" else name.lower(): count
        for name, count in diagnostics["outcomes"].items()
        if count
    }
    build = diagnostics["build"]
    phases = {
        "build": build["elapsedMs"] / 1000,
        "baseline": build["baselineMs"] / 1000,
        "sweep": diagnostics["run"]["testingMs"] / 1000,
    }
    launches = diagnostics["phases"].get("sweep", {}).get("launches")
    return Findings(outcomes, phases, len(build["rounds"]), launches)


def of_cargo_mutants(document: Any) -> Findings:
    names = {"caught": "killed", "missed": "survived", "timeout": "timeout", "unviable": "unviable"}
    outcomes = {ours: document[theirs] for theirs, ours in names.items() if document[theirs]}
    steps = [
        (outcome["scenario"] == "Baseline", step)
        for outcome in document["outcomes"]
        for step in outcome["phase_results"]
    ]
    baseline = sum(step["duration"] for in_baseline, step in steps if in_baseline)
    runs = Counter(step["phase"] for in_baseline, step in steps if not in_baseline)
    return Findings(outcomes, {"baseline": baseline}, runs["Build"], runs["Test"], baseline)
