"""Findings and skipped changes as GitHub workflow commands."""

import posixpath
from collections.abc import Iterator, Sequence

from gamma_framework.api import Finding, Report, Result, SkippedCode, counted, printable

# GitHub silently drops a step's annotations beyond this many.
MOST_PER_LEVEL = 10
_MOST_CHARACTERS = 1_000


def annotations(report: Report) -> Iterator[str]:
    """Findings are warnings, except that minor and inherited ones are notices, which come last."""
    members = report.members()
    major = [finding for finding in report.findings if not (finding.minor or finding.inherited)]
    minor = [finding for finding in report.findings if finding.minor or finding.inherited]
    for finding in major[:MOST_PER_LEVEL]:
        yield _command("warning", finding, members[finding.id], report)
    yield from _left_out(len(major) - MOST_PER_LEVEL, "finding", "warning")
    untested = report.untested_changes[:MOST_PER_LEVEL]
    for change in untested:
        head = f"file={_property(report.prefix + change.file)},line={change.line}"
        yield f"::notice {head},title=Untested change::{_data(_cut(change.finding))}"
    yield from _left_out(len(report.untested_changes) - len(untested), "untested change", "notice")
    skipped = report.skipped[: MOST_PER_LEVEL - len(untested)]
    yield from (_skipped(code, report.prefix) for code in skipped)
    yield from _left_out(len(report.skipped) - len(skipped), "skipped change", "notice")
    room = MOST_PER_LEVEL - len(untested) - len(skipped)
    for finding in minor[:room]:
        yield _command("notice", finding, members[finding.id], report)
    yield from _left_out(len(minor) - room, "minor finding", "notice")


def _left_out(count: int, what: str, level: str) -> Iterator[str]:
    if count > 0:
        yield (
            f"{counted(count, f'more {what}')} not annotated: "
            f"GitHub keeps {MOST_PER_LEVEL} {level}s for each step"
        )


def _skipped(code: SkippedCode, prefix: str) -> str:
    file, (first, last) = _property(posixpath.normpath(prefix + code.file)), code.lines[0]
    head = f"file={file},line={first},endLine={last},title=Changed code was not judged"
    return f"::notice {head}::{_data(_cut(f'{code.place}: {code.reason}'))}"


def _command(level: str, finding: Finding, results: Sequence[Result], report: Report) -> str:
    mutant, prefix = results[0].mutant, report.prefix
    start, end = mutant.start, mutant.end
    properties = {"file": prefix + mutant.file, "line": start.line, "endLine": end.line}
    # GitHub takes columns only within one line, and its last column is inclusive.
    if start.line == end.line:
        properties |= {"col": start.column, "endColumn": max(start.column, end.column - 1)}
    size = counted(len(results), "inherited mutant" if finding.inherited else "mutant")
    properties["title"] = f"{_cut(finding.cause)}, {size} ({finding.id})"
    head = ",".join(f"{name}={_property(str(value))}" for name, value in properties.items())
    lines = [finding.advice, f"Undetected: {mutant.change} in {mutant.item_path}"]
    if test := nearest_test(finding, report):
        lines.append(f"Nearest test: {test}")
    return f"::{level} {head}::" + "%0A".join(_data(_cut(line)) for line in lines)


def nearest_test(finding: Finding, report: Report) -> str:
    """Its place from the top of the repository, and its name. Empty if there is none."""
    if (test := finding.test) is None:
        return ""
    place = report.test_places.get(test)
    where = f"{report.prefix}{place.file}:{place.line} " if place else ""
    return where + (test.name or test.suite)


def _cut(text: str) -> str:
    return text[:_MOST_CHARACTERS] + "..." * (len(text) > _MOST_CHARACTERS)


def _data(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
