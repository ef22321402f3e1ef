"""Proposes which `skip` directives to add or remove, and checks the edit by rediscovery."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from gamma_framework.cli.editing import Change, edited
from gamma_framework.cli.skips import surprises, with_skips, without, written_skips
from gamma_framework.config.options import Select, Settings
from gamma_framework.discovery.discovery import Discovery
from gamma_framework.discovery.policy import idle_note
from gamma_framework.model.errors import CampaignError, UsageError
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.project import Project
from gamma_framework.model.verdict import Outcome
from gamma_framework.store.history import History
from gamma_framework.syntax.tokens import tokens

_MOST_SURPRISES = 10


class Pool:
    """Every mutant under several settings. No one of them finds all: where two mutators make the
    same edit, only the first that is selected gets it."""

    def __init__(self, project: Project, views: Iterable[Settings] = ()) -> None:
        self.project = project
        self.views: list[Settings] = []
        self.mutants: dict[str, Mutant] = {}
        self.sources: dict[str, bytes] = {}
        for view in views:
            self.add(view)

    def add(self, view: Settings) -> Population:
        population = Discovery(self.project, view).population()
        self.views.append(view)
        found = (*population.mutants, *(entry.mutant for entry in population.proved))
        self.mutants |= {mutant.id: mutant for mutant in found}
        # The first reading is kept, so that a file saved meanwhile is noticed before it is edited.
        self.sources = {**population.sources, **self.sources}
        return population


@frozen
class Proposal:
    pool: Pool
    changes: Sequence[Change]
    reasons: Mapping[str, str]
    """For the mutants that become skipped, by id."""
    count: int
    """Of mutants skipped, or of directives removed."""
    notes: Sequence[str]

    def apply(self) -> None:
        project = self.pool.project
        with edited(project.root, self.changes):
            after = Pool(project, self.pool.views)
            if found := list(surprises(self.pool.mutants, after.mutants, self.reasons)):
                raise CampaignError(
                    "the edit did not have exactly the intended effect, so no file is changed",
                    detail="\n".join(found[:_MOST_SURPRISES]),
                    help="make the edit by hand",
                )


def propose_skips(
    project: Project,
    settings: Settings,
    history: History,
    recorded_at: float,
    eligible: Collection[Outcome],
    named: Collection[str],
    reason: str | None,
) -> Proposal:
    records = {name: r for name, r in history.records.items() if r.outcome in eligible}
    if not records and not named:
        return Proposal(Pool(project), (), {}, 0, ())
    pool, usual = _rediscover(project, settings, history, (*records, *named))
    for name in named:
        if name not in pool.mutants:
            raise UsageError(
                f"no mutant has the id `{name}`",
                help="its code may have changed; `gamma list --json` shows the present ids",
            )
    notes = []
    reasons = dict.fromkeys(named, reason or "")
    for name, record in records.items():
        mutant = pool.mutants.get(name)
        if mutant and (mutant.suppression or name in named):
            continue
        if mutant and (
            (project.root / mutant.file).stat().st_mtime <= recorded_at
            or not _may_be_renumbered(mutant, usual.mutants, pool.mutants, history)
        ):
            reasons[name] = reason or record.outcome.value
        else:
            notes.append(
                f"{record.file}: {name} ({record.outcome}) is stale and left alone: "
                f"`{record.item_path}` has changed since the run"
            )
    for name in [name for name in reasons if pool.mutants[name].suppression]:
        notes.append(f"{pool.mutants[name].place}: {name} is suppressed already")
        del reasons[name]
    changes = []
    for file in sorted({pool.mutants[name].file for name in reasons}):
        mutants = [mutant for mutant in pool.mutants.values() if mutant.file == file]
        source = pool.sources[file]
        changes.append(Change(file, source, with_skips(source, mutants, reasons)))
    return Proposal(pool, changes, reasons, len(reasons), notes)


def _rediscover(
    project: Project, settings: Settings, history: History, wanted: Collection[str]
) -> tuple[Pool, Population]:
    """A pool with each wanted mutant that still exists, and what the usual mutators find."""
    known = {name: history.records[name] for name in wanted if name in history.records}
    files = {r.file for r in known.values()} if known.keys() >= set(wanted) else set()
    files = {file for file in files if (project.root / file).is_file()}
    pool = Pool(project)
    usual = pool.add(_view(settings, files, workspace=True, mutators=settings.select.mutators))
    pool.add(_view(settings, files, workspace=True, mutators=("all",)))
    # A package has other features when it is built alone, and so other code.
    for package in (package for package in project.packages if package.features):
        if not (absent := set(wanted) - pool.mutants.keys()):
            break
        folder = package.manifest.parent
        paths = (project.root / known[name].file for name in absent)
        if absent - known.keys() or any(path.is_relative_to(folder) for path in paths):
            pool.add(_view(settings, files, packages=(package.name,), mutators=("all",)))
    # An edit that two mutators share gets another id in a run that selects only one of them.
    missing = [record for name, record in known.items() if name not in pool.mutants]
    owners = {mutant.file: mutant.package for mutant in pool.mutants.values()}
    installed = Discovery(project, pool.views[0]).catalogue.mutators if missing else {}
    for owner in sorted({owners[r.file] for r in missing if r.file in owners}):
        if mutators := tuple(sorted({r.mutator for r in missing} & installed.keys())):
            pool.add(_view(settings, files, packages=(owner,), mutators=mutators))
    return pool, usual


def _may_be_renumbered(
    mutant: Mutant, usual: Sequence[Mutant], present: Collection[str], history: History
) -> bool:
    """Equal edits in one function differ only by their order, so one more or less moves an id."""
    site = mutant.file, mutant.item_path, mutant.mutator
    twins = (
        other
        for other in usual
        if (other.file, other.item_path, other.mutator) == site
        and tokens(other.original) == tokens(mutant.original)
    )
    recorded = (n for n, r in history.records.items() if (r.file, r.item_path, r.mutator) == site)
    return any(t.id not in history.records for t in twins) or any(
        name not in present for name in recorded
    )


def propose_removals(project: Project, settings: Settings, errors: Sequence[str]) -> Proposal:
    """A skip goes only if no mutator, with any `--error`, could give it a mutant."""
    select = settings.select
    selected = Discovery(project, settings).population()
    pool = Pool(project)
    widest = pool.add(
        _view(
            settings,
            (),
            packages=select.packages,
            workspace=select.workspace,
            mutators=("all",),
            errors=tuple(dict.fromkeys((*select.errors, *errors, "any_error"))),
        )
    )
    said = set(selected.notes) & set(widest.notes)
    changes, notes, count = [], [], 0
    for file in selected.files:
        source = pool.sources[file]
        idle = [(n, skip) for n, skip in written_skips(source) if idle_note(file, n) in said]
        notes += [
            f"{idle_note(file, line)}, but shares a `cfg_attr`; remove it by hand"
            for line, skip in idle
            if not skip.alone
        ]
        if spans := [skip.span for _, skip in idle if skip.alone]:
            changes.append(Change(file, source, without(source, spans)))
            count += len(spans)
    return Proposal(pool, changes, {}, count, notes)


def _view(settings: Settings, files: Iterable[str], **chosen: Any) -> Settings:
    """Whole files, or with none the whole packages, const code included."""
    select = Select(
        files=tuple("/" + re.sub(r"[\\*?\[\]]", r"\\\g<0>", file) for file in sorted(files)),
        errors=settings.select.errors,
        exclude_trait_impls=settings.select.exclude_trait_impls,
        provers=settings.select.provers,
    )
    build = evolve(settings.build, rebuild_lane=True)
    return evolve(settings, select=evolve(select, **chosen), build=build)
