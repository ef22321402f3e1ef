"""Makes the report of a campaign. It changes no verdict."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from gamma_framework.ground.model.mutant import (
    UNDO,
    Confidence,
    Mutant,
    SkippedCode,
    lines_changed_by,
)
from gamma_framework.ground.model.report import Estimate, Report
from gamma_framework.ground.model.results import RunDescription, StageResults
from gamma_framework.ground.model.text import counted, line_ranges
from gamma_framework.ground.model.verdict import CFG_IS_FALSE, Outcome, Result
from gamma_framework.results.undone import lines_undone, undone_changes

_UNVIABLE = "none of its mutants compiles"


def make_report(
    description: RunDescription,
    mutants: Sequence[Mutant],
    found: StageResults,
    min_score: float | None,
    estimate: Estimate | None = None,
) -> Report:
    judged = [Result(mutant, found.verdicts[mutant.id]) for mutant in mutants]
    results = tuple(result for result in judged if _is_scored(result, description))
    notes = [*description.notes, *found.notes, *_advice(results, description.advice)]
    if killed_before := description.killed_before:
        lost = sum(r.mutant.id in killed_before and r.verdict.outcome.undetected for r in results)
        count = counted(len(killed_before), "mutant")
        notes.append(
            f"the change edits or removes tests that may have killed {count} in other code; "
            f"now undetected: {lost:,}"
        )
    pending = sum(result.verdict.outcome is Outcome.PENDING for result in results)
    if estimate:
        estimate = (
            evolve(estimate, most_killed=min(estimate.most_killed, pending)) if pending else None
        )
    if reused := sum(bool(result.verdict.reused_from) for result in results):
        notes.append(
            f"{reused:,} of {counted(len(results), 'verdict')} reused; a change in the network "
            "or the clock cannot be seen"
        )
    if description.diffed and not mutants:
        notes.append(_why_no_mutants(description))
    not_compiled = _not_compiled(results) if description.diffed else ()
    undone = [result for result in judged if result.mutant.mutator == UNDO]
    unmutated = _without_verdict(description.changed_logic, judged)
    return Report(
        results,
        description.sources,
        tests=found.tests,
        statistics=found.statistics,
        notes=tuple(dict.fromkeys(notes)),
        min_score=min_score,
        costs={case: cost for case, cost in found.costs.items() if case in found.tests},
        project=description.project,
        prefix=description.prefix,
        created=description.created,
        shard=description.shard,
        filtered=description.filtered,
        diffed=description.diffed,
        unselected=description.unselected,
        selection=description.selection,
        packages=description.packages,
        logic_lines=description.logic_lines,
        unmutated=description.unmutated,
        kinds=description.kinds,
        skipped=tuple(sorted({*description.skipped, *not_compiled, *unmutated})),
        features=description.features,
        uncompiled=description.uncompiled,
        undone=tuple(undone_changes(undone, description.sources)),
        estimate=estimate,
    )


def _is_scored(result: Result, description: RunDescription) -> bool:
    mutant, verdict = result.mutant, result.verdict
    if mutant.id in description.killed_before:
        # Kills of other code must not hide the survivors of the change.
        return verdict.outcome.undetected or verdict.unjudged
    is_failed_try = (
        mutant.confidence is Confidence.UNCHECKED and verdict.outcome is Outcome.UNVIABLE
    )
    return mutant.mutator != UNDO and not (is_failed_try and description.diffed)


def _without_verdict(
    logic: Sequence[SkippedCode], judged: Sequence[Result]
) -> Iterator[SkippedCode]:
    """The changed lines of logic on which no mutant compiles, and that were not undone."""
    tried, listed = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
    for mutant, verdict in ((result.mutant, result.verdict) for result in judged):
        lines = lines_undone(mutant) if mutant.mutator == UNDO else lines_changed_by([mutant])
        if verdict.outcome is not Outcome.UNVIABLE:
            tried[mutant.file].update(lines)
        elif mutant.mutator != UNDO:
            listed[mutant.file].update(lines)
    for code in logic:
        left = code.numbers - tried[code.file]
        tried[code.file] |= left
        for lines, reason in (
            (left - listed[code.file], code.reason),
            (left & listed[code.file], _UNVIABLE),
        ):
            if lines:
                yield SkippedCode(code.file, line_ranges(lines), reason)


def _why_no_mutants(description: RunDescription) -> str:
    if description.skipped or description.changed_logic:
        return "no changed code was judged"
    if description.shard:
        return "this shard has no mutant of the change"
    return "the change touches no code that Gamma mutates"


def _not_compiled(results: Sequence[Result]) -> Iterator[SkippedCode]:
    """The code under a `cfg` that only the build showed to be false."""
    lines: dict[str, list[int]] = {}
    for result in results:
        if result.verdict.reason == CFG_IS_FALSE:
            lines.setdefault(result.mutant.file, []).append(result.mutant.start.line)
    return (SkippedCode(file, line_ranges(own), CFG_IS_FALSE) for file, own in lines.items())


def _advice(results: Sequence[Result], by_package: Mapping[str, str]) -> Iterator[str]:
    undetected = {result.mutant.package for result in results if result.verdict.outcome.undetected}
    yield from (note for package, note in by_package.items() if package in undetected)
