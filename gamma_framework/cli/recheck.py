"""`gamma audit` and `gamma reproduce`."""

import contextlib
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

from attrs import evolve
from cyclopts import Parameter

from gamma_framework.api.printing import print_lines
from gamma_framework.cli.options import Flags, with_options
from gamma_framework.config.configuration import configure
from gamma_framework.discovery.discovery import Discovery, artifact_folder
from gamma_framework.model.errors import CampaignError, UsageError
from gamma_framework.model.events import Caution, Event, Relayed, Status
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.project import Project
from gamma_framework.model.text import counted, printable
from gamma_framework.model.verdict import Outcome, Result, Verdict

_OPTIONS = (
    *("dir", "manifest_path", "packages", "workspace", "features", "build", "cache", "tests"),
    *("memory", "source", "artifact_dir", "harness", "containment"),
)
_Report = Annotated[Path | None, Parameter(help="Default: the last run's report.")]
_SHOWN_LINES = 20


@with_options(*_OPTIONS)
def audit(
    *,
    sample: Annotated[int, Parameter(help="How many verdicts to check.")] = 20,
    seed: Annotated[int, Parameter(help="Picks the sample.")] = 0,
    report: _Report = None,
    flags: Flags,
) -> None:
    """Check a sample of a report's verdicts, each by a plain edit and a build of its own.

    Give the build and test options that the run had.
    """
    from gamma_framework.execute.rebuilds import OCCASIONAL_KILL
    from gamma_framework.pipeline.auditing import rejudge
    from gamma_framework.report.audit import BORNE_OUT_BY, draw
    from gamma_framework.report.publication import last_report
    from gamma_framework.report.reading import read_report

    if sample < 1:
        raise UsageError(f"`--sample` must be at least 1, not {sample}")
    project, settings = configure(flags)
    judged = read_report(report or last_report(artifact_folder(project, settings)))
    if not (chosen := draw(judged.results, sample, seed)):
        raise CampaignError("the report holds no verdict to check")
    disagreed = 0
    rebuilds = rejudge(chosen, judged, project, settings, _show)
    with contextlib.closing(rebuilds):
        for result, rebuilt in rebuilds:
            mutant, claimed, found = result.mutant, result.verdict.outcome, rebuilt.verdict
            claim = f"{mutant.id} {mutant.place} [{mutant.mutator}] {claimed}"
            if found.outcome in BORNE_OUT_BY[claimed]:
                caveat = f": {OCCASIONAL_KILL}" * (found.reason == OCCASIONAL_KILL)
                print_lines([f"agrees    {claim}{caveat}"])
            else:
                disagreed += 1
                print_lines([f"DISAGREES {claim}, but the plain edit: {_said(found)}"])
                lines = [
                    *_patch(mutant, project).splitlines(),
                    *rebuilt.output.splitlines()[-_SHOWN_LINES:],
                ]
                print_lines(f"  | {line}" for line in lines)
            sys.stdout.flush()
    tally = Counter(result.verdict.outcome for result in chosen)
    kinds = ", ".join(f"{tally[outcome]} {outcome}" for outcome in Outcome if tally[outcome])
    print_lines(
        ["", f"{len(chosen) - disagreed} of {len(chosen)} verdicts agree ({kinds}; seed {seed})"]
    )
    if disagreed:
        raise CampaignError(
            f"plain edits contradict {counted(disagreed, 'verdict')}",
            help="if the tests and options are the run's, please report it",
        )


@with_options(*_OPTIONS)
def reproduce(
    name: Annotated[str, Parameter(name="ID", help="The mutant's id.")],
    /,
    *,
    diff: Annotated[bool, Parameter(help="Only print the patch.")] = False,
    report: _Report = None,
    flags: Flags,
) -> None:
    """Make one mutant as a plain edit in a copy, and show what the tests say."""
    from gamma_framework.cli.dossier import named
    from gamma_framework.pipeline.auditing import check_anchors, rejudge
    from gamma_framework.report.publication import last_report
    from gamma_framework.report.reading import read_report

    project, settings = configure(flags)
    path = report or last_report(artifact_folder(project, settings))
    judged = read_report(path) if report or path.exists() else None
    if (result := named(name.lower(), judged.results if judged else ())) is None and not report:
        everything = evolve(settings, build=evolve(settings.build, rebuild_lane=True))
        mutants, judged = Discovery(project, everything).population().mutants, None
        result = named(name.lower(), [Result(m, Verdict(Outcome.PENDING)) for m in mutants])
    if result is None:
        raise UsageError(f"no mutant has the id `{name}`", help="`gamma list --json` shows the ids")
    check_anchors([result], project)
    patch = _patch(result.mutant, project)
    if diff and not sys.stdout.isatty():
        # Exact bytes, for `git apply`.
        sys.stdout.buffer.write(patch.encode())
        return
    print_lines(line.rstrip("\r") for line in patch.removesuffix("\n").split("\n"))
    if diff:
        return
    sys.stdout.flush()
    ((_, rebuilt),) = rejudge([result], judged, project, settings, _show)
    print_lines(["", *(f"  | {line}".rstrip() for line in rebuilt.output.strip().splitlines()), ""])
    print_lines([f"Outcome:  {_said(rebuilt.verdict)}"])
    print_lines([f"Reported: {result.verdict.outcome}"] * bool(judged))
    if rebuilt.verdict.outcome is Outcome.PENDING:
        raise CampaignError("the mutant got no verdict")


def _patch(mutant: Mutant, project: Project) -> str:
    from gamma_framework.api import unified_diff

    source = (project.root / mutant.file).read_bytes()
    return unified_diff(mutant.file, source, mutant.apply(source))


def _said(verdict: Verdict) -> str:
    by = "".join(f" by {case}" for case in verdict.killed_by[:1])
    return f"{verdict.outcome}{by}" + f": {verdict.reason}" * bool(verdict.reason)


def _show(event: Event) -> None:
    if isinstance(event, Status):
        print(printable(f"{event.verb:>12} {event.detail}"), file=sys.stderr)
    elif isinstance(event, Caution):
        print(printable(f"{'Note':>12} {event.message}"), file=sys.stderr)
    elif isinstance(event, Relayed):
        print(printable(f"{'|':>12} {event.line}"), file=sys.stderr)
