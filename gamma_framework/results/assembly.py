"""Makes the report of a campaign. It changes no verdict."""

from collections.abc import Iterator, Mapping, Sequence

from gamma_framework.ground.model.mutant import Mutant, SkippedCode
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.results import RunDescription, StageResults
from gamma_framework.ground.model.text import counted, line_ranges
from gamma_framework.ground.model.verdict import CFG_IS_FALSE, Result


def make_report(
    description: RunDescription,
    mutants: Sequence[Mutant],
    found: StageResults,
    min_score: float | None,
) -> Report:
    results = tuple(Result(mutant, found.verdicts[mutant.id]) for mutant in mutants)
    notes = [*description.notes, *found.notes, *_advice(results, description.advice)]
    if reused := sum(bool(result.verdict.reused_from) for result in results):
        notes.append(
            f"{reused:,} of {counted(len(results), 'verdict')} reused; a change in the network, "
            "the clock or a file outside the workspace cannot be seen"
        )
    if description.diffed and not mutants:
        notes.append(_why_no_mutants(description))
    not_compiled = _not_compiled(results) if description.diffed else ()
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
        skipped=tuple(sorted({*description.skipped, *not_compiled})),
    )


def _why_no_mutants(description: RunDescription) -> str:
    if description.skipped:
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
