"""`gamma gate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gamma_framework.api.arguments import check_range
from gamma_framework.api.printing import print_lines
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.score import percent
from gamma_framework.ground.model.text import counted


def gate(
    report: Annotated[Path, Parameter(help="A report from `run` or `merge`.")],
    /,
    *,
    min_score: Annotated[
        float | None, Parameter(help="Fail if the effective score is below this percentage.")
    ] = None,
    min_tested: Annotated[
        float | None, Parameter(help="Fail if the tested score is below this percentage.")
    ] = None,
    max_survivors: Annotated[
        int | None, Parameter(help="Fail if more mutants than this are undetected.")
    ] = None,
    max_flaky: Annotated[
        int | None, Parameter(help="Fail if more mutants than this are flaky.")
    ] = None,
    baseline: Annotated[Path | None, Parameter(help="An earlier report to compare with.")] = None,
    max_new_survivors: Annotated[
        int | None,
        Parameter(help="Fail if more than this many are new since the baseline, or in a diff."),
    ] = None,
    max_drop: Annotated[
        float | None, Parameter(help="Fail if the effective score fell by more points than this.")
    ] = None,
    fail_on_untested_changes: Annotated[
        bool, Parameter(help="Fail if no test tells some changed code from the old.")
    ] = False,
) -> None:
    """Hold a saved report to limits. An incomplete report fails."""
    from gamma_framework.results.gates import Gates, enforce, survivors
    from gamma_framework.results.reading import read_report

    check_range(100, min_score=min_score, min_tested=min_tested, max_drop=max_drop)
    check_range(
        max_survivors=max_survivors, max_flaky=max_flaky, max_new_survivors=max_new_survivors
    )
    compares = max_new_survivors is not None or max_drop is not None
    if max_drop is not None and baseline is None:
        raise UsageError("`--max-drop` needs `--baseline REPORT`")
    if baseline and not compares:
        raise UsageError("`--baseline` needs `--max-new-survivors` or `--max-drop`")
    found = read_report(report)
    if max_new_survivors is not None and not (baseline or found.diffed):
        raise UsageError("`--max-new-survivors` needs `--baseline REPORT`, or the report of a diff")
    if fail_on_untested_changes and not found.diffed:
        raise UsageError("`--fail-on-untested-changes` needs the report of a diff")
    gates = Gates(
        min_score=min_score,
        min_tested=min_tested,
        max_survivors=max_survivors,
        max_flaky=max_flaky,
        baseline=read_report(baseline) if baseline else None,
        max_new_survivors=max_new_survivors,
        max_drop=max_drop,
        fail_on_untested_changes=fail_on_untested_changes,
        whole=True,
    )
    print_lines(f"Skipped: {code.place}: {code.reason}" for code in found.skipped)
    if found.selection or found.filtered:
        chosen = f"`{found.selection}`" if found.selection else "a narrowed run"
        print_lines([f"The report covers only the mutants of {chosen}"])
    enforce(found, gates)
    score = found.score
    figures = f"{percent(score.effective)} effective, {percent(score.tested)} tested"
    summary = f"{figures}, {counted(len(survivors(found)), 'survivor')}"
    summary += f"; {score.caveat}" * bool(score.unjudged)
    if found.interval:
        low, high = map(percent, found.interval)
        summary = f"{low} to {high} effective, {counted(len(survivors(found)), 'survivor')} so far"
    if not found.results:
        summary = "the change selects no mutant"
    if found.skipped:
        summary += "; some changed code was not judged"
    print_lines([f"Passed: {summary}"])
