"""Runaway mutants end, leave nothing behind, and get the same verdict under every backend."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from crates import GAMMA, eventually
from host import need

from gamma_framework.ground.model.trial import Limits, Stop, Usage
from gamma_framework.ground.registry.plugins import CONTAINMENT, Registry
from gamma_framework.judging.process.meter import Meter

MUL = ("--mutators", "arith.add_to_mul", "--no-doctests")


@pytest.fixture(params=["cgroup", "pgroup"])
def backend(request):
    need(request.param, Registry({}).create(CONTAINMENT, request.param).probe().available)
    return "--containment", request.param


def subject_with(bodies):
    """For each name, a function and a test that runs `body` only under that function's mutant."""
    return "".join(
        f"pub fn {name}(a: i32) -> i32 {{ a + 3 }}\n"
        f"#[test] fn test_{name}() {{ if {name}(5) != 8 {{ {body} }} }}\n"
        for name, body in bodies.items()
    )


def test_runaways_are_stopped_and_our_own_use_stays_flat(crate, backend):
    printing = "use std::io::Write; loop { std::io::stdout().write_all(&[0xff; 65536]).unwrap() }"
    subject = crate(
        subject_with(
            {
                "spins": "loop {}",
                "deadlocks": "let m = std::sync::Mutex::new(()); let _a = m.lock(); let _b = m.lock();",
                "sleeps": "loop { std::thread::sleep(std::time::Duration::from_secs(9)) }",
                "prints": printing,
                "allocates": "loop { std::mem::forget(vec![1u8; 1 << 20]) }",
                "fails_late": "std::thread::sleep(std::time::Duration::from_secs(1)); panic!()",
            }
        )
    )
    memory = disk = 0
    with subject.start("run", *MUL, *backend, "--minimum-test-timeout", "2") as process:
        while process.poll() is None:
            memory = max(memory, psutil.Process(process.pid).memory_info().rss)
            disk = max([disk, *sizes(subject.home.glob("cache/gamma/*/trials/*"))])
            time.sleep(0.02)
        assert process.returncode == 0, process.stderr.read()
    run = subject.last_run()
    assert run.outcomes() == ["timeout"] * 4 + ["outofmem", "killed"]
    assert run.statistics["sealed"] == ("cgroup" in backend)
    assert max(memory, disk) < 400 << 20
    if sys.platform == "linux":
        assert run.where("deadlocks")[0]["statusReason"] == "`test_deadlocks` stalled"


