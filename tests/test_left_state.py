"""What a trial is seen to leave behind, and whether it used a clock or a child process."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from gamma_framework.ground.host.rust_sources import runtime_sources
from gamma_framework.ground.model.trial import UNKNOWN_STATE, Launch, Limits, Trial
from gamma_framework.ground.model.writes import Writes
from gamma_framework.judging.process.left_files import names_of_left_files
from gamma_framework.judging.process.runner import TrialRunner
from gamma_framework.rust.cargo.statics import statics_of
from gamma_pgroup import ProcessGroups

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="clocks are watched on Linux")

TESTS = """
use std::sync::{atomic::*, mpsc, Mutex, OnceLock};
use std::{collections::HashMap, env, fs, process::Command, thread, time::*};

static COUNT: AtomicU8 = AtomicU8::new(0);
static LOCK: Mutex<()> = Mutex::new(());
static ONCE: OnceLock<String> = OnceLock::new();
#[no_mangle] static mut AS_IN_C: [u8; 1001] = [0; 1001];
thread_local!(static LOCAL: std::cell::Cell<u8> = const { std::cell::Cell::new(0) });
extern "C" {
    fn fork() -> i32;
    fn wait(status: *mut i32) -> i32;
    fn exit(status: i32) -> !;
    fn time(into: *mut i64) -> i64;
}

fn run(test: &str) {
    let mut child = Command::new(env::current_exe().unwrap());
    assert!(child.args(["--exact", test]).status().unwrap().success());
}

