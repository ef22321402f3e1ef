"""Slow trials run in an optimised build, and the verdicts stay the same."""

import os
import sys
from types import SimpleNamespace

import pytest
from attrs import evolve
from crates import manifest

from gamma_framework.ground.model.suite import Facts, Suite
from gamma_framework.ground.model.trial import Activation, Evidence, Launch, Limits, Stop, Usage
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.cases import Case, RunnableSuite
from gamma_framework.judging.conditions import Conditions, Fidelity, Patience
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.process.meter import Meter
from gamma_framework.judging.trial_source import TrialSetting, TrialSource
from gamma_framework.rust.baseline.measure import MeasuredTests
from gamma_framework.rust.builds.optimised import OptimisedBuild

# The build then comes before the first mutant, whatever the speed of the host.
EAGER = """
from gamma_framework.front.pipeline import judging
from gamma_framework.rust.builds import optimised
optimised._SHARE_SPENT_FIRST = optimised._BUILD_FACTOR = 0
optimised.OptimisedBuild.cost = lambda _: 0
optimised._SET_UP_SECONDS = 300
inner = judging._PlanJudging._in_order
def in_order(self, *names):
    if self._optimised.begins_to_pay(1, 1, 1):
        self._setting.optimised.update(dict.fromkeys(self._optimised.suite_ids))
    return inner(self, *names)
judging._PlanJudging._in_order = in_order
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
    pub fn too_slow(a: u8) -> u8 { a + 3 }

    fn slowly() {
        let mut sum = 0u64;
        for n in 0..6_000_000 { sum ^= std::hint::black_box(n) }
        std::hint::black_box(sum);
    }
    fn is_in_time() { let _ = std::time::Instant::now(); assert!(is_optimised()) }
    fn is_optimised() -> bool {
        std::env::current_exe().unwrap().iter().any(|part| part == "optimised")
    }
    #[test] fn a() { slowly(); overflows(5); }
    #[test] fn b() { slowly(); asserts(1); }
    #[test] fn c() { slowly(); missed(5); }
    #[test] fn d() { slowly(); recurses(1); }
    #[test] fn e() { slowly(); std::hint::black_box(hangs(1)); }
    #[test] fn f() { slowly(); assert!(fails_optimised(5) == 8 || !is_optimised()); }
    #[test] fn g() { slowly(); if too_slow(5) != 8 { is_in_time() } }
"""
# The mutant spins until something that keeps real time ends the process.
AWAITED = {
    "an_alarm": "unsafe { alarm(1) };",
    "an_interval_timer": "unsafe { setitimer(0, &[0, 0, 0, 500_000], 0) };",
    "a_posix_timer": "let mut id = 0; unsafe { timer_create(1, 0, &mut id); timer_settime(id, 0, &[0, 0, 0, 500_000_000], 0) };",
    "a_timerfd": "let file = unsafe { timerfd_create(1, 0) }; unsafe { timerfd_settime(file, 0, &[0, 0, 0, 500_000_000], 0) };"
    " std::thread::spawn(move || { unsafe { read(file, &mut 0, 8) }; std::process::abort() });",
    "a_child": 'let _ = std::process::Command::new("sh").args(["-c", "sleep 0.5; kill -ABRT $PPID"]).spawn();',
}
AWAITING = """
    extern "C" {
        fn alarm(seconds: u32) -> u32;
        fn setitimer(which: i32, new: *const [i64; 4], old: usize) -> i32;
        fn timer_create(clock: i32, event: usize, id: *mut usize) -> i32;
        fn timer_settime(id: usize, flags: i32, new: *const [i64; 4], old: usize) -> i32;
        fn timerfd_create(clock: i32, flags: i32) -> i32;
        fn timerfd_settime(file: i32, flags: i32, new: *const [i64; 4], old: usize) -> i32;
        fn read(file: i32, into: *mut u64, count: usize) -> isize;
    }
""" + "".join(
    f"pub fn {name}(a: u8) {{ if a + 3 != 8 {{ {start} loop {{ let _ = (0..20).sum::<u64>(); }} }} }}\n"
    f"#[test] fn awaits_{name}() {{ {name}(5) }}\n"
    for name, start in AWAITED.items()
)


def eager_run(subject, *args):
    options = ("--no-doctests", "--no-infection", "--mutators=arith.add_to_mul", *args)
    done = subject.command(sys.executable, "-c", EAGER, "run", *options)
    assert done.returncode == 0, done.stderr
    return subject.last_run()


def test_an_optimised_build_keeps_every_check_and_changes_no_verdict(crate):
    run = eager_run(crate(LIB + AWAITING))
    assert "optimising" in run.statistics["phases"]
    assert {m["itemPath"]: m["outcome"] for m in run.mutants} == {
        "first": "uncovered",
        **dict.fromkeys(("overflows", "asserts", "recurses", *AWAITED), "killed"),
        **dict.fromkeys(("missed", "fails_optimised"), "survived"),
        "hangs": "timeout",
        "too_slow": "killed",
    }


