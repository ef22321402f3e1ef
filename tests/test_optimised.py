"""Slow trials run in an optimised build, and the verdicts stay the same."""

import os
import sys
from types import SimpleNamespace

import pytest
from attrs import evolve
from crates import manifest
from gamma_framework.execute.confirmation import Confirmation
from gamma_framework.execute.kills import Kill, KillStatus
from gamma_framework.judging.optimised import OptimisedTrials

from gamma_framework.ground.model.suite import Facts, Suite
from gamma_framework.ground.model.trial import (
    Activation,
    Evidence,
    Launch,
    Limits,
    Purpose,
    Stop,
    Usage,
)
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.cases import Case
from gamma_framework.judging.needs import IsolationPolicy
from gamma_framework.judging.process.meter import Meter
from gamma_framework.judging.requests import Request, RunnableSuite
from gamma_framework.judging.verdicts import Observation
from gamma_framework.rust.baseline.measure import MeasuredTests
from gamma_framework.rust.builds.optimised import OptimisedBuild

# The build then starts after the first mutant, whatever the speed of the host.
EAGER = """
from gamma_framework.execute import optimised_build as build
build._SHARE_SPENT_FIRST = build._SET_UP_SECONDS = build._BUILD_FACTOR = 0
inner = build.OptimisedBuild._build
build.OptimisedBuild._build = lambda self, suites, _: inner(self, suites, 300)
from gamma_framework.front.cli import main
main()
"""
LIB = """
    pub fn first(a: u8) -> u8 { a + 3 }
    pub fn overflows(a: u8) -> u8 { a + 100 }
    fn even(a: u8) { debug_assert!(a % 2 == 0); }
    pub fn asserts(a: u8) { even(a + 3) }
    pub fn missed(a: u8) -> u8 { a + 3 }
    pub fn recurses(n: u64) { if n < 9 { recurses(n + 1) } }
    pub fn hangs(mut n: u64) -> u64 { let mut turns = 0u64; while n < 9 { n = n + 1; turns ^= turns << 7 | 1; turns = turns.wrapping_add(1).rotate_left(9); } turns }
    pub fn fails_optimised(a: u8) -> u8 { a + 3 }
    pub fn passes_optimised(a: u8) -> u8 { a + 3 }

    fn slowly() {
        let mut sum = 0u64;
        for n in 0..6_000_000 { sum ^= std::hint::black_box(n) }
        std::hint::black_box(sum);
    }
    fn is_optimised() -> bool {
        std::env::current_exe().unwrap().iter().any(|part| part == "optimised")
    }
    #[test] fn a() { slowly(); overflows(5); }
    #[test] fn b() { slowly(); asserts(1); }
    #[test] fn c() { slowly(); missed(5); }
    #[test] fn d() { slowly(); recurses(1); }
    #[test] fn e() { slowly(); std::hint::black_box(hangs(1)); }
    #[test] fn f() { slowly(); assert!(fails_optimised(5) == 8 || !is_optimised()); }
    #[test] fn g() { slowly(); assert!(passes_optimised(5) == 8 || is_optimised()); }
"""


def eager_run(subject, *args):
    options = ("--no-doctests", "--no-infection", "--mutators=arith.add_to_mul", *args)
    done = subject.command(sys.executable, "-c", EAGER, "run", *options)
    assert done.returncode == 0, done.stderr
    return subject.last_run()


def test_an_optimised_build_keeps_every_check_and_kills_nothing_itself(crate):
    run = eager_run(crate(LIB))
    assert "optimising" in run.statistics["phases"]
    assert {m["itemPath"]: m["outcome"] for m in run.mutants} == {
        "first": "uncovered",
        **dict.fromkeys(("overflows", "asserts", "recurses"), "killed"),
        **dict.fromkeys(("missed", "fails_optimised"), "survived"),
        "hangs": "timeout",
        # This shows that the trials did run there.
        "passes_optimised": "survived",
    }


def test_a_later_run_uses_nothing_of_an_earlier_optimised_build(crate):
    source = LIB + '#[test] fn h() { slowly(); assert!(missed(5) < include!("../most.txt")); }'
    subject = crate({"src/lib.rs": source, "most.txt": "99"})
    assert eager_run(subject, "--re=first|missed").outcomes("missed") == ["survived"]
    subject.write({"most.txt": "9"})
    os.utime(subject.root / "most.txt", (1e9, 1e9))
    assert eager_run(subject, "--re=first|missed").outcomes("missed") == ["killed"]


def test_checks_that_the_profile_turns_off_stay_off(crate):
    profile = "[profile.test]\noverflow-checks = false\ndebug-assertions = false"
    library = LIB.replace(
        "    #[test] fn g() { slowly(); ",
        "    #[test] fn g() { slowly(); overflows(200); even(1); ",
    )
    subject = crate({"Cargo.toml": manifest(extra=profile), "src/lib.rs": library})
    run = eager_run(subject, "--re=first|passes_optimised")
    assert run.outcomes("passes_optimised") == ["survived"]


def test_a_profile_that_is_optimised_already_is_not_built_again(crate):
    run = eager_run(crate(LIB), "--re=first|missed", "--profile=release")
    assert (run.outcomes("missed"), "optimising" in run.statistics["phases"]) == (
        ["survived"],
        False,
    )


SUITE = RunnableSuite(
    Suite("p", "lib", "src/lib.rs", Launch(("plain",), ".", {}), ("t",)),
    None,
    "",
    executable="plain",
)
SLOW = Case(SUITE.case("t"), SUITE, steps=1000, cpu=1.0, wall=1.0, memory=0)
BUDGETS, MUTANT = Budgets(5, 20), Activation(0, 0, 1)
ENDS = {
    "pass": (0, None),
    "fail": (101, None),
    "hang": (None, Stop.CPU),
    "overflow": (-6, None, b"thread 't' has overflowed its stack"),
}


