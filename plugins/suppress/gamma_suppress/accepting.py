"""`gamma accept`."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

from gamma_framework.api import (
    CommandContext,
    Mutant,
    Plugin,
    Report,
    Subcommand,
    UsageError,
    counted,
    edited,
    find_finding,
    is_finding_id,
    print_lines,
)


def accept(
    *names: Annotated[str, Parameter(name="ID", help="Of findings, or of undetected mutants.")],
    reason: Annotated[str, Parameter(help="Why they need no test.")],
    context: CommandContext,
) -> None:
    """Record in gamma-accepted.toml that findings need no test, until their code changes."""
    if not (names and (reason := " ".join(reason.split()))):
        raise UsageError("name a finding, and give a reason", help="`gamma explain` lists them")
    reports = list(context.latest_reports())
    chosen = [pair for name in names for pair in _named(name.strip().lower(), reports)]
    edit, lapsed = context.acceptance(chosen, reason)
    with edited(context.project().root, [edit]):
        count = counted(len({mutant.id for mutant, _ in chosen}), "mutant")
        dropped = f", and dropped {counted(lapsed, 'lapsed line')}" if lapsed else ""
        print_lines([f"Accepted {count} in {edit.file}{dropped}."])
        print_lines(["The reports will show that after the next run."])


def _named(name: str, reports: Sequence[Report]) -> list[tuple[Mutant, Report]]:
    if is_finding_id(name):
        finding, report = find_finding(name, reports)
        return [(result.mutant, report) for result in report.members()[finding.id]]
    for report in reports:
        for result in report.results:
            if result.mutant.id == name and result.verdict.outcome.undetected:
                return [(result.mutant, report)]
    raise UsageError(
        f"no undetected mutant has the id `{name}`", help="`gamma explain` lists the findings"
    )


ACCEPT = Plugin(
    lambda: Subcommand(accept, ("--dir", "--manifest-path", "--artifact-dir", "Configuration")),
    api=1,
    summary="Accepts findings outside the source",
)