TIMERS = {
    "alarm": 'extern "C" { fn alarm(seconds: u32) -> u32; } unsafe { alarm(1) };',
    "posix": """
        extern "C" {
            fn timer_create(clock: i32, event: usize, id: *mut usize) -> i32;
            fn timer_settime(id: usize, flags: i32, new: *const [i64; 4], old: usize) -> i32;
        }
        let mut id = 0;
        unsafe { timer_create(1, 0, &mut id); timer_settime(id, 0, &[0, 0, 0, 700_000_000], 0) };
    """,
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a deadlock at once")
@pytest.mark.parametrize("timer", TIMERS)
def test_a_deadlock_that_a_timer_ends_is_a_kill(crate, timer):
    deadlock = "let m = std::sync::Mutex::new(()); let _a = m.lock(); let _b = m.lock();"
    run = crate(subject_with({"deadlocks": TIMERS[timer] + deadlock})).run(*MUL)
    assert run.outcomes() == ["killed"]


def sizes(paths):
    try:
        return [path.stat().st_size for path in paths]
    except FileNotFoundError:
        return []


def test_a_busy_test_on_a_loaded_host_is_no_timeout(crate, backend):
    weak = "".join(f"pub fn weak{n}(a: i32) -> i32 {{ a + 3 }}" for n in range(6))
    calls = "".join(f"weak{n}(5);" for n in range(6))
    work = "for n in 0..8_000_000u64 { std::hint::black_box(n); }"
    subject = crate(f"{weak} #[test] fn busy() {{ {calls} {work} }}")
    hog = "import time\nend = time.time() + 120\nwhile time.time() < end: pass"
    with subprocess.Popen([sys.executable, "-c", hog]) as load:
        try:
            tight = ("--minimum-test-timeout", "0", "--test-timeout-multiplier", "1")
            run = subject.run(*MUL, *backend, "-j16", *tight)
        finally:
            load.kill()
    assert run.outcomes() == ["survived"] * 6


ESCAPES = """
    pub fn add(a: i32) -> i32 { a + 3 }
    extern "C" { fn setsid() -> i32; fn signal(number: i32, handler: usize) -> usize; fn fork() -> i32; }
    #[test] fn escapes() {
        let mutated = add(5) != 8;
        let note = std::env::var("NOTE").unwrap() + if mutated { ".mutated" } else { "" };
        let _ = std::fs::remove_file(&note);
        unsafe {
            if fork() == 0 {
                setsid();
                signal(15, 1);
                if fork() != 0 { std::process::exit(0) }
                std::fs::write(&note, "").unwrap();
                std::thread::sleep(std::time::Duration::from_secs(120));
                std::process::exit(0)
            }
        }
        while !std::path::Path::new(&note).exists() {}
        if mutated { std::thread::sleep(std::time::Duration::from_secs(120)) }
    }
"""


@pytest.mark.parametrize("end", ["timeout", "SIGINT", "SIGKILL"])
def test_a_child_that_leaves_its_session_is_gone_however_the_run_ends(crate, backend, end):
    subject = crate(ESCAPES)
    subject.env["NOTE"] = str(subject.home / "note")
    patience = "2" if end == "timeout" else "100"
    with subject.start("run", *MUL, *backend, "-j1", "--minimum-test-timeout", patience) as process:
        eventually((subject.home / "note.mutated").exists)
        assert len(subject.processes()) <= 3, "those of the baseline, which passed, are gone"
        if end != "timeout":
            process.send_signal(getattr(signal, end))
        assert process.wait(60) == {"timeout": 0, "SIGINT": 130, "SIGKILL": -9}[end]
    eventually(lambda: not subject.processes(), 10)


def test_a_build_does_not_outlive_a_killed_gamma(crate):
    waits = "fn main() { std::thread::sleep(std::time::Duration::from_secs(120)) }"
    subject = crate({"src/lib.rs": subject_with({"f": ""}), "build.rs": waits})
    with subject.start("run") as process:
        eventually(lambda: any("build-script" in p.info["exe"] for p in subject.processes()))
        process.kill()
    eventually(lambda: not subject.processes(), 10)


def test_without_a_user_session_it_runs_where_it_is_and_says_how(crate, backend):
    subject = crate(
        {"src/lib.rs": subject_with({"f": "panic!()"}), "../bin/systemd-run": "#!/bin/sh\nexit 1"}
    )
    (subject.home / "bin/systemd-run").chmod(0o755)
    run = subject.run(*MUL, *backend, env={"PATH": f"{subject.home / 'bin'}:{os.environ['PATH']}"})
    assert run.outcomes() == ["killed"]
    said = {"sampled": "memory held by sampling", "kernel": "memory held by the kernel"}
    assert said[run.statistics["memory"]] in run.stdout


HUNGRY = subject_with(
    {
        "f": "let _v = vec![1u8; 200 << 20]; std::thread::sleep(std::time::Duration::from_millis(150));"
    }
)


@pytest.fixture(scope="module")
def hungry(shared_crate):
    return shared_crate(HUNGRY)


@pytest.mark.parametrize(
    ("args", "outcome"),
    [
        ([], "outofmem"),
        (["--memory", "off"], "survived"),
        (["--memory", "measure"], "survived"),
        (["--memory-headroom", "1GiB"], "survived"),
        (["--memory-limit", "1GB"], "survived"),
        (["--memory-headroom", "1G", "--memory-limit", "64MiB"], "outofmem"),
    ],
)
def test_the_memory_options_set_the_ceiling(hungry, args, outcome):
    assert hungry.run(*MUL, *args).outcomes() == [outcome]


def test_the_baseline_can_have_a_ceiling_and_sets_that_of_mutants(crate):
    subject = crate(
        HUNGRY
        + "#[test] fn big() { let _v = vec![1u8; 40 << 20]; std::thread::sleep(std::time::Duration::from_millis(150)); }"
    )
    assert (
        "(memory)"
        in subject.gamma("run", *MUL, "--baseline-memory-limit", "20MiB", status=3).stderr
    )
    assert subject.run(*MUL, "--memory-multiplier", "10").outcomes() == ["survived"]
    assert "such as 512MiB" in subject.gamma("run", "--memory-limit", "5 bananas", status=1).stderr


BLIND = """
from gamma_framework.api import *
from gamma_pgroup import ProcessGroups
import os
class Blind(ProcessGroups):
    def probe(self):
        better = () if "BETTER" in os.environ else ("env", "BETTER=1")
        return Support(True, "no meter", memory="none" if better else "sampled", relaunch=better)
PLUGIN = Plugin(Blind, api=1, summary="")
"""


def test_a_memory_guarantee_that_the_host_cannot_give_is_an_error_unless_a_relaunch_gives_it(crate):
    subject = crate(subject_with({"f": "panic!()"}))
    subject.env |= subject.install("containment", "blind", BLIND)
    args = (*MUL, "--containment", "blind", "--allow-unprotected")
    stderr = subject.gamma("run", *args, "--no-relaunch", "--memory", "enforce", status=3).stderr
    assert "cannot hold a memory ceiling" in stderr
    assert "memory not limited" in subject.run(*args, "--no-relaunch").stdout
    assert subject.run(*args, "--memory", "enforce").statistics["memory"] == "sampled"


def test_stall_detection_can_be_turned_off(crate):
    subject = crate(subject_with({"f": "loop { std::thread::park() }"}))
    run = subject.run(*MUL, "--no-stall-detection", "--minimum-test-timeout", "0")
    assert run.mutants[0]["statusReason"] == "`test_f` did not end"


def test_a_full_disk_is_a_clear_error_and_the_last_report_stays_whole(crate):
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    subject = crate({"src/lib.rs": subject_with({"f": "panic!()"}), "../small/keep": ""})
    small = 'mount -t tmpfs -o size=600k,mode=700 none ../small && exec "$@"'
    need("unshare")
    need("tmpfs", subject.command(*mount, small, "sh", "true").returncode == 0)
    first = subject.run(*MUL)
    before = (first.artifacts / "gamma-report.json").read_bytes()
    done = subject.command(
        *mount, small, "sh", *GAMMA, "run", *MUL, "--cache-dir", "../small/cache"
    )
    assert done.returncode == 3
    assert "the disk is full" in done.stderr
    assert (first.artifacts / "previous/gamma-report.json").read_bytes() == before


def stop_of(limits, samples):
    meter = Meter(limits, lambda: None)
    stops = (meter.sample(wall, Usage(cpu, memory), 0) for wall, cpu, memory in samples)
    return next(filter(None, stops), None)


def test_a_slow_leak_is_a_leak_whatever_the_hosts_speed():
    limits = Limits(cpu=1, wall=2, memory=100, foresight=16)
    for rate, stop in ((200, Stop.MEMORY), (90, Stop.LEAK), (10, Stop.LEAK)):
        assert stop_of(limits, [(t, t / 10, rate * t // 10) for t in range(99)]) is stop
    assert stop_of(limits, [(t, t / 10, min(90, 30 * t)) for t in range(99)]) is Stop.CPU
    assert stop_of(limits, [(t, t / 10, 5) for t in range(99)]) is Stop.CPU
    assert stop_of(limits, [(t, 0, 5) for t in range(99)]) is Stop.WALL
