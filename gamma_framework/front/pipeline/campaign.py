"""A campaign, from its settings to its report."""

import contextlib
from concurrent.futures import Future
from functools import partial

from attrs import evolve, frozen

from gamma_framework.front.pipeline.base import Base
from gamma_framework.front.pipeline.feature_sets import JudgedBuild, judge_feature_sets
from gamma_framework.front.pipeline.judging import JudgingTools
from gamma_framework.front.pipeline.package_sets import judge_package_sets
from gamma_framework.front.pipeline.past_runs import PastRuns
from gamma_framework.front.pipeline.preparing import build_and_measure
from gamma_framework.front.pipeline.preview import Preview
from gamma_framework.front.pipeline.proofs import prove_survivors
from gamma_framework.front.pipeline.publishing import analyse, announce, publish_and_gate
from gamma_framework.front.pipeline.stopping import (
    Judgement,
    not_begun,
    time_budget_of,
    until_stopped,
)
from gamma_framework.front.pipeline.stopwatch import Stopwatch
from gamma_framework.front.pipeline.whole_project import WholeProject
from gamma_framework.ground.host.parallel import in_background
from gamma_framework.ground.model.events import Listener, Status
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.settings.options import Settings
from gamma_framework.judging.runners import Runners, open_runners
from gamma_framework.judging.time_budget import TimeBudget
from gamma_framework.results.assembly import make_report
from gamma_framework.results.gates import enforce
from gamma_framework.results.publication import Publisher, open_publisher
from gamma_framework.rust.cargo.toolchain import Toolchain
from gamma_framework.rust.discovery.discovery import Discovery
from gamma_framework.rust.discovery.same_packages import origin_of
from gamma_framework.rust.instrument.builder import Builder, open_builder
from gamma_framework.rust.instrument.compile_loop import CompileLoop
from gamma_framework.rust.instrument.compiled_sources import SourcesChangedError
from gamma_framework.rust.plan.checkpoint import discard_checkpoint
from gamma_framework.rust.plan.run_plan import RunPlan, empty_plan
from gamma_framework.rust.reuse.verdict_reuse import VerdictReuse

# A build may show new source files, and a file that it overwrites may name more.
_MOST_DISCOVERIES = 6


def run_campaign(
    project: Project,
    settings: Settings,
    toolchain: Future[Toolchain] | None,
    listener: Listener | None = None,
) -> None:
    """A `listener` takes the place of the sinks that show events."""
    stopwatch, budget, control = Stopwatch(), time_budget_of(settings.control), settings.control
    discovery = Discovery(project, settings, toolchain)
    registry, scope = discovery.registry, discovery.scope
    with (
        open_publisher(
            registry, settings.plugins, settings.output, scope.artifacts, listener
        ) as publisher,
        open_builder(scope, publisher.emit) as opened,
        open_runners(registry, settings, project.root, opened.cache) as runners,
    ):
        builder = evolve(opened, protects_files=runners.protects_files)
        publisher.set_aside_last_reports()
        origin = origin_of(project, scope.settings)
        past_runs = PastRuns(project.root, builder.cache, scope.settings, origin, publisher.emit)
        whole = WholeProject(
            project, scope.settings, publisher, discovery.is_narrow, scope.toolchain
        )
        campaign = _OpenCampaign(
            settings, publisher, builder, runners, stopwatch, budget, past_runs, whole
        )

        found = judge_feature_sets(
            discovery, settings.features, campaign.judge_build, publisher.emit
        )
        judged, results = found.judgement, stopwatch.timed(found.judgement.results)
        report = make_report(
            found.description, found.mutants, results, control.min_score, judged.estimate
        )
        if report.diffed and not found.mutants:
            whole.publish(report)
            enforce(report, control)
            return
        report = analyse(report, project.root, registry)
        publish_and_gate(
            report, whole.publish, past_runs, control, builder.cache, judged.is_interrupted
        )


