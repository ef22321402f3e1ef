"""Runs mutants on the code from before a diff, to tell what the diff has made worse."""

import contextlib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import accumulate

from attrs import evolve

from gamma_framework.front.pipeline.feature_sets import JudgedBuild
from gamma_framework.front.pipeline.judging import JudgingTools
from gamma_framework.front.pipeline.package_sets import judge_package_sets
from gamma_framework.front.pipeline.preparing import build_and_measure
from gamma_framework.front.pipeline.stopwatch import Stopwatch
from gamma_framework.ground.model.errors import GammaError
from gamma_framework.ground.model.events import Caution, Event, Progress, Relayed, Status
from gamma_framework.ground.model.mutant import UNDO, Mutant, Population, SkippedCode
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.shards import shard_of
from gamma_framework.ground.model.text import brief, counted
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.judging.cases import Case
from gamma_framework.judging.killer_hints import KillerHints
from gamma_framework.judging.runners import Runners
from gamma_framework.judging.time_budget import TimeBudget
from gamma_framework.rust.cargo.metadata import load_project
from gamma_framework.rust.discovery.changed_tests import (
    ChangedTests,
    changed_tests,
    may_change_tests,
)
from gamma_framework.rust.discovery.counterparts import counterparts, inherited, touches_old_side
from gamma_framework.rust.discovery.discovery import Discovery
from gamma_framework.rust.discovery.packages import Members
from gamma_framework.rust.discovery.selection import PlacedEdit, Selection
from gamma_framework.rust.instrument.builder import Builder, is_disk_full
from gamma_framework.rust.plan.checkpoint import discard_checkpoint
from gamma_framework.rust.plan.run_plan import RunPlan, empty_plan
from gamma_framework.rust.workspace.change import Change, lines_around
from gamma_framework.rust.workspace.changes import write_old_files

_QUICK_SHARE = 0.1
"""Unchanged tests join the changed ones while they add no more than this share of their time."""


