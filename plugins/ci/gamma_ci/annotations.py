"""Undetected mutants and skipped changes as GitHub workflow commands."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence

from gamma_framework.api import Outcome, Report, Result, SkippedCode, counted, printable

# GitHub silently drops a step's annotations beyond this many.
MOST_PER_LEVEL = 10
_MOST_CHARACTERS = 1_000
_LEVELS = {
    "warning": ("undetected", (Outcome.SURVIVED, Outcome.TIMEOUT, Outcome.OUTOFMEM)),
    "notice": ("uncovered", (Outcome.UNCOVERED,)),
}


def annotations(report: Report) -> Iterator[str]:
    for level, (kind, outcomes) in _LEVELS.items():
        results = [result for result in report.results if result.verdict.outcome in outcomes]
        results.sort(key=lambda result: outcomes.index(result.verdict.outcome))
        skipped = [_skipped(code, report.prefix) for code in report.skipped if level == "notice"]
        # Half of the notices are kept for the uncovered mutants.
        shown = skipped[: max(MOST_PER_LEVEL // 2, MOST_PER_LEVEL - len(results))]
        room = MOST_PER_LEVEL - len(shown)
        yield from shown
        yield from (
            _command(level, result, report.prefix)
            for result in _interleaved_by_line(results)[:room]
        )
        for more, what in (
            (len(skipped) - len(shown), "skipped change"),
            (len(results) - room, f"{kind} mutant"),
        ):
            if more > 0:
                yield (
                    f"{counted(more, f'more {what}')} not annotated: "
                    f"GitHub keeps {MOST_PER_LEVEL} {level}s for each step"
                )


def _skipped(code: SkippedCode, prefix: str) -> str:
    file, (first, last) = _property(posixpath.normpath(prefix + code.file)), code.lines[0]
    head = f"file={file},line={first},endLine={last},title=Changed code was not judged"
    return f"::notice {head}::{_data(_cut(f'{code.place}: {code.reason}'))}"


def _interleaved_by_line(results: Sequence[Result]) -> list[Result]:
    """Puts each line's first mutant before any line's second, so no line uses every annotation."""
    seen: Counter[tuple[str, int]] = Counter()

    def rank_in_line(result: Result) -> int:
        line = result.mutant.file, result.mutant.start.line
        seen[line] += 1
        return seen[line]

    return sorted(results, key=rank_in_line)


def _command(level: str, result: Result, prefix: str) -> str:
    mutant, verdict = result.mutant, result.verdict
    start, end = mutant.start, mutant.end
    properties = {"file": prefix + mutant.file, "line": start.line, "endLine": end.line}
    # GitHub takes columns only within one line, and its last column is inclusive.
    if start.line == end.line:
        properties |= {"col": start.column, "endColumn": max(start.column, end.column - 1)}
    properties["title"] = f"Mutant {mutant.id} {verdict.outcome} ({mutant.mutator})"
    head = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items())
    lines = filter(None, (f"{mutant.change} in {mutant.item_path}", verdict.reason))
    return f"::{level} {head}::" + "%0A".join(_data(_cut(line)) for line in lines)


def _cut(text: str) -> str:
    return text[:_MOST_CHARACTERS] + "..." * (len(text) > _MOST_CHARACTERS)


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