@frozen
class _OpenCampaign:
    settings: Settings
    publisher: Publisher
    builder: Builder
    runners: Runners
    stopwatch: Stopwatch
    budget: TimeBudget | None
    past_runs: PastRuns
    whole: WholeProject

    def judge_build(self, discovery: Discovery, earlier: JudgedBuild | None) -> JudgedBuild:
        """With one set of features. `earlier` has what the other sets have found so far."""
        base = Base(discovery, self.builder, self.runners, self.stopwatch, self.budget)
        is_listed = earlier is None or self.settings.features.feature_sets
        is_stopped = earlier and earlier.is_stopped
        if is_listed and not is_stopped and (killed := base.killed_by_changed_tests()):
            discovery = discovery.also_taking(killed)
        for tries_left in reversed(range(_MOST_DISCOVERIES)):
            with contextlib.suppress(SourcesChangedError):
                found = self._judge(discovery, earlier, tries_left > 0)
                break
            self.publisher.emit(Status("Reading", "the source again, as the compiler found it"))
            discovery.refresh()
        return base.with_inherited(found)

    def _judge(
        self, discovery: Discovery, earlier: JudgedBuild | None, may_restart: bool
    ) -> JudgedBuild:
        registry, scope, emit = discovery.registry, discovery.scope, self.publisher.emit
        runners, stopwatch, budget = self.runners, self.stopwatch, self.budget
        builder, control = self.builder.for_scope(scope), self.settings.control

        population = discovery.population(
            discovery.has_usual_mutators or control.fail_on_untested_changes
        )
        if earlier:
            population = evolve(population, mutants=earlier.not_killed(population.mutants))
        announce(population, scope.settings.select, emit)
        packages, *later_package_sets = discovery.package_sets(population.mutants)
        sets = self.settings.features.each_set
        has_others = bool(earlier or sets[1:] or discovery.other_features)
        description = evolve(discovery.describe(population), has_other_builds=has_others)
        found = partial(JudgedBuild, discovery, description, population)
        stopwatch.lap("discovery")
        if earlier and earlier.is_stopped:
            return found(not_begun(population.mutants, earlier.judgement))
        if discovery.unplaced or not (population.mutants or description.diffed or earlier):
            discard_checkpoint(builder.cache)
            with stopwatch.phase("build"):
                loop = CompileLoop(
                    population, scope.members.mutated, builder, runners.local, may_restart
                )
                loop.find_hidden_sources()
        timing = stopwatch.timed(StageResults())
        plan = empty_plan(population.mutants, description, scope, later_package_sets, timing)
        if (description.diffed or has_others) and not plan.mutants:
            return found(Judgement(timing))

        discard_checkpoint(builder.cache)
        reuse = None
        if control.incremental == "verdicts":
            reuse = VerdictReuse(builder, runners, population, description.created, bool(earlier))
            builder = evolve(builder, recording=reuse.recording)
        if budget:
            budget.changed = _changed_ids(plan, self.past_runs, reuse)

        def while_building() -> None:
            in_background(registry.preload)
            self.whole.read_ahead()

        def judge() -> StageResults:
            prepare = partial(build_and_measure, builder, runners, stopwatch, population)
            checkpoint = prepare(plan, plan.mutants, packages, may_restart, while_building)
            hints = self.past_runs.killer_hints(discovery.changed_functions)
            # Another set of features may yet kill any survivor.
            preview = None if has_others else Preview(self.publisher, scope.project.root, registry)
            tools = JudgingTools(
                runners, lambda: builder, hints, emit, preview, budget, reuse, True
            )
            return judge_package_sets(checkpoint, prepare, tools)

        if unchanged := reuse and reuse.unchanged_results():
            stopwatch.lap("reuse")
            judged = Judgement(unchanged + timing)
        else:
            stopwatch.lap("discovery")
            judged = until_stopped(judge, plan, runners, budget)
            if reuse:
                reuse.save(judged.results, budget.changed if budget else ())
        if not judged.is_stopped:
            provers = discovery.provers
            judged = Judgement(
                prove_survivors(judged.results, population, provers, builder, stopwatch)
            )
        return found(judged)


def _changed_ids(plan: RunPlan, past_runs: PastRuns, reuse: VerdictReuse | None) -> set[str]:
    if plan.description.diffed:
        return {mutant.id for mutant in plan.mutants}
    return past_runs.changed_ids(plan.mutants) | (reuse.changed_ids() if reuse else set())