#[test] fn ordinary() {
    gamma_rt::tick();
    let _held = LOCK.lock();
    LOCAL.set(1);
    println!("{:?}", thread::spawn(|| HashMap::from([(1, 2)])).join());
}
#[test] fn fails() { panic!("{}", std::backtrace::Backtrace::force_capture()) }
#[test] fn restores() { env::set_var("NEW", "1"); env::remove_var("NEW"); }
#[test] fn counts() { COUNT.fetch_add(1, Ordering::SeqCst); }
#[test] fn initialises() { ONCE.get_or_init(String::new); }
#[test] fn poisons() { let _held = LOCK.lock(); panic!() }
#[test] fn unmangled() { unsafe { AS_IN_C[1000] = 1 } }
#[test] fn sets_one() { env::set_var("NEW", "1") }
#[test] fn sets_two() { env::set_var("NEW", "2") }
#[test] fn moves() { env::set_current_dir("..").unwrap() }
#[test] fn writes() { fs::write(env::temp_dir().join("left"), "").unwrap() }
#[test] fn aborts() { std::process::abort() }
#[test] fn forks() { unsafe { if fork() == 0 { counts(); exit(0) } wait(&mut 0); } }
#[test] fn starts_itself() { run("counts") }
#[test] fn starts_sleep() { Command::new("sleep").arg("0").status().unwrap(); }
#[test] fn now() { Instant::now(); }
#[test] fn waits() { let (_kept, r) = mpsc::channel::<()>(); r.recv_timeout(Duration::ZERO).ok(); }
#[test] fn sleeps() {
    thread::sleep(Duration::from_nanos(1));
}
#[test] fn tells_the_time() {
    let (start, seconds) = (Instant::now(), unsafe { time(&mut 0) } as u64);
    thread::sleep(Duration::from_millis(5));
    assert!(start.elapsed().as_millis() >= 5);
    assert!(UNIX_EPOCH.elapsed().unwrap().as_secs().abs_diff(seconds) < 60);
}
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The tests with each runtime. The crates have the names of two that come with Rust."""
    folder = tmp_path_factory.mktemp("left-state")
    (folder / "tests.rs").write_text(TESTS)
    builds = {
        "guarded": ([], ["--crate-name=test"]),
        "inline": (
            ['--cfg=feature="inline"'],
            ["--crate-name=alloc", "-Csymbol-mangling-version=v0"],
        ),
    }
    rustc = ["rustc", "--edition=2021", "-Awarnings"]
    for name, (features, options) in builds.items():
        runtime = [runtime_sources() / "runtime/src/lib.rs", "--crate-name=gamma_rt", *features]
        library = ["--crate-type=rlib", "-Ccodegen-units=1", "-o", f"lib{name}.rlib"]
        subprocess.run([*rustc, *runtime, *library], cwd=folder, check=True)
        tests = ["tests.rs", "--test", f"--extern=gamma_rt=lib{name}.rlib", "-o", name]
        subprocess.run([*rustc, *tests, *options], cwd=folder, check=True)
    return {name: str(folder / name) for name in builds}


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trials")
    with closing(TrialRunner(ProcessGroups(), folder, folder)) as runner:

        def run(argv, statics):
            command = Launch(tuple(argv), str(folder), {"PATH": os.environ["PATH"]})
            return runner.run(Trial(command, Limits(wall=30, memory=1 << 30), statics=statics))

        yield run


@pytest.fixture
def run(programs, launch):
    def run_test(test, build="guarded"):
        evidence = launch([programs[build], "--exact", test], statics_of(programs[build]))
        assert b"running 1 test" in evidence.output
        return evidence

    return run_test


@pytest.mark.parametrize("build", ["guarded", "inline"])
def test_only_the_statics_that_the_launched_process_changes_are_named(run, build):
    for test in ("ordinary", "fails", "restores", "forks", "starts_itself"):
        assert run(test, build).left_state == (), test
    tests = ("counts", "initialises", "poisons", "unmangled")
    names = {name for test in tests for name in run(test, build).left_state}
    assert [name.split()[0] for name in names] == ["static"] * len(tests)


def test_the_environment_the_folder_and_temporary_files_are_named(run):
    (name,) = run("sets_one").left_state
    assert name.startswith("environment ")
    assert run("sets_one").left_state == (name,) != run("sets_two").left_state
    assert run("moves").left_state == ("folder",)
    assert run("writes").left_state == ("file left",)


def test_a_created_file_counts_only_while_it_exists(tmp_path):
    writes = Writes(created=(str(tmp_path), str(tmp_path / "gone")), changed=("/removed",))
    assert names_of_left_files(writes, None) == {f"file {tmp_path}", "file /removed"}


def test_what_was_not_compared_is_unknown(programs, launch, run):
    argv = [programs["guarded"], "--exact", "ordinary"]
    assert run("aborts").left_state == (UNKNOWN_STATE,)
    for statics in (None, (), statics_of(programs["inline"])):
        evidence = launch(argv, statics)
        assert (evidence.exit_code, evidence.left_state) == (0, (UNKNOWN_STATE,))


def test_a_program_with_no_runtime_leaves_no_state_of_its_children(programs, launch):
    evidence = launch(["sh", "-c", '"$0" --exact counts; true', programs["guarded"]], ())
    assert (evidence.left_state, evidence.ran_in_child) == ((), True)


def test_a_runner_that_becomes_the_test_is_no_parent(programs, launch):
    evidence = launch(["env", programs["guarded"], "ordinary"], statics_of(programs["guarded"]))
    assert (evidence.left_state, evidence.ran_in_child) == ((), False)


def test_only_a_child_with_the_runtime_counts(run):
    assert run("starts_itself").ran_in_child
    assert not run("starts_sleep").ran_in_child
    assert not run("ordinary").ran_in_child


def test_a_file_with_no_symbols_has_unknown_statics(programs, tmp_path):
    (tmp_path / "cut").write_bytes(Path(programs["guarded"]).read_bytes()[:5000])
    (tmp_path / "script").write_text("#!/bin/sh\n")
    subprocess.run(["strip", programs["guarded"], "-o", tmp_path / "stripped"], check=True)
    for name in ("cut", "script", "stripped", "missing"):
        assert statics_of(str(tmp_path / name)) is None


def test_the_optimised_runtime_sees_who_uses_a_clock(run):
    assert run("ordinary").may_read_clock
    assert not run("ordinary", "inline").may_read_clock
    for test in ("now", "waits", "sleeps", "tells_the_time", "starts_itself", "starts_sleep"):
        evidence = run(test, "inline")
        assert (evidence.exit_code, evidence.may_read_clock) == (0, True), test
