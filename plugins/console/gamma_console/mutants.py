"""Mutants one by one, grouped by function, for the `--show-*` flags."""

from collections import Counter
from collections.abc import Iterator, Sequence

from gamma_console.diff import small_diff
from gamma_console.terminal import Line, Terminal
from gamma_framework.api import Lines, Outcome, Presentation, Report, Result, counted

STYLES = {
    Outcome.KILLED: "good",
    Outcome.SURVIVED: "bad",
    Outcome.TIMEOUT: "warn",
    Outcome.OUTOFMEM: "warn",
    Outcome.UNCOVERED: "warn",
    Outcome.FLAKY: "warn",
    Outcome.PENDING: "warn",
    Outcome.UNVIABLE: "faint",
}


def mutant_list(report: Report, presentation: Presentation, out: Terminal) -> Iterator[Line]:
    """No line starts with the user's text, which a CI runner might take for a command."""
    asked = {Outcome.KILLED: presentation.show_killed, Outcome.UNVIABLE: presentation.show_unviable}
    shown = {o for o in STYLES if asked.get(o, presentation.show_mutants)} - {Outcome.UNCOVERED}
    if not shown:
        return
    functions: dict[tuple[str, str], list[Result]] = {}
    for result in report.results:
        functions.setdefault((result.mutant.file, result.mutant.item_path), []).append(result)
    lines = {file: Lines(source) for file, source in report.sources.items()}
    width = out.width if out.interactive else None
    for (file, item), results in functions.items():
        if listed := [result for result in results if result.verdict.outcome in shown]:
            yield []
            yield from _function(item, results, out)
        for result in listed:
            mutant, outcome = result.mutant, result.verdict.outcome
            head: Line = ["  ", (outcome.upper(), STYLES[outcome]), (f" {mutant.place} ", "strong")]
            tag = f"[{mutant.mutator}] {mutant.id}"
            if width and len(f"  {outcome} {mutant.place} {tag}") > width:
                yield head
                yield [(f"{'':8} {tag}", "faint")]
            else:
                yield [*head, (tag, "faint")]
            yield from small_diff(mutant, report.sources[file], lines[file], width)
            if reason := _reason(result):
                yield from out.wrapped([(f"{'':6} = ", "faint")], reason)
    if presentation.show_mutants:
        yield from _uncovered(functions, out)


def _function(item: str, results: Sequence[Result], out: Terminal) -> Iterator[Line]:
    counts = Counter(result.verdict.outcome for result in results)
    tally = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in Outcome if counts[outcome])
    if out.interactive and len(f"fn {item}: {tally}") > out.width:
        yield from out.wrapped([("fn ", "busy")], item, "busy")
        yield from out.wrapped(["   "], tally, "faint")
    else:
        yield [(f"fn {item}", "busy"), (f": {tally}", "faint")]


def _reason(result: Result) -> str:
    killers = result.verdict.killed_by
    return (
        f"killed by `{killers[0].name or killers[0].suite}`" if killers else result.verdict.reason
    )


def _uncovered(functions: dict[tuple[str, str], list[Result]], out: Terminal) -> Iterator[Line]:
    """One line for each function, since uncovered code needs a new test and not an assertion."""
    gap: list[Line] = [[]]
    for (_, item), results in functions.items():
        if mutants := [r.mutant for r in results if r.verdict.outcome is Outcome.UNCOVERED]:
            what = (
                f"{mutants[0].place} in {item}: no test reaches {counted(len(mutants), 'mutant')}"
            )
            yield from (*gap, *out.wrapped([("UNCOVERED", "warn"), " "], what))
            gap = []
