"""`gamma audit` and `gamma reproduce`."""

import contextlib
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from gamma_audit.sampling import CONFIRMED_BY, choose_sample
from gamma_framework.api import (
    CampaignError,
    Caution,
    CommandContext,
    Event,
    Mutant,
    Outcome,
    Plugin,
    Project,
    Relayed,
    Result,
    Status,
    Subcommand,
    UsageError,
    Verdict,
    counted,
    print_lines,
    print_patch,
    printable,
    unified_diff,
)

_OPTIONS = (
    *("--dir", "--manifest-path", "--package", "--workspace", "--artifact-dir", "--harness"),
    *("--containment", "Features", "Build", "Cache", "Tests", "Memory", "Configuration"),
)
_Report = Annotated[Path | None, Parameter(help="Default: the last run's report.")]
_SHOWN_LINES = 20
_RESPELLED = "it compiles only as `gamma reproduce` spells it"


def audit(
    *,
    sample: Annotated[int, Parameter(help="How many verdicts to check.")] = 20,
    seed: Annotated[int, Parameter(help="Picks the sample.")] = 0,
    report: _Report = None,
    context: CommandContext,
) -> None:
    """Check a sample of a report's verdicts, each by a plain edit and a build of its own.

    Give the build and test options that the run had.
    """
    if sample < 1:
        raise UsageError(f"`--sample` must be at least 1, not {sample}")
    project = context.project()
    judged = context.read_report(report or context.last_report())
    if not (chosen := choose_sample(judged.results, sample, seed)):
        raise CampaignError("the report holds no verdict to check")
    disagreed = 0
    rebuilds = context.rejudge(chosen, judged, _show)
    with contextlib.closing(rebuilds):
        for rebuilt in rebuilds:
            result = rebuilt.claimed
            mutant, claimed, found = result.mutant, result.verdict.outcome, rebuilt.verdict
            claim = f"{mutant.id} {mutant.place} [{mutant.mutator}] {claimed}"
            if found.outcome in CONFIRMED_BY[claimed]:
                notes = (rebuilt.caveat, _RESPELLED if rebuilt.respelled else "")
                caveat = "".join(f": {note}" for note in notes if note)
                print_lines([f"agrees    {claim}{caveat}"])
            else:
                disagreed += 1
                print_lines([f"DISAGREES {claim}, but the plain edit: {_describe(found)}"])
                lines = [
                    *_patch(mutant, rebuilt.respelled, project).splitlines(),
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


def reproduce(
    name: Annotated[str, Parameter(name="ID", help="The mutant's id.")],
    /,
    *,
    diff: Annotated[bool, Parameter(help="Only print the patch, and run no test.")] = False,
    report: _Report = None,
    context: CommandContext,
) -> None:
    """Make one mutant as a plain edit in a copy, and show what the tests say."""
    project = context.project()
    path = report or context.last_report()
    judged = context.read_report(path) if report or path.exists() else None
    if (result := _with_id(name, judged.results if judged else ())) is None and not report:
        mutants, judged = context.discover({"rebuild-lane": True}).mutants, None
        result = _with_id(name, [Result(m, Verdict(Outcome.PENDING)) for m in mutants])
    if result is None:
        raise UsageError(f"no mutant has the id `{name}`", help="`gamma list --json` shows the ids")
    # This refuses a file that has changed, and builds nothing yet.
    rebuilds = context.rejudge([result], judged, _show, runs_tests=not diff)
    if diff:
        # Only an edit that has compiled under a guard can have another spelling.
        has_compiled = result.verdict.outcome in CONFIRMED_BY.keys() - {Outcome.UNVIABLE}
        respelled = {
            f: t for r in (rebuilds if has_compiled else ()) for f, t in r.respelled.items()
        }
        print_patch(_patch(result.mutant, respelled, project))
        return
    (rebuilt,) = rebuilds
    patch = _patch(result.mutant, rebuilt.respelled, project)
    print_lines(line.rstrip("\r") for line in patch.removesuffix("\n").split("\n"))
    print_lines(["", *(f"  | {line}".rstrip() for line in rebuilt.output.strip().splitlines()), ""])
    print_lines([f"Outcome:  {_describe(rebuilt.verdict)}"])
    print_lines([f"Reported: {result.verdict.outcome}"] * bool(judged))
    if rebuilt.verdict.outcome is Outcome.PENDING:
        raise CampaignError("the mutant got no verdict")


def _with_id(prefix: str, results: Sequence[Result]) -> Result | None:
    prefix = prefix.lower()
    found = [result for result in results if result.mutant.id.startswith(prefix)]
    if len(found) > 1:
        raise UsageError(f"{len(found)} ids start with `{prefix}`", help="give all 12 digits")
    return found[0] if found else None


def _patch(mutant: Mutant, respelled: Mapping[str, bytes], project: Project) -> str:
    edited = respelled or {mutant.file: mutant.apply((project.root / mutant.file).read_bytes())}
    return "".join(
        unified_diff(file, (project.root / file).read_bytes(), text)
        for file, text in edited.items()
    )


def _describe(verdict: Verdict) -> str:
    by = "".join(f" by {case}" for case in verdict.killed_by[:1])
    return f"{verdict.outcome}{by}" + f": {verdict.reason}" * bool(verdict.reason)


def _show(event: Event) -> None:
    if isinstance(event, Status):
        print(printable(f"{event.verb:>12} {event.detail}"), file=sys.stderr)
    elif isinstance(event, Caution):
        print(printable(f"{'Note':>12} {event.message}"), file=sys.stderr)
    elif isinstance(event, Relayed):
        print(printable(f"{'|':>12} {event.line}"), file=sys.stderr)


AUDIT = Plugin(
    lambda: Subcommand(audit, _OPTIONS), api=1, summary="Checks a sample of verdicts by plain edits"
)
REPRODUCE = Plugin(
    lambda: Subcommand(reproduce, _OPTIONS), api=1, summary="Tests one mutant as a plain edit"
)