class Base:
    """It does nothing in a run with no diff."""

    def __init__(
        self,
        discovery: Discovery,
        builder: Builder,
        runners: Runners,
        stopwatch: Stopwatch,
        budget: TimeBudget | None,
    ) -> None:
        self._now, self._builder, self._runners = discovery, builder, runners
        self._stopwatch, self._budget = stopwatch, budget
        self._change = discovery.selection.change or Change(())
        self._edited = {file.old_path: file for file in self._change.files if file.before}
        self._notes: list[str] = []
        self._unjudged: list[SkippedCode] = []

    def killed_by_changed_tests(self) -> dict[str, set[PlacedEdit]]:
        """By file, and where they are now. Those on changed lines are judged in any case."""
        found: dict[str, set[PlacedEdit]] = {}
        if self._now.selection.ids is not None or not may_change_tests(self._change):
            return found
        with self._trying("the tests that the change edits were not compared with the old ones"):
            for mutant in self._killed_by(
                changed_tests(self._project, self._now.project, self._change)
            ):
                file, line = self._edited.get(mutant.file), mutant.start.line
                if now := file.kept.get(line) if file else line:
                    edit = now, mutant.start.column, mutant.mutator, mutant.replacement
                    found.setdefault(file.path if file else mutant.file, set()).add(edit)
            return found
        if self._budget and self._budget.is_over:
            first = next(iter((*self._edited, *self._change.others)))
            why = "the time budget ran out while the old tests ran"
            self._unjudged.append(SkippedCode(first, ((1, 1),), why, unreadable=True))
        return found

    def with_inherited(self, found: JudgedBuild) -> JudgedBuild:
        """Marks the verdicts, and adds what there is to say of the old code."""
        judgement, verdicts = found.judgement, dict(found.judgement.results.verdicts)
        if self._edited and not found.is_stopped:
            try:
                with self._trying("no survivor is marked as inherited"):
                    for name in self._inherited(found):
                        verdicts[name] = evolve(verdicts[name], inherited=True)
            except KeyboardInterrupt:
                judgement = evolve(judgement, is_interrupted=True)
        notes = (*judgement.results.notes, *self._notes)
        results = evolve(judgement.results, verdicts=verdicts, notes=notes)
        skipped = (*found.description.skipped, *self._unjudged)
        description = evolve(found.description, skipped=skipped)
        return evolve(found, description=description, judgement=evolve(judgement, results=results))

    def _killed_by(self, tests: ChangedTests) -> list[Mutant]:
        project, scope, selection = self._project, self._now.scope, self._now.selection
        options, known = scope.settings.tests, {package.name for package in project.packages}
        tested = tests.packages & set(options.test_packages or known)
        used = {name for name in known if tested & project.dependents([name])}
        used &= tested if options.own_tests else known
        if not (mutated := used & set(scope.settings.select.packages or known)):
            return []
        built = {*mutated, *tested, *known.intersection(scope.members.built)}
        members = Members(*(tuple(sorted(names)) for names in (mutated, tested, built)))
        # The shard is taken below, so that the guards are the same in every shard.
        everything = evolve(selection, changed=None, change=None, shard=None, killed_before={})
        discovery = self._discovery(everything, members)
        population, (index, count) = discovery.population(), selection.shard or (0, 1)
        mutants = [m for m in population.mutants if shard_of(m.id, count) == index]
        if not mutants:
            return []
        self._builder.emit(Status("Comparing", "the tests that the change edits with the old ones"))
        verdicts = self._judge(discovery, population, mutants, partial(_only, tests))
        return [m for m in mutants if m.id in verdicts and verdicts[m.id].outcome is Outcome.KILLED]

    def _inherited(self, found: JudgedBuild) -> set[str]:
        selection, verdicts = found.discovery.selection, found.judgement.results.verdicts
        listed = found.population.with_siblings or ()
        now = [m for m in listed if m.mutator != UNDO and selection.is_changed(m)]
        missed = {m.id for m in now if m.id in verdicts and verdicts[m.id].outcome.undetected}
        if not missed:
            return set()
        lines = {
            path: frozenset(n for old, _ in file.hunks() for n in lines_around(old))
            for path, file in self._edited.items()
        }
        discovery = self._discovery(Selection(changed=lines))
        population = discovery.population()
        before = [m for m in population.mutants if touches_old_side(m, self._edited[m.file])]
        sides = ((now, found.population.sources), (before, population.sources))
        pairs = counterparts(now, before, {m.digest: own[m.file] for ms, own in sides for m in ms})
        if not (wanted := [old for name, old in pairs.items() if name in missed]):
            return set()
        self._builder.emit(
            Status("Comparing", f"{counted(len(wanted), 'survivor')} with the old code")
        )
        old = self._judge(discovery, population, wanted)
        undetected = {name for name, verdict in old.items() if verdict.outcome.undetected}
        return inherited(now, pairs, undetected) & missed

    @contextlib.contextmanager
    def _trying(self, otherwise: str) -> Iterator[None]:
        """A change must be able to mend old code that does not build, or whose tests fail."""
        budget, why = self._budget, ""
        try:
            with (
                self._stopwatch.phase("base"),
                budget.enforced() if budget else contextlib.nullcontext(),
            ):
                yield
        except KeyboardInterrupt:
            if not (budget and budget.is_over):
                raise
            self._runners.local.cancel()
            why = "the time budget ran out"
        except GammaError as error:
            if is_disk_full(error, self._builder.cache):
                raise
            why = f"before the change, {brief(error.message.partition('; see ')[0], 160)}"
        if why:
            self._notes.append(f"{otherwise}: {why}")
            self._builder.emit(Caution(self._notes[-1]))

    @cached_property
    def _project(self) -> Project:
        copy, project = self._builder.copy_checkout(), self._now.project
        self._runners.local.rules.add_read_only(copy.linked)
        write_old_files(self._change, project.root, copy.root)
        folder = copy.path_of(project.folder)
        return load_project(folder if folder.is_dir() else copy.root)

    def _discovery(self, selection: Selection, members: Members | None = None) -> Discovery:
        settings, cache = self._now.scope.settings, self._builder.base_cache
        output = evolve(settings.output, artifact_dir=cache / "reports")
        settings = evolve(settings, cache=evolve(settings.cache, cache_dir=cache), output=output)
        return Discovery(self._project, settings, self._now.scope.toolchain, selection, members)

    def _judge(
        self,
        discovery: Discovery,
        population: Population,
        mutants: Sequence[Mutant],
        narrowed: Callable[[RunPlan], RunPlan] = lambda plan: plan,
    ) -> Mapping[str, Verdict]:
        def emit(event: Event) -> None:
            if isinstance(event, Status):
                self._builder.emit(evolve(event, detail=f"{event.detail}, before the change"))
            elif isinstance(event, Progress | Relayed):
                self._builder.emit(event)

        builder = self._builder.for_base(discovery.scope, emit)
        packages, *later = discovery.package_sets(mutants)
        description = discovery.describe(population)
        plan = empty_plan(tuple(mutants), description, discovery.scope, later, StageResults())
        prepare = partial(build_and_measure, builder, self._runners, Stopwatch(), population)
        try:
            checkpoint = prepare(plan, mutants, packages)
            checkpoint = evolve(checkpoint, plan=narrowed(checkpoint.plan))
            tools = JudgingTools(self._runners, lambda: builder, KillerHints({}, {}, ()), emit)
            return judge_package_sets(checkpoint, prepare, tools).verdicts
        finally:
            discard_checkpoint(builder.cache)


def _only(tests: ChangedTests, plan: RunPlan) -> RunPlan:
    """With the mutants that have a guard which one of these tests reaches, and few other tests."""

    def is_changed(case: Case) -> bool:
        file, is_doctest = case.runnable.suite.file, not case.runnable.executable
        return any(tests.has(own.id, file, is_doctest) for own in (case, *case.parts()))

    baseline, guards = plan.tests.baseline, plan.guards
    chosen = set(filter(is_changed, baseline.cases))

    def tests_to_run(cases: Sequence[Case]) -> list[Case]:
        """The changed ones, and quick others whose kill would spare a slow test its trial."""
        own = [case for case in cases if case in chosen]
        others = sorted((case for case in cases if case not in chosen), key=lambda c: c.wall)
        spent, allowed = accumulate(c.wall for c in others), sum(c.wall for c in own) * _QUICK_SHARE
        return own and [*own, *others[: bisect_left(list(spent), allowed)]]

    reach = {site: tests_to_run(cases) for site, cases in baseline.reach.items()}
    guarded = (m for m in plan.mutants if m.id in guards.activations)
    return evolve(
        plan,
        mutants=tuple(m for m in guarded if reach.get(guards.site_of(m.id))),
        guards=evolve(guards, rebuilt_if_undetected=frozenset()),
        tests=evolve(plan.tests, baseline=evolve(baseline, reach=reach), left_out=()),
    )
