"""`gamma explain ID`: all that is known of one mutant."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gamma_explain.diff import diff_lines
from gamma_explain.findings import STALE, advice_lines
from gamma_explain.lookup import FoundMutant
from gamma_framework.api import CaseId, Effects, Outcome, counted

_MOST_TESTS = 20


def mutant_lines(found: Sequence[FoundMutant], root: Path | None) -> Iterator[str]:
    return _choices(found) if len(found) > 1 else _lines(found[0], root)


def _choices(found: Sequence[FoundMutant]) -> Iterator[str]:
    for result in (one.result for one in found):
        yield f"{result.mutant.id} {result.verdict.outcome:9} {result.mutant.listing}"
    yield from ("", "`gamma explain ID` says more about one of these.")


def _lines(found: FoundMutant, root: Path | None) -> Iterator[str]:
    mutant, verdict = found.result.mutant, found.result.verdict
    yield f"Mutant:    {mutant.id} [{mutant.mutator}]"
    yield f"Place:     {mutant.place} in {mutant.item_path}"
    if found.is_stale(root):
        yield STALE
    yield from ("", *diff_lines(mutant, found.source), "")
    yield f"Outcome:   {verdict.outcome}" + f": {verdict.reason}" * bool(verdict.reason)
    for number, sentence in enumerate(measured(verdict.effects)):
        yield f"{'' if number else 'Measured:':10} {sentence}"
    if finding := found.finding:
        yield f"Finding:   {finding.id}, {finding.cause}, {counted(len(finding.mutants), 'mutant')}"
        yield from advice_lines(finding, found.report)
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


def measured(effects: Effects) -> Iterator[str]:
    """A sentence for each thing that was measured."""
    expression = f"`{effects.expression}`" if effects.expression else "the edited expression"
    for differed, what in (
        (effects.value, f"the value of {expression}"),
        (effects.condition, "the value of the condition around it"),
        (effects.path, "which parts of the function ran, or how often"),
        (effects.result, "what the function returned"),
    ):
        if differed is not None:
            yield (
                f"In at least one test, it changed {what}."
                if differed
                else f"It never changed {what}."
            )
    if effects.only_value:
        yield f"With no mutant, {expression} was always `{effects.only_value}`."
    if effects.only_result:
        yield f"With no mutant, the function always returned `{effects.only_result}`."


def _tests(label: str, cases: Sequence[CaseId]) -> Iterator[str]:
    for number, case in enumerate(cases[:_MOST_TESTS]):
        yield f"{'' if number else label:10} - {case}"
    if more := cases[_MOST_TESTS:]:
        yield f"{'':10} and {counted(len(more), 'other test')}"
