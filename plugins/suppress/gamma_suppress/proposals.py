"""Proposes which `skip` directives to add or remove, and checks the edit by rediscovery."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from attrs import frozen

from gamma_framework.api import (
    CampaignError,
    CommandContext,
    DiscoveredMutants,
    Finding,
    Mutant,
    Outcome,
    Report,
    RunHistory,
    SourceEdit,
    UsageError,
    counted,
    edited,
    tokens,
)
from gamma_suppress.findings import unchanged_members
from gamma_suppress.skips import unintended_changes, with_skips, without, written_skips

Overrides = Mapping[str, object]

_MOST_SHOWN = 10


class CombinedMutants:
    """The mutants of several selections together.

    No one selection finds them all: if two mutators make the same edit, only the first of those
    selected gets it.
    """

    def __init__(self, context: CommandContext, selections: Iterable[Overrides] = ()) -> None:
        self.context = context
        self.selections: list[Overrides] = []
        self.mutants: dict[str, Mutant] = {}
        self.sources: dict[str, bytes] = {}
        for selection in selections:
            self.add(selection)

    def add(self, selection: Overrides) -> DiscoveredMutants:
        population = self.context.discover(selection, ignore_selection=True)
        self.selections.append(selection)
        found = (*population.mutants, *population.proved)
        self.mutants |= {mutant.id: mutant for mutant in found}
        # The first reading is kept, so that a file saved meanwhile is noticed before it is edited.
        self.sources = {**population.sources, **self.sources}
        return population


@frozen
class Proposal:
    combined: CombinedMutants
    changes: Sequence[SourceEdit]
    reasons: Mapping[str, str]
    """For the mutants that become skipped, by id."""
    count: int
    """How many mutants become skipped, or how many directives are removed."""
    notes: Sequence[str]

    def apply(self) -> None:
        context = self.combined.context
        with edited(context.project().root, self.changes):
            after = CombinedMutants(context, self.combined.selections)
            if found := list(
                unintended_changes(self.combined.mutants, after.mutants, self.reasons)
            ):
                raise CampaignError(
                    "the edit did not have exactly the intended effect, so no file is changed",
                    detail="\n".join(found[:_MOST_SHOWN]),
                    help="make the edit by hand",
                )


def propose_skips(
    context: CommandContext,
    overrides: Overrides,
    history: RunHistory,
    eligible: Collection[Outcome],
    named: Collection[str],
    findings: Sequence[tuple[Finding, Report]],
    reason: str | None,
) -> Proposal:
    records = {name: r for name, r in history.records.items() if r.outcome in eligible}
    members = [name for finding, _ in findings for name in finding.mutants]
    if not (records or named or members):
        return Proposal(CombinedMutants(context), (), {}, 0, ())
    combined, usual = _rediscover(context, overrides, history, (*records, *named, *members))
    for name in named:
        if name not in combined.mutants:
            raise UsageError(
                f"no mutant has the id `{name}`",
                help="its code may have changed; `gamma list --json` shows the present ids",
            )
    notes: list[str] = []
    for finding, report in findings:
        present = unchanged_members(finding, report, combined.mutants)
        if gone := len(finding.mutants) - len(present):
            notes.append(f"{finding.id}: {counted(gone, 'mutant')} left alone, as the code changed")
        named = [*named, *present]
    reasons = dict.fromkeys(named, reason or "")
    for name, record in records.items():
        mutant = combined.mutants.get(name)
        if mutant and (mutant.suppression or name in named):
            continue
        if mutant and (
            (context.project().root / mutant.file).stat().st_mtime <= history.ended
            or not _may_be_renumbered(mutant, usual.mutants, combined.mutants, history)
        ):
            reasons[name] = reason or record.outcome.value
        else:
            notes.append(
                f"{record.file}: {name} ({record.outcome}) is stale and left alone: "
                f"`{record.item_path}` has changed since the run"
            )
    for name in [name for name in reasons if combined.mutants[name].suppression]:
        notes.append(f"{combined.mutants[name].place}: {name} is suppressed already")
        del reasons[name]
    changes = []
    for file in sorted({combined.mutants[name].file for name in reasons}):
        mutants = [mutant for mutant in combined.mutants.values() if mutant.file == file]
        source = combined.sources[file]
        changes.append(SourceEdit(file, source, with_skips(source, mutants, reasons)))
    return Proposal(combined, changes, reasons, len(reasons), notes)


def _rediscover(
    context: CommandContext, overrides: Overrides, history: RunHistory, wanted: Collection[str]
) -> tuple[CombinedMutants, DiscoveredMutants]:
    """Each wanted mutant that still exists, and what the configured mutators find."""
    project = context.project()
    known = {name: history.records[name] for name in wanted if name in history.records}
    files = {r.file for r in known.values()} if known.keys() >= set(wanted) else set()
    files = {file for file in files if (project.root / file).is_file()}
    combined = CombinedMutants(context)
    usual = combined.add(
        _selection(overrides, files, workspace=True, mutators=context.settings()["mutators"])
    )
    combined.add(_selection(overrides, files, workspace=True, mutators=("all",)))
    # A package has other features when it is built alone, and so other code.
    for package in (package for package in project.packages if package.features):
        if not (absent := set(wanted) - combined.mutants.keys()):
            break
        folder = package.manifest.parent
        paths = (project.root / known[name].file for name in absent)
        if absent - known.keys() or any(path.is_relative_to(folder) for path in paths):
            combined.add(_selection(overrides, files, packages=(package.name,), mutators=("all",)))
    # An edit that two mutators share gets another id in a run that selects only one of them.
    missing = [record for name, record in known.items() if name not in combined.mutants]
    owners = {mutant.file: mutant.package for mutant in combined.mutants.values()}
    installed = context.catalogue().mutators if missing else {}
    for owner in sorted({owners[r.file] for r in missing if r.file in owners}):
        if mutators := tuple(sorted({r.mutator for r in missing} & installed.keys())):
            combined.add(_selection(overrides, files, packages=(owner,), mutators=mutators))
    return combined, usual


def _may_be_renumbered(
    mutant: Mutant, usual: Sequence[Mutant], present: Collection[str], history: RunHistory
) -> bool:
    """Equal edits in a function are numbered in order, so adding or removing one changes ids."""
    site = mutant.file, mutant.item_path, mutant.mutator
    equal_edits = (
        other
        for other in usual
        if (other.file, other.item_path, other.mutator) == site
        and tokens(other.original) == tokens(mutant.original)
    )
    recorded = (n for n, r in history.records.items() if (r.file, r.item_path, r.mutator) == site)
    return any(t.id not in history.records for t in equal_edits) or any(
        name not in present for name in recorded
    )


def propose_removals(context: CommandContext, errors: Sequence[str]) -> Proposal:
    """A skip is removed only if no mutator, with any `--error`, could give it a mutant."""
    settings, selected = context.settings(), context.discover()
    combined = CombinedMutants(context)
    widest = combined.add(
        _selection(
            {},
            (),
            packages=settings["packages"],
            workspace=settings["workspace"],
            mutators=("all",),
            errors=tuple(dict.fromkeys((*settings["errors"], *errors, "any_error"))),
        )
    )
    said = set(selected.notes) & set(widest.notes)
    changes, notes, count = [], [], 0
    for file in selected.files:
        source = combined.sources[file]
        idle = [(n, skip) for n, skip in written_skips(source) if _idle_note(file, n) in said]
        notes += [
            f"{_idle_note(file, line)}, but shares a `cfg_attr`; remove it by hand"
            for line, skip in idle
            if not skip.alone
        ]
        if spans := [skip.span for _, skip in idle if skip.alone]:
            changes.append(SourceEdit(file, source, without(source, spans)))
            count += len(spans)
    return Proposal(combined, changes, {}, count, notes)


def _idle_note(file: str, line: int) -> str:
    """The note in which discovery reports an unused `skip`."""
    return f"{file}:{line}: this `skip` governs no mutant"


def _selection(overrides: Overrides, files: Iterable[str], **chosen: object) -> Overrides:
    """Selects these files, or every file if none is given. Const code is included."""
    globs = tuple("/" + re.sub(r"[\\*?\[\]]", r"\\\g<0>", file) for file in sorted(files))
    return {**overrides, "files": globs, "rebuild-lane": True, **chosen}