def test_a_later_run_uses_nothing_of_an_earlier_optimised_build(crate):
    source = LIB + '#[test] fn h() { slowly(); assert!(missed(5) < include!("../most.txt")); }'
    subject = crate({"src/lib.rs": source, "most.txt": "99"})
    assert eager_run(subject, "--re=first|missed").outcomes("missed") == ["survived"]
    subject.write({"most.txt": "9"})
    os.utime(subject.root / "most.txt", (1e9, 1e9))
    assert eager_run(subject, "--re=first|missed").outcomes("missed") == ["killed"]


def test_checks_that_the_profile_turns_off_stay_off(crate, tmp_path):
    builds = tmp_path / "builds"
    profile = "[profile.test]\noverflow-checks = false\ndebug-assertions = false"
    library = LIB.replace(
        "    #[test] fn c() { slowly(); ",
        "    #[test] fn c() { slowly(); overflows(200); even(1); note_build(); ",
    )
    note = f'fn note_build() {{ std::fs::write(r"{builds}", format!("{{}}\\n", is_optimised())).unwrap() }}'
    subject = crate({"Cargo.toml": manifest(extra=profile), "src/lib.rs": library + note})
    run = eager_run(subject, "--re=first|missed")
    assert (run.outcomes("missed"), builds.read_text()[-5:]) == (["survived"], "true\n")


def test_a_profile_that_is_optimised_already_is_not_built_again(crate):
    run = eager_run(crate(LIB), "--re=first|missed", "--profile=release")
    assert (run.outcomes("missed"), "optimising" in run.statistics["phases"]) == (
        ["survived"],
        False,
    )


SUITE = RunnableSuite(
    Suite("p", "lib", "src/lib.rs", Launch(("plain",), ".", {}), ("t",)), None, "", "plain"
)
SLOW = Case(SUITE.case("t"), SUITE, steps=1000, cpu=1.0, wall=1.0)


@pytest.mark.parametrize(("steps", "runs_again"), [(3000, False), (6000, True)])
def test_a_late_pass_runs_again_with_no_optimisation(steps, runs_again):
    setting = TrialSetting(Ledger(print), Budgets(5, 20), optimised={SUITE.id: SUITE})
    task = TrialSource(setting, Fidelity.GUARDED, "m", Activation(0, 0, 1)).run(
        [SLOW], Conditions(Fidelity.OPTIMISED)
    )
    request = next(task)
    # The test was not seen to gain anything there, so it keeps its whole CPU limit.
    assert request.limits.most_speedup == 1
    passed = Entry("m", request.tests, request.conditions, Evidence(0, steps=steps), Facts(True))
    if runs_again:
        assert task.send(passed).conditions.build is Fidelity.GUARDED
    else:
        with pytest.raises(StopIteration):
            task.send(passed)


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
        (0.1, 9000, ({"plain": 4}, 0), False),
        (20, 90, ({"plain": 2}, 50), False),
        (20, 90, ({}, 0), False),
    ],
)
def test_the_build_starts_only_if_it_will_pay(lost, left, seconds, builds):
    plan = SimpleNamespace(tests=MeasuredTests(runnables=(SUITE,)))
    builder = SimpleNamespace(compile_seconds=lambda: seconds)
    build = OptimisedBuild(builder, plan, None, SimpleNamespace(jobs=2))
    hang = Evidence(None, Stop.CPU, steps=10**9, usage=Usage(lost))
    build.watch(Entry("m", (SLOW.id,), Conditions(), hang, Facts(False)))
    assert build.begins_to_pay(10, left, 1e9) is builds


@pytest.mark.parametrize(("patience", "builds"), [(Patience.QUICK, False), (Patience.FINAL, True)])
def test_a_property_test_that_may_be_shrinking_is_not_taken_for_a_hang(patience, builds):
    plan = SimpleNamespace(tests=MeasuredTests(runnables=(evolve(SUITE, shrinks=True),)))
    builder = SimpleNamespace(compile_seconds=lambda: ({"plain": 2}, 0))
    build = OptimisedBuild(builder, plan, None, SimpleNamespace(jobs=2))
    busy = Evidence(None, Stop.CPU, steps=10**9, usage=Usage(20))
    build.watch(Entry("m", (SLOW.id,), Conditions(patience=patience), busy, Facts(False)))
    assert build.begins_to_pay(10, 90, 1e9) is builds


@pytest.mark.parametrize(("failures", "builds"), [(1, False), (2, True)])
def test_the_repeats_of_a_slow_failure_count_towards_the_build(failures, builds):
    plan = SimpleNamespace(tests=MeasuredTests(runnables=(SUITE,)))
    builder = SimpleNamespace(compile_seconds=lambda: ({"plain": 2}, 0))
    build = OptimisedBuild(builder, plan, None, SimpleNamespace(jobs=2))
    for _ in range(failures):
        failed = Evidence(101, steps=10**9, usage=Usage(20))
        build.watch(Entry("m", (SLOW.id,), Conditions(), failed, Facts(False)))
    assert build.begins_to_pay(10, 90, 1e9) is builds
