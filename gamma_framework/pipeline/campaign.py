"""A campaign, from its settings to its report."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial

from attrs import evolve

from gamma_framework.baseline.measure import BaselineRunner
from gamma_framework.baseline.suites import SuiteCollector
from gamma_framework.cargo.toolchain import Toolchain
from gamma_framework.config.options import Settings
from gamma_framework.discovery.discovery import Discovery
from gamma_framework.execute.by_guard import ByGuard
from gamma_framework.execute.by_rebuild import ByRebuild
from gamma_framework.execute.proofs import prove_survivors
from gamma_framework.execute.rebuild_setup import RebuildSetup
from gamma_framework.execute.rounds import execute_rounds
from gamma_framework.instrument.builder import Builder, open_builder
from gamma_framework.instrument.guarded_mutants import compile_loop_for
from gamma_framework.model.events import Listener
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.project import Project
from gamma_framework.model.trial import Launch
from gamma_framework.pipeline.past_runs import PastRuns
from gamma_framework.pipeline.publishing import announce, publish_and_gate
from gamma_framework.pipeline.stopwatch import Stopwatch
from gamma_framework.plan.checkpoint import Checkpoint, discard_checkpoint
from gamma_framework.plan.run_plan import RunPlan, empty_plan, with_build
from gamma_framework.process.parallel import in_background
from gamma_framework.process.watchdog import tool_watchdog
from gamma_framework.report.assembly import make_report
from gamma_framework.report.gates import enforce
from gamma_framework.report.publication import open_publisher
from gamma_framework.trials.runners import Runners, open_runners


def run_campaign(project: Project, settings: Settings, toolchain: Future[Toolchain]) -> None:
    stopwatch, discovery = Stopwatch(), Discovery(project, settings, toolchain=toolchain)
    registry, artifacts = discovery.registry, discovery.artifacts
    with (
        tool_watchdog(),
        open_publisher(registry, settings.plugins, settings.output, artifacts) as publisher,
        open_builder(discovery, settings, publisher.emit) as builder,
        open_runners(registry, settings, builder.cache) as runners,
    ):
        emit, cache = publisher.emit, builder.cache
        publisher.set_aside_last_reports()
        past_runs = PastRuns(project.root, cache, settings, emit)

        population = discovery.population()
        announce(population, settings.select, emit)
        packages, *later_rounds = discovery.rounds(population.mutants)
        plan = empty_plan(population, discovery, settings, later_rounds, stopwatch.lap("discovery"))
        if plan.description.diffed and not plan.mutants:
            publisher.publish(report := make_report(plan.description, (), plan.known, None))
            enforce(report, settings.control)
            return

        discard_checkpoint(cache)
        prepare = partial(
            build_and_measure, discovery, settings, builder, runners, emit, population
        )
        plan = prepare(plan, plan.mutants, packages)

        rebuilds = RebuildSetup(builder, runners, discovery.judging_tests, settings, emit)
        methods = (
            ByGuard(runners, past_runs.killer_hints(discovery.changed_functions), cache, emit),
            ByRebuild(partial(rebuilds.start, population.sources), emit),
        )
        results = execute_rounds(Checkpoint.begin(plan, cache), prepare, methods, runners, emit)
        results = prove_survivors(results, population, discovery, builder, emit)

        report = make_report(plan.description, plan.mutants, results, settings.control.min_score)
        publish_and_gate(report, publisher, past_runs, settings.control, cache)


def build_and_measure(
    discovery: Discovery,
    settings: Settings,
    builder: Builder,
    runners: Runners,
    emit: Listener,
    population: Population,
    plan: RunPlan,
    mutants: Sequence[Mutant],
    packages: Sequence[str],
) -> RunPlan:
    """Makes `plan` ready for one round, in which the tests of `packages` judge `mutants`."""
    stopwatch, population = Stopwatch(), evolve(population, mutants=tuple(mutants))
    probing = not settings.tests.no_infection
    compile_loop = compile_loop_for(population, packages, builder, settings.build, probing, emit)
    driver = compile_loop.driver
    runners.warm_up(Launch((str(driver.wrapper),), str(driver.root), {}))
    in_background(discovery.registry.preload)
    build = compile_loop.build()
    build_time = stopwatch.lap("build")

    folder = builder.cache / "suites"
    collector = SuiteCollector(
        runners.harnesses, discovery.judging_tests, packages, builder.scratch, driver, folder
    )
    baseline = BaselineRunner(compile_loop, collector, runners, builder.cache, emit)
    # If a test can see a guard, this builds again without it.
    build, tests, measured = baseline.measure(build, settings.memory, discovery.artifacts)
    builder.retain(build.retained)

    return with_build(
        plan, mutants, build, tests, measured + build_time + stopwatch.lap("baseline")
    )
