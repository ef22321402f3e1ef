"""`gamma suppress` and `gamma unsuppress`."""

import sys
from typing import Annotated, cast

from attrs import evolve, fields_dict
from cyclopts import Parameter

from gamma_framework.api import unified_diff
from gamma_framework.api.printing import print_lines, warn
from gamma_framework.cli.options import Flags, with_options
from gamma_framework.cli.suppression import (
    Proposal,
    propose_removals,
    propose_skips,
)
from gamma_framework.config.configuration import configure
from gamma_framework.config.options import Features, Settings
from gamma_framework.model.errors import UsageError
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Outcome
from gamma_framework.registry.catalogue import split_selectors
from gamma_framework.store.history import History, read_history, recorded_at
from gamma_framework.workspace.cache import claim
from gamma_framework.workspace.git import is_committed

_USUAL = (Outcome.TIMEOUT, Outcome.OUTOFMEM)
_ELIGIBLE = (*_USUAL, Outcome.UNVIABLE)

Apply = Annotated[bool, Parameter(help="Edit the files, instead of printing a diff.")]
AllowDirty = Annotated[bool, Parameter(help="Also edit files that git could not restore.")]


@with_options("dir", "manifest_path", "cache_dir", "features", "source")
def suppress(
    *ids: Annotated[str, Parameter(help="Skip these mutants, whatever their outcome.")],
    reason: Annotated[
        str | None, Parameter(help="Why. Required with ids; otherwise the outcome.")
    ] = None,
    eligible: Annotated[
        str | None,
        Parameter(help="Of timeout, outofmem and unviable. Default: the first two, if no ids."),
    ] = None,
    apply: Apply = False,
    allow_dirty: AllowDirty = False,
    flags: Flags,
) -> None:
    """Write `skip` directives for the mutants that hung or ran out of memory, or those named."""
    if (ids or reason is not None) and not (reason and reason.strip()):
        raise UsageError("a suppression needs a reason", help='say why, with `--reason "..."`')
    outcomes = _outcomes(eligible) if eligible is not None else () if ids else _USUAL
    project, settings = configure(flags)
    redirected = settings.cache.cache_dir
    if redirected and not redirected.exists() and outcomes:
        raise UsageError(f"there is no cache at {redirected}", help="run `gamma run` first")
    with claim(project.root, redirected) as cache:
        history = read_history(cache)
        if outcomes and not history.records:
            raise UsageError(
                "no finished run is recorded for this workspace",
                help="run `gamma run` first, or give the `--cache-dir` that it had",
            )
        settings = _as_last_run(settings, history, flags)
        when = recorded_at(cache)
        proposal = propose_skips(project, settings, history, when, outcomes, ids, reason)
        _conclude(proposal, ("suppress", "Suppressed", "mutant"), apply, allow_dirty)


@with_options("select", "features", "source")
def unsuppress(*, apply: Apply = False, allow_dirty: AllowDirty = False, flags: Flags) -> None:
    """Remove the `skip` directives that no longer govern any mutant."""
    project, settings = configure(flags)
    with claim(project.root) as cache:
        proposal = propose_removals(project, settings, _errors(read_history(cache)))
        _conclude(proposal, ("remove", "Removed", "idle skip"), apply, allow_dirty)


def _outcomes(listed: str) -> tuple[Outcome, ...]:
    words = split_selectors([listed]) or [listed]
    for word in words:
        if word not in _ELIGIBLE:
            raise UsageError(
                f"`--eligible` takes {', '.join(_ELIGIBLE)}, not `{word}`",
                help="to accept any other mutant, give its id and a `--reason`",
            )
    return tuple(map(Outcome, words))


def _errors(history: History) -> tuple[str, ...]:
    return cast("tuple[str, ...]", history.flags.get("errors", ()))


def _as_last_run(settings: Settings, history: History, flags: Flags) -> Settings:
    """The last run's features hold unless the command line names others."""
    names = fields_dict(Features)
    recorded: Flags = {name: history.flags[name] for name in names if name in history.flags}
    if flags.keys().isdisjoint(names):
        settings = evolve(settings, features=evolve(settings.features, **recorded))
    errors = tuple(dict.fromkeys((*_errors(history), *settings.select.errors)))
    return evolve(settings, select=evolve(settings.select, errors=errors))


def _conclude(
    proposal: Proposal, words: tuple[str, str, str], apply: bool, allow_dirty: bool
) -> None:
    verb, done, noun = words
    warn(proposal.notes)
    if not proposal.changes:
        print(f"Nothing to {verb}", file=sys.stderr)
        return
    root = proposal.pool.project.root
    dirty = [c.file for c in proposal.changes if not (allow_dirty or is_committed(root / c.file))]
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
