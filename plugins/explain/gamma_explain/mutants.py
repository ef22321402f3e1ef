"""`gamma explain ID`: all that is known of one mutant."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from gamma_framework.api import (
    CaseId,
    CommandContext,
    Lines,
    Mutant,
    Outcome,
    PastOutcome,
    Result,
    UsageError,
    Verdict,
    counted,
)

_PLACE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?")
_CONTEXT = 2
_MOST_LINES = 30
_MOST_TESTS = 20
_ADVICE = {
    Outcome.UNCOVERED: "Write a test that runs this code.",
    Outcome.TIMEOUT: "A hang is no assertion. Bound the test, or skip this mutant.",
    Outcome.OUTOFMEM: "A leak is no assertion. Bound the test, or skip this mutant.",
}


def explain_mutants(name: str, path: Path | None, context: CommandContext) -> Iterator[str]:
    """Looks in the report at `path`, or else in the last report and then in the source."""
    if path is not None:
        given = context.read_report(path)
        found = [
            (r, given.sources[r.mutant.file]) for r in given.results if _matches(r.mutant, name)
        ]
        return _describe(name, found, str(path))
    if not _in_project(context.settings(given_only=True)):
        raise UsageError("there is no Cargo project here", help="name a report with `--report`")
    found, partial = [], False
    if (saved := context.last_report()).is_file():
        last = context.read_report(saved)
        found = [(r, last.sources[r.mutant.file]) for r in last.results if _matches(r.mutant, name)]
        partial = bool(last.filtered or last.shard) and all(r.mutant.id != name for r, _ in found)
    if partial or not found:
        population = context.discover()
        with context.history(context.settings()["cache-dir"], lock=False) as history:
            records = history.records
        reported = {result.mutant.id for result, _ in found}
        found += [
            (Result(mutant, _past_verdict(records.get(mutant.id))), population.sources[mutant.file])
            for mutant in population.mutants
            if _matches(mutant, name) and mutant.id not in reported
        ]
    return _describe(name, found, "the last report or the selected code", context.project().root)


def _in_project(given: Mapping[str, Any]) -> bool:
    folder = given.get("dir", Path()).resolve()
    manifests = (above / "Cargo.toml" for above in (folder, *folder.parents))
    return "manifest-path" in given or any(path.is_file() for path in manifests)


def _matches(mutant: Mutant, name: str) -> bool:
    """`name` is the start of an id, or a place. Its column is ignored."""
    if (place := _PLACE.fullmatch(name)) is None:
        return mutant.id.startswith(name.lower())
    if mutant.start.line != int(place[2]):
        return False
    return f"/{mutant.file}".endswith(f"/{PurePath(place[1]).as_posix()}")


def _past_verdict(record: PastOutcome | None) -> Verdict:
    if record is None:
        return Verdict(Outcome.PENDING, "no report holds it")
    return Verdict(record.outcome, "in an earlier run", (record.killer,) if record.killer else ())


def _describe(
    name: str, found: Sequence[tuple[Result, bytes]], where: str, root: Path | None = None
) -> Iterator[str]:
    if not found:
        what = f"starts at {name}" if _PLACE.fullmatch(name) else f"has the id `{name}`"
        raise UsageError(
            f"no mutant {what} in {where}",
            help="`gamma list --json` shows the present ids and places",
        )
    if len(found) > 1:
        return _choices([result for result, _ in found])
    ((result, source),) = found
    now = root and root / result.mutant.file
    stale = now is not None and not (now.is_file() and now.read_bytes() == source)
    return _lines(result, source, stale)


def _choices(results: Sequence[Result]) -> Iterator[str]:
    for result in sorted(results, key=lambda r: (r.mutant.file, r.mutant.span.start)):
        yield f"{result.mutant.id} {result.verdict.outcome:9} {result.mutant.listing}"
    yield from ("", "`gamma explain ID` says more about one of these.")


def _lines(result: Result, source: bytes, stale: bool) -> Iterator[str]:
    mutant, verdict = result.mutant, result.verdict
    yield f"Mutant:    {mutant.id} [{mutant.mutator}]"
    yield f"Place:     {mutant.place} in {mutant.item_path}"
    if stale:
        yield "           The file has changed since; this is the text that was judged."
    yield from ("", *_diff(mutant, source), "")
    yield f"Outcome:   {verdict.outcome}" + f": {verdict.reason}" * bool(verdict.reason)
    if advice := _advice(verdict):
        yield f"           {advice}"
    yield from _tests("Killed by:", verdict.killed_by)
    yield from _tests("Run by:", sorted(verdict.covered_by))
    yield ""
    see = f"See it:    gamma reproduce {mutant.id}"
    if verdict.outcome is Outcome.UNVIABLE:
        yield see
        return
    yield f"Judge it:  gamma run --mutant {mutant.id}"
    yield see
    yield f"Skip it:   above line {mutant.start.line}, write"
    yield f'           // gamma::skip({mutant.mutator}, reason = "...")'


def _advice(verdict: Verdict) -> str:
    if verdict.outcome is not Outcome.SURVIVED:
        return _ADVICE.get(verdict.outcome, "")
    if verdict.infected is False:
        return "Write a test with that input."
    which = "one of these tests" if verdict.covered_by else "a test"
    return f"Make {which} check what this code changes."


def _tests(label: str, cases: Sequence[CaseId]) -> Iterator[str]:
    for number, case in enumerate(cases[:_MOST_TESTS]):
        yield f"{'' if number else label:10} - {case}"
    if more := cases[_MOST_TESTS:]:
        yield f"{'':10} and {counted(len(more), 'other test')}"


def _diff(mutant: Mutant, source: bytes) -> Iterator[str]:
    lines = Lines(source)
    first, last = lines.position(mutant.span.start).line, lines.position(mutant.span.end).line
    top = max(1, first - _CONTEXT)
    start, end = lines.start(first), lines.start(last + 1)
    edited = (
        source[start : mutant.span.start]
        + mutant.replacement.encode()
        + source[mutant.span.end : end]
    )
    for sign, number, text in (
        (" ", top, source[lines.start(top) : start]),
        ("-", first, source[start:end]),
        ("+", first, edited if edited.strip() else b""),
        (" ", last + 1, source[end : lines.start(last + 1 + _CONTEXT)]),
    ):
        rows = text.decode().removesuffix("\n").split("\n") if text else []
        for at, row in enumerate(rows[:_MOST_LINES], number):
            yield f"{at:6} {sign} {row.rstrip().expandtabs(4)}".rstrip()
        if len(rows) > _MOST_LINES:
            yield f"{'':6} {sign} ... {len(rows) - _MOST_LINES} more lines"
