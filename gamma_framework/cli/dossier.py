"""`gamma explain ID`: all that is known of one mutant."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from gamma_framework.cargo.metadata import in_project
from gamma_framework.cli.options import Flags
from gamma_framework.config.configuration import configure, locate
from gamma_framework.discovery.discovery import Discovery, artifact_folder
from gamma_framework.model.errors import UsageError
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Outcome, Result, Verdict
from gamma_framework.report.publication import last_report
from gamma_framework.report.reading import read_report
from gamma_framework.store.history import Record, read_history
from gamma_framework.syntax.lines import Lines
from gamma_framework.workspace.cache import default_cache

_PLACE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?")
_CONTEXT = 2
_MOST_LINES = 30
_MOST_TESTS = 20
_NEXT = {
    Outcome.UNCOVERED: "Write a test that runs this code.",
    Outcome.TIMEOUT: "A hang is no assertion. Bound the test, or skip this mutant.",
    Outcome.OUTOFMEM: "A leak is no assertion. Bound the test, or skip this mutant.",
}


def dossier(name: str, path: Path | None, flags: Flags) -> Iterator[str]:
    """A report needs no source. Only what it may lack is looked for in the workspace."""
    if path is not None:
        given = read_report(path)
        found = [(r, given.sources[r.mutant.file]) for r in given.results if _is(r.mutant, name)]
        return _told(name, found, str(path))
    if not in_project(locate(flags).resolve()):
        raise UsageError("there is no Cargo project here", help="name a report with `--report`")
    project, settings = configure(flags)
    found, partial = [], False
    if (saved := last_report(artifact_folder(project, settings))).is_file():
        last = read_report(saved)
        found = [(r, last.sources[r.mutant.file]) for r in last.results if _is(r.mutant, name)]
        partial = bool(last.filtered or last.shard) and all(r.mutant.id != name for r, _ in found)
    if partial or not found:
        population = Discovery(project, settings).population()
        records = read_history(settings.cache.cache_dir or default_cache(project.root)).records
        reported = {result.mutant.id for result, _ in found}
        found += [
            (Result(mutant, _recalled(records.get(mutant.id))), population.sources[mutant.file])
            for mutant in population.mutants
            if _is(mutant, name) and mutant.id not in reported
        ]
    return _told(name, found, "the last report or the selected code", project.root)


def _is(mutant: Mutant, name: str) -> bool:
    """`name` is the start of an id, or a place. Its column is ignored."""
    if (place := _PLACE.fullmatch(name)) is None:
        return mutant.id.startswith(name.lower())
    if mutant.start.line != int(place[2]):
        return False
    return f"/{mutant.file}".endswith(f"/{PurePath(place[1]).as_posix()}")


def _recalled(record: Record | None) -> Verdict:
    if record is None:
        return Verdict(Outcome.PENDING, "no report holds it")
    return Verdict(record.outcome, "in an earlier run", (record.killer,) if record.killer else ())


def _told(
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
        return _NEXT.get(verdict.outcome, "")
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
