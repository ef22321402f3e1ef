"""A loop is called endless only if nothing at all could end it."""

import platform
import sys

import pytest

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs Linux on x86-64"
)

PRELUDE = """
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::Duration;
extern "C" { fn time(at: *mut i64) -> i64; fn alarm(seconds: u32) -> u32; fn setitimer(which: i32, new: *const [i64; 4], old: usize) -> i32; }
static DONE: AtomicBool = AtomicBool::new(false);
static COUNT: AtomicU32 = AtomicU32::new(0);
"""
# The mutant makes `on` true, and so runs the body. A body that ends fails the test.
ENDLESS = {
    "still": "loop {}",
    "round": "let mut i = 0u32; while i != 5000 { i = (i + 7) % 4001 }",
    "heap": "let mut v = vec![1u8, 2, 3]; while v[0] != 9 { v.rotate_left(1) }",
}
ENDING = {
    "counts": "let mut i = 0u32; while i != 9_000_000 { i += 1 }",
    "counts_in_a_static": "fn more() -> bool { COUNT.fetch_add(1, SeqCst) != 2_000_000 } while more() {}",
    "counts_in_the_heap": "let n = Box::leak(Box::new(0u32)); while *n != 9_000_000 { *n += 1 }",
    "watches_the_clock": "let now = || unsafe { time(std::ptr::null_mut()) }; let start = now(); while now() == start {}",
    "awaits_a_thread": "std::thread::spawn(|| { std::thread::sleep(Duration::from_millis(300)); DONE.store(true, SeqCst) }); while !DONE.load(SeqCst) {}",
    "awaits_an_alarm": "unsafe { alarm(1) }; loop {}",
    "awaits_a_cpu_timer": "unsafe { setitimer(1, &[0, 0, 0, 500_000], 0) }; loop {}",
    "awaits_a_child": 'let _ = std::process::Command::new("sh").args(["-c", "sleep 0.3; kill -ABRT $PPID"]).spawn(); loop {}',
    "awaits_a_file": 'let f = std::env::temp_dir().join("f"); std::process::Command::new("sh").args(["-c", "(sleep 0.5; touch $0) &"]).arg(&f).status().unwrap(); let mut i = 0; while i < 60_000 { i += 1 } while !f.exists() {}',
}


@pytest.fixture(scope="module", params=["test", "release"])
def run(request, shared_crate):
    functions = (
        f"#[allow(unreachable_code)] pub fn {name}() -> bool {{ let on = false; if on {{ {body}; }} !on }}\n"
        f"#[test] fn t_{name}() {{ assert!({name}()) }}\n"
        for name, body in (ENDLESS | ENDING).items()
    )
    chosen = ("--mutators", "literal", "--re", "replace false with true")
    subject = shared_crate(PRELUDE + "".join(functions))
    return subject.run("--no-doctests", "--profile", request.param, *chosen)


@pytest.mark.parametrize("name", ENDLESS)
def test_a_loop_that_repeats_its_state_is_proved_endless(run, name):
    (mutant,) = run.where(name)
    assert mutant["outcome"] == "timeout"
    assert "is in an endless loop" in mutant["statusReason"]


@pytest.mark.parametrize("name", ENDING)
def test_a_loop_that_can_end_gets_the_time_to(run, name):
    assert run.outcomes(name) == ["killed"]
