"""Chooses the mutants that get a guard, and sets up the loop that builds them."""

from collections.abc import Collection

from gamma_framework.config.options import BuildOptions
from gamma_framework.decide.without_tests import UNGUARDABLE, before_running
from gamma_framework.instrument.builder import Builder
from gamma_framework.instrument.compile_errors import KnownErrors
from gamma_framework.instrument.compile_loop import CompileLoop
from gamma_framework.instrument.guard_plan import plan_schema
from gamma_framework.model.events import Listener
from gamma_framework.model.mutant import Population


def compile_loop_for(
    population: Population,
    tested: Collection[str],
    builder: Builder,
    options: BuildOptions,
    probing: bool,
    emit: Listener,
) -> CompileLoop:
    """It builds the tests of the packages in `tested`."""
    settled = {m.id: before_running(m.suppression) for m in population.mutants if m.suppression}
    live = [mutant for mutant in population.mutants if not mutant.suppression]
    for mutant in live:
        if mutant.compile_time or (options.rebuild_lane and mutant.in_proc_macro):
            settled[mutant.id] = UNGUARDABLE
    guarded = [mutant for mutant in live if mutant.id not in settled]
    driver = builder.prepare_guarded_copy(
        population.sources, {*tested, *(mutant.package for mutant in live)}
    )
    retained = builder.retained()
    plan = plan_schema(guarded, population.sources, probing, retained, population.with_siblings)
    known_errors = KnownErrors.recall(plan, retained)
    return CompileLoop(
        known_errors, settled, builder.scratch, driver, options.rollback_rounds, emit
    )
