"""The report as plain data for the page's script.

Mutants are columns, and whatever repeats is stored once, so that a large report parses quickly.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from textwrap import dedent
from typing import Any, TypeVar

from attrs import asdict

from gamma_framework.api import CaseId, Outcome, Report, Result, Score, percent
from gamma_html.words import MEANINGS, OVER_A_LIMIT, cause_in_words, measured, stuck_tests

T = TypeVar("T", bound=Hashable)


def payload(report: Report) -> dict[str, Any]:
    results = sorted(report.results, key=_place)
    mutants = [result.mutant for result in results]
    verdicts = [result.verdict for result in results]
    paths = sorted({*report.sources, *(mutant.file for mutant in mutants)}, key=_tree_order)
    files = {path: number for number, path in enumerate(paths)}
    outcomes = {outcome: number for number, outcome in enumerate(Outcome)}
    words: dict[str, int] = {}
    groups = _Groups(sorted(report.tests))
    columns = {
        "id": [m.id for m in mutants],
        "file": [files[m.file] for m in mutants],
        "span": [
            n for m in mutants for n in (m.start.line, m.start.column, m.end.line, m.end.column)
        ],
        "mutator": _numbered((m.mutator for m in mutants), words),
        "item": _numbered((m.item_path for m in mutants), words),
        "replacement": _numbered((m.replacement for m in mutants), words),
        "outcome": [outcomes[v.outcome] for v in verdicts],
        "reason": _numbered((v.reason for v in verdicts), words),
        "measured": _numbered(map(measured, verdicts), words),
        "killers": [groups.number(v.killed_by) for v in verdicts],
        "reachers": [groups.number(v.covered_by) for v in verdicts],
        "stuck": [groups.number(stuck_tests(v)) for v in verdicts],
        # The page takes every other mutant's original text from the source.
        "original": {n: m.original for n, m in enumerate(mutants) if m.file not in report.sources},
    }
    # This can add to `words` and to the tests, so it comes before they are listed.
    findings = _findings(report, {m.id: n for n, m in enumerate(mutants)}, words, groups.cases)
    return {
        "outcomes": [_outcome(outcome) for outcome in Outcome],
        "total": _summary(report.score),
        "scores": _scores(results),
        "files": [{"path": path, "text": _text(report.sources.get(path))} for path in paths],
        "mutants": columns,
        "findings": findings,
        "words": list(words),
        "groups": list(groups.members),
        "tests": [_test(case, report) for case in groups.cases],
    }


class _Groups:
    """Numbers the distinct lists of tests."""

    def __init__(self, cases: Iterable[CaseId]) -> None:
        self.cases = {case: number for number, case in enumerate(cases)}
        self.members: dict[tuple[int, ...], int] = {}
        self._seen: dict[tuple[int, ...], int] = {}

    def number(self, cases: Sequence[CaseId]) -> int:
        # Hashing a case runs Python code, and there can be millions, so look them up by `id` first.
        # That is only a shortcut: the numbers depend on the values alone.
        addresses = tuple(map(id, cases))
        if addresses not in self._seen:
            members = tuple(_numbered(cases, self.cases))
            self._seen[addresses] = self.members.setdefault(members, len(self.members))
        return self._seen[addresses]


def _outcome(outcome: Outcome) -> dict[str, Any]:
    return {
        "name": outcome.value,
        "meaning": MEANINGS[outcome],
        "undetected": outcome.undetected,
        "overLimit": outcome in OVER_A_LIMIT,
    }


def _findings(
    report: Report, mutants: dict[str, int], words: dict[str, int], cases: dict[CaseId, int]
) -> list[dict[str, Any]]:
    return [
        {
            "id": finding.id,
            "mutants": members,
            "words": _numbered(
                (finding.cause, cause_in_words(finding.cause), finding.advice), words
            ),
            "missing": finding.missing,
            "test": cases.setdefault(finding.test, len(cases)) if finding.test else None,
            "minor": finding.minor,
            "inherited": finding.inherited,
            "call": (call := report.closest_call(finding)) and asdict(call),
            "suggestions": [
                {"file": test.file, "code": dedent(test.code).rstrip()}
                for test in report.suggestions_for(finding)
            ],
        }
        for finding in report.findings
        if (members := [mutants[name] for name in finding.mutants if name in mutants])
    ]


def _test(case: CaseId, report: Report) -> dict[str, Any]:
    cost, place = report.costs.get(case), report.test_places.get(case)
    return {
        "name": case.name,
        "suite": f"{case.package} {case.suite}",
        "place": f"{place.file}:{place.line}" if place else "",
        "baseline": cost.baseline if cost else None,
        "sweep": cost.sweep if cost else None,
    }


def _numbered(values: Iterable[T], numbers: dict[T, int]) -> list[int]:
    return [numbers.setdefault(value, len(numbers)) for value in values]


def _tree_order(path: str) -> list[str]:
    return path.split("/")


def _place(result: Result) -> tuple[list[str], int, int, str]:
    mutant = result.mutant
    return _tree_order(mutant.file), mutant.span.start, -mutant.span.end, mutant.id


def _text(source: bytes | None) -> str | None:
    # Columns do not count a byte order mark.
    return None if source is None else source.decode("utf-8-sig", "replace")


def _summary(score: Score) -> dict[str, Any]:
    return {"counts": [score.counts[o] for o in Outcome], "score": percent(score.effective)}


def _scores(results: Iterable[Result]) -> list[tuple[str, dict[str, Any]]]:
    """Of each file, and of each folder, whose path ends in a slash."""
    tallies: defaultdict[str, Counter[Outcome]] = defaultdict(Counter)
    for (path, outcome), n in Counter((r.mutant.file, r.verdict.outcome) for r in results).items():
        folders = (path[: at + 1] for at, letter in enumerate(path) if letter == "/")
        for key in (*folders, path):
            tallies[key][outcome] += n
    return [(path, _summary(Score(counts))) for path, counts in tallies.items()]
