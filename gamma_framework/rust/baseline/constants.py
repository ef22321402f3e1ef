"""Computes the constants under each mutant that can change one, as the compiler would.

A constant that panics, or that takes too long, fails a plain build. One that a type or a pattern
needs cannot change at run time, so a mutant that changes it gets a build of its own.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from attrs import evolve

from gamma_framework.ground.model.suite import Binary
from gamma_framework.ground.model.trial import Evidence, Limits, Need, Stop, Trial
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.ground.model.without_tests import UNGUARDABLE, unviable
from gamma_framework.judging.process import slot
from gamma_framework.judging.runners import Runners
from gamma_framework.judging.thresholds import CONSTANT_STEPS
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.instrument.build import InstrumentedBuild
from gamma_framework.rust.instrument.lints import may_allow_long_evaluation

_CHANGED, _EVALUATED = 128, 88
_LIMITS = Limits(wall=60, memory=2 << 30)
_PANICS = unviable("E0080: a constant cannot be evaluated")
_NEVER_ENDS = unviable("long_running_const_eval: constant evaluation is taking a long time")


def with_constants_evaluated(
    build: InstrumentedBuild, binaries: Sequence[Binary], runners: Runners, driver: Driver
) -> InstrumentedBuild:
    constants, guards = build.constants, build.guards
    if not constants.mutants:
        return build
    trials = list(_with_new_constants(build, binaries, runners))
    evaluated = {site for _, seen in trials for site in constants.mutants if seen.reach[site]}
    unseen = {
        name for site in constants.mutants.keys() - evaluated for name in constants.mutants[site]()
    }

    def evaluate(name: str) -> Iterator[Evidence]:
        for trial, original in trials:
            if original.reach[guards.site_of(name)]:
                limits = evolve(_LIMITS, steps=original.steps + CONSTANT_STEPS)
                mutated = evolve(trial, limits=limits, activation=guards.activations[name])
                yield runners.local.run(mutated)

    def judge(name: str) -> tuple[Verdict | None, bool]:
        """Its verdict if this settles it, and whether it changes what a doctest may name."""
        is_exposed = False
        for seen in evaluate(name):
            if seen.exit_code != _EVALUATED:
                return _failure(seen), False
            if any(seen.reach[site] & _CHANGED for site in constants.fixed):
                return UNGUARDABLE, False
            is_exposed |= any(seen.reach[site] & _CHANGED for site in constants.exposed)
        return None, is_exposed

    names = sorted(constants.to_evaluate & guards.activations.keys() - unseen)
    pool = ThreadPoolExecutor(runners.jobs)
    try:
        found = dict(zip(names, pool.map(judge, names), strict=True))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    exposed = guards.rebuilt_if_undetected | {name for name in found if found[name][1]}
    build = evolve(build, guards=evolve(guards, rebuilt_if_undetected=exposed))
    verdicts = {name: verdict for name, (verdict, _) in found.items() if verdict}
    endless = [name for name, verdict in verdicts.items() if verdict == _NEVER_ENDS]
    if endless and may_allow_long_evaluation(driver):
        verdicts |= dict.fromkeys(endless, UNGUARDABLE)
    return build.without(unseen & guards.activations.keys()).settling(verdicts)


def _with_new_constants(
    build: InstrumentedBuild, binaries: Sequence[Binary], runners: Runners
) -> Iterator[tuple[Trial, Evidence]]:
    """As few executables as hold all the constants, each with its run under no mutant."""
    missing = set(build.constants.mutants)
    for binary in binaries:
        # Any other executable would run its tests.
        if missing and slot.links_runtime(binary.launch.argv):
            trial = Trial(binary.launch, _LIMITS, census=build.site_count, evaluates_constants=True)
            seen = runners.local.run(trial := evolve(trial, needs=Need.LARGE_STACK))
            held = {site for site in missing if seen.reach[site]} if seen.reach else set()
            if held and seen.exit_code == _EVALUATED:
                missing -= held
                yield trial, seen


def _failure(seen: Evidence) -> Verdict:
    if seen.stop is Stop.STEPS:
        return _NEVER_ENDS
    has_panicked = seen.stop is None and seen.activated and b"panicked at" in seen.output
    return _PANICS if has_panicked else UNGUARDABLE
