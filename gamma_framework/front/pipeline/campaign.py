"""A campaign, from its settings to its report."""

import contextlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial

from attrs import evolve

from gamma_framework.front.pipeline.judging import JudgingTools
from gamma_framework.front.pipeline.package_sets import judge_package_sets
from gamma_framework.front.pipeline.past_runs import PastRuns
from gamma_framework.front.pipeline.preview import Preview
from gamma_framework.front.pipeline.proofs import prove_survivors
from gamma_framework.front.pipeline.publishing import analyse, announce, publish_and_gate
from gamma_framework.front.pipeline.stopping import Judgement, time_budget_of, until_stopped
from gamma_framework.front.pipeline.stopwatch import Stopwatch
from gamma_framework.front.pipeline.whole_project import WholeProject
from gamma_framework.ground.host.parallel import in_background
from gamma_framework.ground.model.events import Status
from gamma_framework.ground.model.mutant import Mutant, Population
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.settings.options import Settings
from gamma_framework.judging.runners import Runners, open_runners
from gamma_framework.judging.time_budget import TimeBudget
from gamma_framework.results.assembly import make_report
from gamma_framework.results.gates import enforce
from gamma_framework.results.publication import Publisher, open_publisher
from gamma_framework.rust.baseline.idle_suites import name_idle_suites
from gamma_framework.rust.baseline.measure import BaselineRunner
from gamma_framework.rust.baseline.suite_times import SuiteTimes
from gamma_framework.rust.baseline.users_run import unbuilt_error
from gamma_framework.rust.cargo.toolchain import Toolchain
from gamma_framework.rust.discovery.discovery import Discovery
from gamma_framework.rust.discovery.same_packages import origin_of
from gamma_framework.rust.instrument.builder import Builder, open_builder
from gamma_framework.rust.instrument.compile_loop import CompileLoop, OriginalDoesNotBuildError
from gamma_framework.rust.instrument.compiled_sources import SourcesChangedError
from gamma_framework.rust.instrument.differences import DifferenceRemovedError
from gamma_framework.rust.plan.checkpoint import Checkpoint, discard_checkpoint, new_ledger
from gamma_framework.rust.plan.run_plan import RunPlan, empty_plan, with_build
from gamma_framework.rust.reuse.verdict_reuse import VerdictReuse

# A build may show new source files, and a file that it overwrites may name more.
_MOST_DISCOVERIES = 6


def run_campaign(project: Project, settings: Settings, toolchain: Future[Toolchain]) -> None:
    stopwatch, budget = Stopwatch(), time_budget_of(settings.control)
    discovery = Discovery(project, settings, toolchain)
    registry, scope = discovery.registry, discovery.scope
    with (
        open_publisher(registry, settings.plugins, settings.output, scope.artifacts) as publisher,
        open_builder(scope, publisher.emit) as opened,
        open_runners(registry, settings, project.root, opened.cache) as runners,
    ):
        builder = evolve(opened, protects_files=runners.protects_files)
        publisher.set_aside_last_reports()
        for tries_left in reversed(range(_MOST_DISCOVERIES)):
            with contextlib.suppress(SourcesChangedError):
                _run(discovery, publisher, builder, runners, stopwatch, budget, tries_left > 0)
                return
            publisher.emit(Status("Reading", "the source again, as the compiler found it"))
            discovery.refresh()


