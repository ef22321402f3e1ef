"""Verdicts are what `cargo test` would give for the same edit made by hand."""

import pytest

FILES = {
    "src/lib.rs": """
        use std::sync::OnceLock;

        static CELL: OnceLock<i32> = OnceLock::new();
        pub fn lazy() -> i32 { *CELL.get_or_init(|| 5 + 3) }
        pub fn threaded(a: i32) -> i32 { a + 3 }
        pub fn in_child(a: i32) -> i32 { a + 3 }
        pub fn unreached(a: i32) -> i32 { a + 3 }
        pub fn unchecked(a: i32) -> i32 { a + 3 }
        pub fn only_ignored(a: i32) -> i32 { a + 3 }
        pub fn spins(n: u32) -> u32 { let mut i = 0; while i < n { i += 1; } i }
        pub fn both(n: u32) -> u32 { let mut i = 0; if n > 5 { i += 1; return i; } i }
        pub fn slow(n: u64) -> u64 { let mut end = 3_000_000; end = n; for _ in 0..end {} end }
        pub fn grows(n: usize) -> usize {
            let (mut all, mut i) = (Vec::<Vec<u8>>::new(), 0);
            while i < n { i += 1; let block = vec![1; 1 << 20]; let () = all.push(block); }
            all.len()
        }
        pub fn panics(a: i32) { if a > 2 { panic!("too big") } }
        pub fn exits(a: i32) { if a > 2 { std::process::exit(0) } }
        pub fn aborts(a: i32) { if a > 2 { std::process::abort() } }

        #[test] fn a_touches() { lazy(); }
        #[test] fn b_checks() { assert_eq!(lazy(), 8); }
        #[test] fn thread() { assert_eq!(std::thread::spawn(|| threaded(5)).join().unwrap(), 8); }
        #[test] fn runs() { unchecked(5); println!("test runs ... FAILED"); }
        #[test] #[ignore] fn ignored() { assert_eq!(only_ignored(5), 8); }
        #[test] fn counts() { assert_eq!(spins(3), 3); }
        #[test] fn a_hangs() { while both(9) == 0 {} }
        #[test] fn z_fails() { assert_eq!(both(9), 1); }
        #[test] fn ends() { slow(3); }
        #[test] fn allocates() { assert_eq!(grows(2), 2); }
        #[test] #[should_panic] fn panicking() { panics(3) }
        #[test] fn exiting() { exits(1) }
        #[test] fn aborting() { aborts(1) }
    """,
    "src/main.rs": 'fn main() { print!("{}", subject::in_child(5)); }',
    "tests/child.rs": """
        #[test]
        fn child() {
            let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_subject"));
            assert_eq!(command.env_clear().output().unwrap().stdout, b"8");
        }
        #[test]
        fn environment() {
            assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "subject");
            assert!(std::path::Path::new("tests/child.rs").exists());
        }
    """,
}
MUTATORS = "arith.add_to_mul,stmt.delete_assign,cond.negate"


@pytest.fixture(scope="module")
def run(shared_crate):
    return shared_crate(FILES).run("--mutators", MUTATORS, "--prover", "!termination")


@pytest.mark.parametrize(
    ("item", "mutator", "outcome"),
    [
        ("lazy", "arith", "killed"),
        ("threaded", "arith", "killed"),
        ("in_child", "arith", "killed"),
        ("unreached", "arith", "uncovered"),
        ("only_ignored", "arith", "uncovered"),
        ("unchecked", "arith", "survived"),
        ("spins", "stmt", "timeout"),
        ("both", "stmt", "killed"),
        ("slow", "stmt", "survived"),
        ("grows", "stmt", "outofmem"),
        ("panics", "cond", "killed"),
        ("exits", "cond", "survived"),
        ("aborts", "cond", "killed"),
    ],
)
def test_outcome(run, item, mutator, outcome):
    assert run.outcomes(item, mutator) == [outcome]


def test_the_report_names_the_tests_that_reach_and_kill(run):
    names = {t["id"]: t["name"] for file in run.report["testFiles"].values() for t in file["tests"]}
    (mutant,) = run.where("lazy", "arith")
    assert [names[test] for test in mutant["coveredBy"]] == ["a_touches", "b_checks"]
    assert [names[test] for test in mutant["killedBy"]] == ["b_checks"]


def test_a_survivor_is_shown_with_its_place_and_a_diff(run):
    assert " src/lib.rs:8:35 " in run.stdout
    assert "8 - pub fn unchecked(a: i32) -> i32 { a + 3 }" in run.stdout
    assert "8 + pub fn unchecked(a: i32) -> i32 { a * 3 }" in run.stdout


def test_a_test_that_needs_another_to_run_first_still_judges(crate):
    run = crate("""
        pub fn add(a: i32) -> i32 { a + 3 }
        #[cfg(test)]
        static READY: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);
        #[test] fn a() { READY.store(true, std::sync::atomic::Ordering::SeqCst) }
        #[test] fn b() {
            assert!(READY.load(std::sync::atomic::Ordering::SeqCst));
            assert_eq!(add(5), 8);
        }
    """).run("--mutators", "arith", "--", "--test-threads=1")
    assert set(run.outcomes()) == {"killed"}
    assert "subject lib b fails when run alone" in run.stderr


def test_tests_that_fail_only_as_a_batch_kill_nothing(crate):
    run = crate("""
        pub fn add(a: i32) -> i32 { a + 3 }
        #[cfg(test)]
        mod tests {
            use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
            static DIRTY: AtomicBool = AtomicBool::new(false);
            #[test] fn a() { super::add(1); DIRTY.store(true, SeqCst) }
            #[test] fn b() { super::add(1); DIRTY.store(true, SeqCst) }
            #[test] fn c() { DIRTY.store(false, SeqCst) }
            #[test] fn d() { super::add(1); assert!(!DIRTY.load(SeqCst)) }
            #[test] fn e() { super::add(1); assert!(!DIRTY.load(SeqCst)) }
        }
    """).run("--mutators", "arith", "--", "--test-threads=1")
    assert set(run.outcomes()) == {"survived"}
