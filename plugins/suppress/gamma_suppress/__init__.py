"""`gamma suppress` and `gamma unsuppress`."""

import sys
from typing import Annotated

from cyclopts import Parameter

from gamma_framework.api import (
    CommandContext,
    Outcome,
    Plugin,
    RunHistory,
    Subcommand,
    UsageError,
    counted,
    find_finding,
    is_finding_id,
    print_lines,
    unified_diff,
    warn,
)
from gamma_suppress.committed import is_committed
from gamma_suppress.proposals import Overrides, Proposal, propose_removals, propose_skips

_FEATURES = ("features", "all-features", "no-default-features")
_USUAL = (Outcome.TIMEOUT, Outcome.OUTOFMEM)
_ELIGIBLE = (*_USUAL, Outcome.UNVIABLE)

Apply = Annotated[bool, Parameter(help="Edit the files, instead of printing a diff.")]
AllowDirty = Annotated[bool, Parameter(help="Also edit files that git could not restore.")]


def suppress(
    *ids: Annotated[
        str, Parameter(help="Skip these mutants, whatever their outcome, or these findings.")
    ],
    reason: Annotated[
        str | None, Parameter(help="Why. Required with ids; otherwise the outcome.")
    ] = None,
    eligible: Annotated[
        str | None,
        Parameter(help="Of timeout, outofmem and unviable. Default: the first two, if no ids."),
    ] = None,
    apply: Apply = False,
    allow_dirty: AllowDirty = False,
    context: CommandContext,
) -> None:
    """Write `skip` directives for the mutants that hung or ran out of memory, or those named."""
    if (ids or reason is not None) and not (reason and reason.strip()):
        raise UsageError("a suppression needs a reason", help='say why, with `--reason "..."`')
    outcomes = _outcomes(eligible) if eligible is not None else () if ids else _USUAL
    named = [name for name in ids if not is_finding_id(name)]
    reports = list(context.latest_reports()) if len(named) < len(ids) else []
    findings = [find_finding(name, reports) for name in ids if is_finding_id(name)]
    redirected = context.settings()["cache-dir"]
    if redirected and not redirected.exists() and outcomes:
        raise UsageError(f"there is no cache at {redirected}", help="run `gamma run` first")
    with context.history(redirected, lock=True) as history:
        if outcomes and not history.records:
            raise UsageError(
                "no finished run is recorded for this workspace",
                help="run `gamma run` first, or give the `--cache-dir` that it had",
            )
        overrides = _as_last_run(context, history)
        proposal = propose_skips(context, overrides, history, outcomes, named, findings, reason)
        _print_or_apply(proposal, ("suppress", "Suppressed", "mutant"), apply, allow_dirty)


def unsuppress(
    *, apply: Apply = False, allow_dirty: AllowDirty = False, context: CommandContext
) -> None:
    """Remove the `skip` directives that no longer govern any mutant."""
    with context.history(None, lock=True) as history:
        proposal = propose_removals(context, history.settings.get("errors", ()))
        _print_or_apply(proposal, ("remove", "Removed", "idle skip"), apply, allow_dirty)


def _outcomes(listed: str) -> tuple[Outcome, ...]:
    words = [word.strip() for word in listed.split(",") if word.strip()] or [listed]
    for word in words:
        if word not in _ELIGIBLE:
            raise UsageError(
                f"`--eligible` takes {', '.join(_ELIGIBLE)}, not `{word}`",
                help="to accept any other mutant, give its id and a `--reason`",
            )
    return tuple(map(Outcome, words))


def _as_last_run(context: CommandContext, history: RunHistory) -> Overrides:
    """The last run's error values, and its features unless the command line names others."""
    recorded = history.settings
    errors = tuple(dict.fromkeys((*recorded.get("errors", ()), *context.settings()["errors"])))
    keys = _FEATURES if context.settings(given_only=True).keys().isdisjoint(_FEATURES) else ()
    return {key: recorded[key] for key in keys if key in recorded} | {"errors": errors}


def _print_or_apply(
    proposal: Proposal, words: tuple[str, str, str], apply: bool, allow_dirty: bool
) -> None:
    verb, done, noun = words
    warn(proposal.notes)
    if not proposal.changes:
        print(f"Nothing to {verb}", file=sys.stderr)
        return
    context = proposal.combined.context
    root, files = context.project().root, [change.file for change in proposal.changes]
    dirty = [file for file in files if not (allow_dirty or is_committed(root / file))]
    what = f"{counted(proposal.count, noun)} in {counted(len(proposal.changes), 'file')}"
    if not apply:
        _print_diff("".join(unified_diff(c.file, c.before, c.after) for c in proposal.changes))
        warn(f"{file} is not committed, so `--apply` needs `--allow-dirty`" for file in dirty)
        print(f"Would {verb} {what}; `--apply` does it", file=sys.stderr)
        return
    if dirty:
        raise UsageError(
            "git could not restore these files: they are untracked or have uncommitted changes",
            detail="\n".join(dirty),
            help="commit them, or pass `--allow-dirty`",
        )
    proposal.apply()
    print(f"{done} {what}", file=sys.stderr)


def _print_diff(diff: str) -> None:
    if sys.stdout.isatty():
        print_lines(diff.replace("\r\n", "\n").split("\n")[:-1])
    else:
        sys.stdout.buffer.write(diff.encode())
    sys.stdout.flush()


SUPPRESS = Plugin(
    lambda: Subcommand(
        suppress,
        ("--dir", "--manifest-path", "--cache-dir", "--artifact-dir", "Features", "Configuration"),
    ),
    api=1,
    summary="Writes `skip` directives",
)
UNSUPPRESS = Plugin(
    lambda: Subcommand(unsuppress, ("Select", "Features", "Configuration")),
    api=1,
    summary="Removes unused `skip` directives",
)