def _run(
    discovery: Discovery,
    publisher: Publisher,
    builder: Builder,
    runners: Runners,
    stopwatch: Stopwatch,
    budget: TimeBudget | None,
    may_restart: bool,
) -> None:
    registry, scope, emit = discovery.registry, discovery.scope, publisher.emit
    cache = builder.cache
    project, settings = scope.project, scope.settings
    past_runs = PastRuns(project.root, cache, settings, origin_of(project, settings), emit)

    population = discovery.population()
    announce(population, settings.select, emit)
    packages, *later_package_sets = discovery.package_sets(population.mutants)
    description = discovery.describe(population)
    stopwatch.lap("discovery")
    if discovery.unplaced or not (population.mutants or description.diffed):
        discard_checkpoint(cache)
        mutated = scope.members.mutated
        with stopwatch.phase("build"):
            loop = CompileLoop(population, mutated, builder, runners.local, may_restart)
            loop.find_hidden_sources()
    timing = stopwatch.timed(StageResults())
    plan = empty_plan(population.mutants, description, scope, later_package_sets, timing)
    whole = WholeProject(project, settings, publisher, description.narrow, scope.toolchain)
    if description.diffed and not plan.mutants:
        whole.publish(report := make_report(description, (), timing, None))
        enforce(report, settings.control)
        return

    discard_checkpoint(cache)
    reuse = None
    if settings.control.incremental == "verdicts":
        reuse = VerdictReuse(scope, population, cache, description.created, emit)
    if budget:
        budget.changed = _changed_ids(plan, past_runs, reuse)

    def while_building() -> None:
        in_background(registry.preload)
        whole.read_ahead()

    def judge() -> StageResults:
        prepare = partial(build_and_measure, builder, runners, stopwatch, population)
        checkpoint = prepare(plan, plan.mutants, packages, may_restart, while_building)
        hints = past_runs.killer_hints(discovery.changed_functions)
        preview = Preview(publisher, project.root, registry)
        tools = JudgingTools(runners, lambda: builder, hints, emit, preview, budget, reuse, True)
        return judge_package_sets(checkpoint, prepare, tools)

    if unchanged := reuse and reuse.unchanged_results():
        stopwatch.lap("reuse")
        judged = Judgement(unchanged + timing)
    else:
        stopwatch.lap("discovery")
        judged = until_stopped(judge, plan, runners, budget)
        if reuse:
            reuse.save(judged.results, budget.changed if budget else ())
    results = judged.results
    if not (judged.is_interrupted or judged.estimate):
        results = prove_survivors(results, population, discovery.provers, builder, stopwatch)

    results = stopwatch.timed(results)
    report = make_report(description, plan.mutants, results, settings.control.min_score)
    report = analyse(evolve(report, estimate=judged.estimate), project.root, registry)
    publish_and_gate(
        report, whole.publish, past_runs, settings.control, cache, judged.is_interrupted
    )


def _changed_ids(plan: RunPlan, past_runs: PastRuns, reuse: VerdictReuse | None) -> set[str]:
    if plan.description.diffed:
        return {mutant.id for mutant in plan.mutants}
    return past_runs.changed_ids(plan.mutants) | (reuse.changed_ids() if reuse else set())


def build_and_measure(
    builder: Builder,
    runners: Runners,
    stopwatch: Stopwatch,
    population: Population,
    plan: RunPlan,
    mutants: Sequence[Mutant],
    packages: Sequence[str],
    may_restart: bool = False,
    while_building: Callable[[], None] = lambda: None,
) -> Checkpoint:
    """Makes `plan` ready for the tests of `packages` to judge `mutants`, and stores it."""
    times = SuiteTimes(stopwatch.baseline_suites)
    population = evolve(population, mutants=tuple(mutants))
    while True:
        with contextlib.suppress(DifferenceRemovedError):
            try:
                with stopwatch.phase("build"):
                    loop = CompileLoop(population, packages, builder, runners.local, may_restart)
                    runners.warm_up(loop.driver.wrapper)
                    while_building()
                    file = new_ledger(builder.emit)
                    build = loop.build()
                # If a test fails only because of some guards, `measure` builds again without them.
                with stopwatch.phase("baseline"):
                    baseline = BaselineRunner(loop, packages, builder, runners, file.ledger, times)
                    build, tests, found = baseline.measure(build)
                    builder.retain(build.retained)
            except OriginalDoesNotBuildError as error:
                with stopwatch.phase("build"):
                    raise unbuilt_error(error.build, builder, runners) from None
            if build.guards.activations:
                found += name_idle_suites(tests.baseline, plan.description, builder.emit)
            built = with_build(plan, mutants, build, tests, found)
            built = evolve(built, known=stopwatch.timed(built.known))
            stopwatch.watch_lane(checkpoint := Checkpoint.begin(built, builder.cache, file))
            return checkpoint
