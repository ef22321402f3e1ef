"""`gamma explain ID`: all that is known of one mutant."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gamma_framework.campaign.configuration import configure, locate
from gamma_framework.campaign.publication import PREVIOUS
from gamma_framework.campaign.survey import Survey, artifact_folder
from gamma_framework.cargo.metadata import in_project
from gamma_framework.cli.options import Flags
from gamma_framework.formats.report import REPORT_NAME
from gamma_framework.formats.report_reader import read_report
from gamma_framework.model.errors import UsageError
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Outcome, Result, Verdict
from gamma_framework.syntax.lines import Lines

_CONTEXT = 2
_MOST_LINES = 30
_MOST_TESTS = 20
_NEXT = {
    Outcome.UNCOVERED: "Write a test that runs this code.",
    Outcome.TIMEOUT: "A hang is no assertion. Bound the test, or skip this mutant.",
    Outcome.OUTOFMEM: "A leak is no assertion. Bound the test, or skip this mutant.",
}


def dossier(name: str, path: Path | None, flags: Flags) -> Iterator[str]:
    """A report needs no source. Only a mutant that is in none is looked for in the workspace."""
    if path is not None:
        return _from_report(name, path) or _unknown(name, str(path))
    if not in_project(locate(flags).resolve()):
        raise UsageError("there is no Cargo project here", help="name a report with `--report`")
    project, settings = configure(flags)
    folder = artifact_folder(project, settings)
    saved = [p for p in (folder / REPORT_NAME, folder / PREVIOUS / REPORT_NAME) if p.is_file()]
    if saved and (found := _from_report(name, saved[0], project.root)):
        return found
    population = Survey(project, settings).population()
    unjudged = Verdict(Outcome.PENDING, "no report holds it")
    if result := named(name, [Result(mutant, unjudged) for mutant in population.mutants]):
        return _lines(result, population.sources[result.mutant.file], stale=False)
    return _unknown(name, "the last report or the selected code")


def _from_report(name: str, path: Path, root: Path | None = None) -> Iterator[str] | None:
    report = read_report(path)
    if (result := named(name, report.results)) is None:
        return None
    source, now = report.sources[result.mutant.file], root and root / result.mutant.file
    stale = now is not None and not (now.is_file() and now.read_bytes() == source)
    return _lines(result, source, stale)


def named(name: str, results: Sequence[Result]) -> Result | None:
    found = [result for result in results if result.mutant.id.startswith(name)]
    if len(found) > 1:
        raise UsageError(f"{len(found)} ids start with `{name}`", help="give all 12 digits")
    return found[0] if found else None


def _unknown(name: str, where: str) -> Iterator[str]:
    raise UsageError(
        f"no mutant has the id `{name}` in {where}",
        help="`gamma list --json` shows the present ids",
    )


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
    yield f"Judge it:  gamma run --mutant {mutant.id}"
    yield f"See it:    gamma reproduce {mutant.id}"
    yield f"Skip it:   above line {mutant.start.line}, write"
    yield f'           // gamma::skip({mutant.mutator}, reason = "...")'


def _advice(verdict: Verdict) -> str:
    if verdict.outcome is not Outcome.SURVIVED:
        return _NEXT.get(verdict.outcome, "")
    if verdict.infected is False:
        return "Write a test with that input."
    return "Make one of these tests check what this code changes."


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
