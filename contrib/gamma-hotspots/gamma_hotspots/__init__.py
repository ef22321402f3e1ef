"""`gamma hotspots`: the functions with the most undetected mutants."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gamma_framework.api import (
    CommandContext,
    Outcome,
    Plugin,
    Subcommand,
    check_range,
    print_lines,
    print_table,
)


def hotspots(
    *,
    top: Annotated[int, Parameter(help="How many functions to list. Default: 10.")] = 10,
    report: Annotated[Path | None, Parameter(help="Default: the last run's report.")] = None,
    context: CommandContext,
) -> None:
    """List the functions with the most undetected mutants."""
    check_range(top=top)
    judged: Counter[tuple[str, str]] = Counter()
    undetected: Counter[tuple[str, str]] = Counter()
    for result in context.read_report(report or context.last_report()).results:
        function, outcome = (result.mutant.item_path, result.mutant.file), result.verdict.outcome
        if outcome.undetected:
            undetected[function] += 1
        if outcome.undetected or outcome is Outcome.KILLED:
            judged[function] += 1
    if not undetected:
        print_lines(["No mutant is undetected"])
        return
    rows = [(str(count), str(judged[each]), *each) for each, count in undetected.most_common(top)]
    print_table([("UNDETECTED", "JUDGED", "FUNCTION", "FILE"), *rows])


PLUGIN = Plugin(
    lambda: Subcommand(
        hotspots, ("--dir", "--artifact-dir", "Configuration"), stops_on_closed_pipe=True
    ),
    api=1,
    summary="Lists the functions with the most undetected mutants",
)
