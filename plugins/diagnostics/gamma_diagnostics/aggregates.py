"""A campaign in figures. Each field is named here, so that nothing new in a report leaks."""

import os
import platform
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

from gamma_diagnostics.names import Namer, namer
from gamma_framework.api import Mutant, Outcome, Report, Result

FORMAT_VERSION = 1
MOST_TESTS = 50
# Anything else at the start of a reason could be the project's own words.
_ERROR_CODE = re.compile(r"E[0-9]{4}(?=:)")


def aggregates(report: Report, names: str) -> dict[str, Any]:
    name, results = namer(names, report.sources), report.results
    score, statistics = report.score, report.statistics
    return {
        "format": FORMAT_VERSION,
        "version": version("gamma-framework"),
        "names": names,
        # A report with no timings was merged or listed, so this host says nothing about it.
        "host": _host() if statistics.phases else None,
        "campaign": {
            "files": len(report.sources),
            "sourceBytes": sum(map(len, report.sources.values())),
            "mutants": len(results),
            "shard": report.shard,
            "filtered": report.filtered,
            "jobs": statistics.jobs,
            "rounds": statistics.rounds,
            "launches": statistics.launches,
            "spared": statistics.spared,
            "containment": statistics.containment,
            "sealed": statistics.sealed,
            "memory": statistics.memory,
            "peakMemory": statistics.peak_memory,
        },
        "phases": dict(statistics.phases),
        "secondsByOutcome": dict(sorted(statistics.spent.items())),
        "counts": score.counts,
        "effective": None if score.effective is None else float(score.effective),
        "tested": None if score.tested is None else float(score.tested),
        "byPackage": _grouped(results, lambda mutant: mutant.package, name),
        "byMutator": _grouped(results, lambda mutant: mutant.mutator, str),
        "byConfidence": _grouped(results, lambda mutant: mutant.confidence, str),
        "unviableByCode": _error_codes(results),
        "tests": _tests(report, name),
    }


def _host() -> dict[str, Any]:
    return {
        "system": platform.system(),
        "machine": platform.machine(),
        "cpus": os.cpu_count(),
        "python": platform.python_version(),
    }


def _grouped(
    results: Sequence[Result], key: Callable[[Mutant], str], name: Namer
) -> list[dict[str, Any]]:
    groups: defaultdict[str, Counter[Outcome]] = defaultdict(Counter)
    for result in results:
        groups[key(result.mutant)][result.verdict.outcome] += 1
    return [
        {"name": name(group), "counts": dict(sorted(groups[group].items()))}
        for group in sorted(groups, key=lambda group: (-groups[group].total(), group))
    ]


def _error_codes(results: Sequence[Result]) -> dict[str, int]:
    codes = Counter(
        found[0] if (found := _ERROR_CODE.match(result.verdict.reason)) else "other"
        for result in results
        if result.verdict.outcome is Outcome.UNVIABLE
    )
    return dict(sorted(codes.items()))


def _tests(report: Report, name: Namer) -> dict[str, Any]:
    costs = report.costs
    slowest = sorted(costs, key=lambda case: (-costs[case].sweep, -costs[case].baseline, case))
    kills = Counter(case for result in report.results for case in result.verdict.killed_by)
    return {
        "count": len(report.tests),
        "baselineSeconds": round(sum(costs[case].baseline for case in slowest), 3),
        "sweepSeconds": round(sum(costs[case].sweep for case in slowest), 3),
        "dearest": [
            {
                "package": name(case.package),
                "suite": name(case.suite),
                "name": name(case.name),
                "baselineSeconds": round(costs[case].baseline, 4),
                "sweepSeconds": round(costs[case].sweep, 4),
                "trials": costs[case].trials,
                "kills": kills[case],
            }
            for case in slowest[:MOST_TESTS]
        ],
        "notListed": len(slowest[MOST_TESTS:]),
    }
