"""Judges an edit's own mutants and tests, in a build that is kept ready for that."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, frozen

from gamma_framework.front.pipeline.judging import JudgingTools, judge_plan
from gamma_framework.front.pipeline.past_runs import PastRuns
from gamma_framework.front.pipeline.preparing import build_and_measure
from gamma_framework.front.pipeline.stopwatch import Stopwatch
from gamma_framework.front.pipeline.whole_project import folded
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.events import Listener
from gamma_framework.ground.model.mutant import Mutant, MutantKind
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.ground.settings.options import Settings
from gamma_framework.ground.syntax.items import SourceItem, SourceItems
from gamma_framework.ground.syntax.tree import parse
from gamma_framework.judging.runners import Runners, open_runners
from gamma_framework.results.assembly import make_report
from gamma_framework.results.case_places import case_places, reader_of
from gamma_framework.results.whole_project import store_whole_project
from gamma_framework.rust.discovery.discovery import Discovery
from gamma_framework.rust.discovery.same_packages import origin_of
from gamma_framework.rust.discovery.scope import BuildScope
from gamma_framework.rust.instrument.builder import Builder, open_builder
from gamma_framework.rust.instrument.compile_loop import CompileLoop, OriginalDoesNotBuildError
from gamma_framework.rust.plan.run_plan import empty_plan
from gamma_framework.rust.workspace.cache import claim_beside


@frozen
class SavedEdit:
    before: Mapping[str, bytes]
    """The old text of each Rust file that has changed."""
    undetected: Sequence[str]
    """The ids of the mutants that a changed test may now kill, the likeliest first."""
    is_in_library: bool
    """Whether every changed file has tests, and only a library's unit tests."""


@contextlib.contextmanager
def open_quick_judge(
    project: Project, settings: Settings, may_copy: bool, emit: Listener
) -> Iterator["QuickJudge"]:
    """With `may_copy`, it starts from the dependencies that a whole run has built."""
    discovery = Discovery(project, settings)
    with (
        claim_beside(project.root, settings.cache.cache_dir, "quick") as cache,
        open_builder(discovery.scope, emit, cache) as opened,
        open_runners(discovery.registry, settings, project.root, cache) as runners,
    ):
        builder = evolve(opened, protects_files=runners.protects_files)
        yield QuickJudge(
            discovery, builder.starting_from(cache.parent) if may_copy else builder, runners
        )


