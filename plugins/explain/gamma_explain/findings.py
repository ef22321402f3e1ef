"""`gamma explain FINDING`, and the list of all findings."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import dedent

from gamma_explain.diff import diff_lines
from gamma_explain.lookup import FoundMutant
from gamma_framework.api import Finding, Report, counted

_TESTS_SHOWN = 3
STALE = "           The file has changed since; this is the text that was judged."


def finding_lines(finding: Finding, report: Report, root: Path | None) -> Iterator[str]:
    results = report.members()[finding.id]
    first = FoundMutant(results[0], report)
    mutant = first.result.mutant
    marks = " (minor)" * finding.minor + " (inherited)" * finding.inherited
    yield f"Finding:   {finding.id}, {finding.cause}{marks}"
    yield f"Place:     {mutant.place} in {mutant.item_path}"
    if first.is_stale(root):
        yield STALE
    yield from advice_lines(finding, report)
    yield from ("", *diff_lines(mutant, first.source), "")
    yield from _search_lines(finding, report)
    for number, result in enumerate(results):
        own, outcome = result.mutant, result.verdict.outcome
        yield f"{'' if number else 'Mutants:':10} {own.id} {outcome:9} {own.place}: {own.change}"
    yield ""
    yield f"Test it:   gamma suggest {finding.id}" + " --apply" * bool(
        report.suggestions_for(finding)
    )
    yield f"Judge it:  gamma run --mutant {finding.id}"
    yield f"See it:    gamma reproduce {mutant.id}"
    yield f'Skip it:   gamma accept {finding.id} --reason "..."'


def _search_lines(finding: Finding, report: Report) -> Iterator[str]:
    if call := report.closest_call(finding):
        yield f"Closest:   {f'as in {call.test}' if call.test else 'an input of the search'}"
        yield from (f"{'':13}{line}" for line in call.code.split("\n"))
        yield from [f"Path:      {' > '.join(call.path)}"] if call.path else ()
        yield f"Gives:     {call.original}"
        yield f"Mutated:   {'the same' if call.mutated == call.original else call.mutated}"
        yield ""
    tests = report.suggestions_for(finding)
    for test in tests[:_TESTS_SHOWN]:
        count = len({*test.mutants} & {*finding.mutants})
        yield f"Suggested: for {test.file}; it kills {count:,} of these. Check its expected value."
        yield from (*(f"{'':13}{line}".rstrip() for line in dedent(test.code).splitlines()), "")
    if more := len(tests[_TESTS_SHOWN:]):
        yield from (f"{'':11}and {counted(more, 'more test')}", "")


def advice_lines(finding: Finding, report: Report) -> Iterator[str]:
    yield f"Advice:    {finding.advice}"
    if test := finding.test:
        place = report.test_places.get(test)
        yield f"Extend:    {test}" + (f", at {place.file}:{place.line}" if place else "")


def list_lines(chosen: Sequence[Finding], total: int, report: Report) -> Iterator[str]:
    members = report.members()
    for finding in chosen:
        first = members[finding.id][0].mutant
        size = counted(len(finding.mutants), "mutant") + ", minor" * finding.minor
        yield f"{finding.id} {first.place} {finding.cause}, {size}"
        yield f"  = {finding.advice}"
    if total > len(chosen):
        yield f"... and {total - len(chosen):,} more"
    if total:
        yield from ("", "`gamma explain ID` says more about one of these.")
    else:
        yield "There are no findings."
    if unjudged := report.score.unjudged:
        yield f"No finding holds the {counted(unjudged, 'unjudged mutant')}."