def drive(sequence, plain, optimised, unmutated="pass", steps=1):
    """Gives where each trial of the mutant ran, and what the sequence returned."""
    builds, seen = [], None
    while True:
        try:
            request = sequence.send(seen)
        except StopIteration as end:
            return builds, end.value
        name = (optimised if request.optimised else plain) if request.activation else unmutated
        builds += [request.optimised or "plain"] if request.activation else []
        evidence = Evidence(*ENDS[name], activated=True, steps=steps, wall=1, usage=Usage(1))
        seen = Observation((SLOW.id,), evidence, Facts(name == "pass"), request.final)


@pytest.fixture
def trials():
    return OptimisedTrials(IsolationPolicy(print, {}), BUDGETS, {SUITE: "fast"})


@pytest.mark.parametrize(
    ("final", "optimised", "steps", "builds"),
    [
        (False, "pass", 1, ["fast"]),
        (False, "hang", 1, ["fast"]),
        (False, "fail", 1, ["fast", "plain"]),
        (True, "hang", 1, ["fast"]),
        (True, "fail", 1, ["fast", "plain"]),
        (True, "pass", 3000, ["fast"]),
        (True, "pass", 6000, ["fast", "plain"]),
    ],
)
def test_what_runs_again_with_no_optimisation(trials, final, optimised, steps, builds):
    limits = BUDGETS.final(SLOW) if final else BUDGETS.quick([SLOW])
    sequence = trials.run([SLOW], Request(SUITE, ("t",), limits, final, MUTANT))
    ran, seen = drive(sequence, "pass", optimised, steps=steps)
    assert (ran, seen.kills) == (builds, False)


def test_a_test_that_fails_optimised_with_no_mutant_never_runs_there(trials):
    sequence = trials.run([SLOW], BUDGETS.request(SLOW, Purpose.MUTANT, MUTANT))
    assert drive(sequence, "pass", "hang", unmutated="hang")[0] == ["plain"]


def test_optimised_passes_do_not_confirm_a_failure_that_never_happens_there(trials):
    request = BUDGETS.request(SLOW, Purpose.MUTANT, MUTANT)
    _, seen = drive(trials.run([SLOW], request), "fail", "fail")
    confirmation = Confirmation(IsolationPolicy(print, {}), BUDGETS, trials.for_check)
    drive(confirmation._unmutated.run_one(SLOW, 64), "fail", "pass")
    in_both = Kill(1, SLOW, request, seen)
    earlier = Kill(2, SLOW, request, evolve(seen, fails_optimised=False))
    assert drive(confirmation.repeat(in_both), "fail", "pass")[0] == []
    assert drive(confirmation.repeat(earlier), "fail", "pass")[0] == ["fast"]
    assert (in_both.status, earlier.status) == (KillStatus.NOT_WITHDRAWN, KillStatus.WITHDRAWN)


def test_an_overflow_of_the_smaller_stack_confirms_no_kill(trials):
    request = BUDGETS.request(SLOW, Purpose.MUTANT, MUTANT)
    kill = Kill(1, SLOW, request, drive(trials.run([SLOW], request), "fail", "overflow")[1])
    confirmation = Confirmation(IsolationPolicy(print, {}), BUDGETS, trials.for_check)
    assert drive(confirmation.repeat(kill), "pass", "overflow")[0] == ["fast", "plain"]
    assert kill.status is KillStatus.WITHDRAWN


def test_a_slow_test_that_gains_nothing_keeps_its_whole_cpu_limit(trials):
    sequence = trials.run([SLOW], BUDGETS.request(SLOW, Purpose.MUTANT, MUTANT))
    next(sequence)
    control = Observation((SLOW.id,), Evidence(0, usage=Usage(SLOW.cpu)), Facts(True))
    assert sequence.send(control).limits.most_speedup == 1


@pytest.mark.parametrize(("rate", "seconds"), [(0, 2.1), (100, 2.1), (200, 1.1), (5000, 0.6)])
def test_the_cpu_limit_follows_the_steps_and_is_cut_to_a_quarter_at_most(rate, seconds):
    meter = Meter(Limits(cpu=2, steps_per_second=100, most_speedup=4), lambda: None)
    times = (n / 10 for n in range(99))
    assert next(t for t in times if meter.sample(t, Usage(t), int(rate * t))) == seconds


@pytest.mark.parametrize(
    ("lost", "left", "seconds", "builds"),
    [
        (20, 90, ({"plain": 2}, 0), True),
        (20, 5, ({"plain": 2}, 0), False),
        (2, 9000, ({"plain": 2}, 0), False),
        (20, 90, ({"plain": 2}, 50), False),
        (20, 90, ({}, 0), False),
    ],
)
def test_the_build_starts_only_if_it_will_pay(trials, monkeypatch, lost, left, seconds, builds):
    built = []
    monkeypatch.setattr(OptimisedBuild, "_build", lambda _, suites, limit: built.extend(suites))
    plan = SimpleNamespace(tests=MeasuredTests(runnables=(SUITE,)))
    builder = SimpleNamespace(compile_seconds=lambda: seconds)
    trials.slow_seconds[SUITE] = lost
    OptimisedBuild(builder, plan, trials, SimpleNamespace(jobs=2), None).build_if_it_pays(10, left)
    assert built == [SUITE] * builds
