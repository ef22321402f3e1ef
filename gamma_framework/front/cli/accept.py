"""`gamma accept`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

from attrs import evolve
from cyclopts import Parameter

from gamma_framework.api import SourceEdit, edited, print_lines
from gamma_framework.front.cli.options import Flags, with_options
from gamma_framework.front.configuration import configure
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.lookup import find_finding, is_finding_id
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.text import counted


@with_options("--dir", "--manifest-path", "--artifact-dir", "Configuration")
def accept(
    *names: Annotated[str, Parameter(name="ID", help="Of findings, or of undetected mutants.")],
    reason: Annotated[str, Parameter(help="Why they need no test.")],
    flags: Flags,
) -> None:
    """Record in gamma-accepted.toml that findings need no test, until their code changes."""
    from gamma_framework.results.case_places import reader_of
    from gamma_framework.results.whole_project import latest_reports
    from gamma_framework.rust.discovery import accepted
    from gamma_framework.rust.discovery.scope import artifact_folder

    if not (names and (reason := " ".join(reason.split()))):
        raise UsageError("name a finding, and give a reason", help="`gamma explain` lists them")
    project, settings = configure(flags)
    reports = list(latest_reports(artifact_folder(project, settings)))
    read = reader_of(project.root)
    before, entries = read(accepted.NAME), accepted.read_accepted(project.root)
    chosen = [pair for name in names for pair in _named(name.strip().lower(), reports)]
    files = {*(own.file for own in entries), *(mutant.file for mutant, _ in chosen)}
    now = accepted.CodeDigests({file: read(file) or b"" for file in files})
    groups = defaultdict(set)
    judged = {id(report): accepted.CodeDigests(report.sources) for report in reports}
    for mutant, report in chosen:
        code = judged[id(report)].of(mutant)
        groups[accepted.Acceptance(mutant.file, mutant.item_path, (), code, reason)].add(mutant.id)
    if changed := [entry for entry in groups if not now.holds(entry)]:
        raise UsageError(
            f"`{changed[0].item}` has changed since it was judged", help="run `gamma run` first"
        )
    ids, live = {mutant.id for mutant, _ in chosen}, [own for own in entries if now.holds(own)]
    kept = (evolve(own, mutants=tuple(n for n in own.mutants if n not in ids)) for own in live)
    new = (evolve(entry, mutants=tuple(sorted(own))) for entry, own in groups.items())
    content = accepted.encoded(own for own in (*kept, *new) if own.mutants)
    content = content.replace(b"\n", b"\r\n") if b"\r\n" in (before or b"") else content
    with edited(project.root, [SourceEdit(accepted.NAME, before, content)]):
        lapsed = len(entries) - len(live)
        dropped = f", and dropped {counted(lapsed, 'lapsed line')}" if lapsed else ""
        print_lines([f"Accepted {counted(len(ids), 'mutant')} in {accepted.NAME}{dropped}."])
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
