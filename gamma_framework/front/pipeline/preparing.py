"""Builds the mutants and runs the baseline, which makes a plan ready to be judged."""

import contextlib
from collections.abc import Callable, Sequence
from functools import partial

from attrs import evolve

from gamma_framework.front.pipeline.stopwatch import Stopwatch
from gamma_framework.ground.model.mutant import Mutant, Population
from gamma_framework.ground.model.trial import Purpose
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.runners import Runners
from gamma_framework.rust.baseline.idle_suites import name_idle_suites
from gamma_framework.rust.baseline.measure import BaselineRunner
from gamma_framework.rust.baseline.suite_times import SuiteTimes
from gamma_framework.rust.baseline.users_run import unbuilt_error
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.instrument.compile_loop import CompileLoop, OriginalDoesNotBuildError
from gamma_framework.rust.instrument.differences import DifferenceRemovedError
from gamma_framework.rust.instrument.recording import Recording
from gamma_framework.rust.plan.checkpoint import Checkpoint, new_ledger
from gamma_framework.rust.plan.run_plan import RunPlan, with_build


def _note_reads(recording: Recording, seen: Entry) -> None:
    if seen.purpose is Purpose.BASELINE:
        recording.on_baseline(seen.evidence.usage.writes)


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
                    if recording := builder.recording:
                        file.ledger.on_entry.append(partial(_note_reads, recording))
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