class QuickJudge:
    """It leaves out what needs a survey or a build of its own. A whole run follows it."""

    def __init__(self, discovery: Discovery, builder: Builder, runners: Runners) -> None:
        self._builder, self._runners, self._scope = builder, runners, discovery.scope
        self._read = reader_of(discovery.project.root)
        self._edited: set[str] = set()
        units = (unit for own in builder.retained().units.values() for unit in own)
        self._without_guards = {name for unit in units for name in unit.removed}
        self._discover(discovery)

    def _discover(self, discovery: Discovery) -> None:
        population = discovery.population()
        own = tuple(m for m in population.mutants if m.kind is MutantKind.FUNCTION)
        self._population = evolve(population, mutants=own, with_siblings=own)
        self._description = discovery.describe(population)

    def prepare(self) -> None:
        """Builds every test with every guard."""
        builder, packages = self._builder, self._scope.members.tested
        wanted = tuple(m for m in self._population.mutants if m.id not in self._without_guards)
        population = evolve(self._population, mutants=wanted)
        with contextlib.suppress(OriginalDoesNotBuildError):
            loop = CompileLoop(population, packages, builder, self._runners.local, False)
            self._runners.warm_up(loop.driver.wrapper)
            builder.retain((built := loop.build()).retained)
            self._without_guards |= {m.id for m in wanted} - built.guards.activations.keys()

    def judge(self, edit: SavedEdit) -> StageResults:
        scope, old = self._scope, self._population.sources
        items = {f: _changed(text, self._read(f) or b"") for f, text in edit.before.items()}
        now = {file: self._read(file) or b"" for file in old}
        kills = None
        if self._mutants_stay_in(now) and not self._mutants_in(items):
            # Tests are usually at a file's end. They need not wait for a new discovery.
            self._population = evolve(self._population, sources=now)
            kills = self._kills(edit, items, ())
        if now != old:
            self._discover(Discovery(scope.project, scope.settings, scope.toolchain))
        edited = self._mutants_in(items)
        found = self._judged(edited, scope) if edited else StageResults()
        self._edited = {*found.verdicts}
        kills = self._kills(edit, items, edited) if kills is None else kills
        verdicts, tests = {**kills.verdicts, **found.verdicts}, {**found.tests, **kills.tests}
        return evolve(found, verdicts=verdicts, tests=tests)

    def _mutants_in(self, items: Mapping[str, Sequence[SourceItem]]) -> list[Mutant]:
        mutants = (mutant for mutant in self._population.mutants if not mutant.suppression)
        return [m for m in mutants if any(i.span.covers(m.span) for i in items.get(m.file, ()))]

    def _mutants_stay_in(self, sources: Mapping[str, bytes]) -> bool:
        """Whether each file is as it was, up to the end of its last item with a mutant."""
        last = {mutant.file: mutant.span for mutant in self._population.mutants}
        for file, old in self._population.sources.items():
            if file in last and old != sources[file]:
                ends = (own.span.end for own in SourceItems(old).all if own.span.covers(last[file]))
                if not sources[file].startswith(old[: max(ends, default=len(old))]):
                    return False
        return True

    def _kills(
        self, edit: SavedEdit, items: Mapping[str, Sequence[SourceItem]], edited: Sequence[Mutant]
    ) -> StageResults:
        """Those that the changed tests make among the mutants that were undetected."""
        names = {_name(item) for own in items.values() for item in own}
        tests = names - {"", *(mutant.item_path.rpartition("::")[2] for mutant in edited)}
        others = {m.id: m for m in self._population.mutants if not m.suppression}
        for mutant in edited:
            del others[mutant.id]
        chosen = [others[name] for name in edit.undetected if name in others]
        # No test has such a name if only a helper was edited.
        with contextlib.suppress(UsageError):
            if tests and chosen:
                scope = _with_only(sorted(tests), edit.is_in_library, self._scope)
                new = self._judged(chosen, scope)
                kills = {n: v for n, v in new.verdicts.items() if v.outcome is Outcome.KILLED}
                ran = {test for verdict in kills.values() for test in verdict.covered_by}
                return StageResults(kills, tests={t: f for t, f in new.tests.items() if t in ran})
        return StageResults()

    def _judged(self, mutants: Sequence[Mutant], scope: BuildScope) -> StageResults:
        builder, runners = self._builder.for_scope(scope), self._runners
        plan = empty_plan(tuple(mutants), self._description, scope, (), StageResults())
        packages, ids = scope.judging_tests.packages_for(mutants), {m.id for m in mutants}
        by_place = [mutant for mutant in self._population.mutants if mutant.id in ids]
        checkpoint = build_and_measure(
            builder, runners, Stopwatch(), self._population, plan, by_place, sorted(packages)
        )
        guards, project = checkpoint.plan.guards, scope.project
        quick = guards.activations.keys() - guards.rebuilt_if_undetected
        plan = evolve(checkpoint.plan, mutants=tuple(m for m in mutants if m.id in quick))
        past = PastRuns(
            project.root,
            builder.cache.parent,
            scope.settings,
            origin_of(project, scope.settings),
            builder.emit,
        )
        tools = JudgingTools(runners, lambda: builder, past.killer_hints(), builder.emit)
        return judge_plan(evolve(checkpoint, plan=plan), evolve(tools, keeps_order=True))

    def store(self, whole: Report) -> None:
        """So that other commands know its findings by the same ids."""
        store_whole_project(self._scope.artifacts, whole)

    def added_to(self, earlier: Report, found: StageResults) -> Report:
        scope, judged = self._scope, [m for m in self._population.mutants if m.id in found.verdicts]
        # The tests that did not run are still there.
        found = evolve(found, tests={**earlier.tests, **found.tests}, notes=earlier.notes)
        run = make_report(self._description, judged, found, None, None)
        run = evolve(run, test_places=case_places(run.tests, self._read), trend=earlier.trend)
        whole = folded(earlier, run, scope.project, scope.settings, scope.toolchain)
        # Until the whole run, there is no new evidence with which to group the other mutants anew.
        new = [own for own in whole.findings if not self._edited.isdisjoint(own.mutants)]
        left = {name for own in whole.findings if own not in new for name in own.mutants}
        kept = (
            evolve(own, mutants=tuple(name for name in own.mutants if name in left))
            for own in earlier.findings
        )
        findings = {own.id: own for own in (*kept, *new) if own.mutants}
        return evolve(whole, findings=tuple(findings.values()))


def _with_only(tests: Sequence[str], is_in_library: bool, scope: BuildScope) -> BuildScope:
    options = scope.settings.tests
    options = evolve(options, no_doctests=True, cargo_test_args=(*options.cargo_test_args, *tests))
    options = evolve(options, test_lib=options.test_lib or is_in_library)
    return evolve(
        scope,
        settings=evolve(scope.settings, tests=options),
        judging_tests=evolve(scope.judging_tests, options=options),
    )


def _changed(before: bytes, now: bytes) -> list[SourceItem]:
    old = {(item.around, item.text) for item in SourceItems(before).all}
    return [item for item in SourceItems(now).all if (item.around, item.text) not in old]


def _name(item: SourceItem) -> str:
    node = next(iter(parse(item.text.encode()).named), None)
    return node["name"].text if node and node.type == "function_item" else ""
