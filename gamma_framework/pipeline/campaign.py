"""A campaign, from its settings to its report."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial

from attrs import evolve

from gamma_framework.baseline.measure import BaselineRunner
from gamma_framework.cargo.toolchain import Toolchain
from gamma_framework.config.options import Settings
from gamma_framework.discovery.discovery import Discovery
from gamma_framework.execute.by_guard import ByGuard
from gamma_framework.execute.by_rebuild import ByRebuild
from gamma_framework.execute.package_sets import execute_package_sets
from gamma_framework.execute.proofs import prove_survivors
from gamma_framework.instrument.builder import Builder, open_builder
from gamma_framework.instrument.compile_loop import CompileLoop
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.project import Project
from gamma_framework.pipeline.past_runs import PastRuns
from gamma_framework.pipeline.publishing import analyse, announce, publish_and_gate
from gamma_framework.pipeline.stopwatch import Stopwatch
from gamma_framework.pipeline.whole_project import WholeProject
from gamma_framework.plan.checkpoint import Checkpoint, discard_checkpoint
from gamma_framework.plan.run_plan import RunPlan, empty_plan, with_build
from gamma_framework.process.parallel import in_background
from gamma_framework.report.assembly import make_report
from gamma_framework.report.gates import enforce
from gamma_framework.report.publication import open_publisher
from gamma_framework.trials.runners import Runners, open_runners


def run_campaign(project: Project, settings: Settings, toolchain: Future[Toolchain]) -> None:
    stopwatch, discovery = Stopwatch(), Discovery(project, settings, toolchain)
    registry, scope = discovery.registry, discovery.scope
    with (
        open_publisher(registry, settings.plugins, settings.output, scope.artifacts) as publisher,
        open_builder(scope, publisher.emit) as builder,
        open_runners(registry, settings, builder.cache) as runners,
    ):
        emit, cache = publisher.emit, builder.cache
        publisher.set_aside_last_reports()
        past_runs = PastRuns(project.root, cache, settings, emit)

        population = discovery.population()
        announce(population, settings.select, emit)
        packages, *later_package_sets = discovery.package_sets(population.mutants)
        description, timing = discovery.describe(population), stopwatch.lap("discovery")
        plan = empty_plan(population.mutants, description, scope, later_package_sets, timing)
        publish = WholeProject(project, settings, publisher, description.narrow, toolchain).publish
        if description.diffed and not plan.mutants:
            publish(report := make_report(description, (), timing, None))
            enforce(report, settings.control)
            return

        discard_checkpoint(cache)
        in_background(registry.preload)
        prepare = partial(build_and_measure, builder, runners, population)
        plan = prepare(plan, plan.mutants, packages)

        strategies = (
            ByGuard(runners, past_runs.killer_hints(discovery.changed_functions), cache, emit),
            ByRebuild(lambda: builder, runners, population.sources, emit),
        )
        results = execute_package_sets(
            Checkpoint.begin(plan, cache), prepare, strategies, runners, emit
        )
        results = prove_survivors(results, population, discovery.provers, builder)

        report = make_report(description, plan.mutants, results, settings.control.min_score)
        report = analyse(report, project.root, registry)
        publish_and_gate(report, publish, past_runs, settings.control, cache)


def build_and_measure(
    builder: Builder,
    runners: Runners,
    population: Population,
    plan: RunPlan,
    mutants: Sequence[Mutant],
    packages: Sequence[str],
) -> RunPlan:
    """Makes `plan` ready for the tests of `packages` to judge `mutants`."""
    stopwatch = Stopwatch()
    compile_loop = CompileLoop(evolve(population, mutants=tuple(mutants)), packages, builder)
    runners.warm_up(compile_loop.driver.wrapper)
    build = compile_loop.build()
    timing = stopwatch.lap("build")

    # If a test fails only because of some guards, `measure` builds again without them.
    build, tests, measured = BaselineRunner(compile_loop, packages, builder, runners).measure(build)
    builder.retain(build.retained)
    return with_build(plan, mutants, build, tests, measured + timing + stopwatch.lap("baseline"))
