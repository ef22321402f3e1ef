"""A mutant meets the tests as it would under `cargo test`: their state, stack and children."""

import sys

import pytest
from crates import manifest
from host import need

ONE_THREAD = {"RUST_TEST_THREADS": "1"}
SLOW = "std::thread::sleep(std::time::Duration::from_millis(40));"


def audited(subject, *args, **how):
    run = subject.run("--no-doctests", *args, **how)
    subject.gamma("audit", "--no-doctests", **how)
    return run


def test_a_later_test_notices_what_a_mutant_left_in_the_process(crate):
    subject = crate(f"""
    pub fn enter() {{ std::env::set_var("SUBJECT_MODE", "on"); }}
    pub fn leave() {{ std::env::remove_var("SUBJECT_MODE"); }}
    #[test] fn a_uses() {{ enter(); {SLOW} leave(); }}
    #[test] fn b_is_clean() {{ assert!(std::env::var("SUBJECT_MODE").is_err()) }}
    """)
    run = audited(subject, "--mutators", "fn_value", env=ONE_THREAD)
    assert run.outcomes("enter") == ["survived"]
    assert [run.tests(mutant) for mutant in run.where("leave")] == [["b_is_clean"]]


def test_a_dependency_that_is_off_costs_a_survivor_no_launch(crate):
    subject = crate("""
    pub fn usual() -> u32 { 3 + 4 }
    #[test] fn calls() { usual(); }
    #[test] fn other() {}
    """)
    args = ("--no-doctests", "--mutators", "arith.add_to_mul", "--incremental", "no")
    without = subject.run(*args)
    optional = '[dependencies]\nspare = { path = "spare", optional = true }'
    subject.write({"Cargo.toml": manifest(extra=optional), "spare/Cargo.toml": manifest("spare")})
    subject.write({"spare/src/lib.rs": ""})
    assert subject.run(*args).statistics["launches"] == without.statistics["launches"]


def test_a_test_that_fails_only_alone_kills_nothing_with_or_without_a_hint(crate):
    subject = crate("""
    static LIMIT: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
    pub fn usual() -> u32 { 3 + 4 }
    #[test] fn a_sets() { LIMIT.set(7).unwrap() }
    #[test] fn b_reads() { assert_eq!(*LIMIT.get_or_init(usual), 7) }
    """)
    run = audited(subject, "--mutators", "arith.add_to_mul", env=ONE_THREAD)
    assert run.outcomes() == ["survived"]


STATE_IN_A_FILE = """
fn cache() -> std::path::PathBuf { std::env::temp_dir().join("usual") }
fn first(n: u32) -> u32 {
    if !cache().exists() { std::fs::write(cache(), n.to_string()).unwrap() }
    std::fs::read_to_string(cache()).unwrap().parse().unwrap()
}
"""


@pytest.mark.parametrize(
    "store", [STATE_IN_A_FILE, "use store::first;"], ids=["file", "dependency"]
)
def test_state_is_found_wherever_it_is_kept_and_however_slow_the_suite(crate, store):
    source = f"""{store}
    pub fn usual() -> u32 {{ first(3 + 4) }}
    #[test] fn a_sets() {{ first(7); std::thread::sleep(std::time::Duration::from_millis(300)) }}
    #[test] fn b_reads() {{ assert_eq!(usual(), 7) }}
    """
    files = {
        "Cargo.toml": manifest(extra='[dependencies]\nstore = { path = "../store" }'),
        "../store/Cargo.toml": manifest("store"),
        "../store/src/lib.rs": """static FIRST: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
            pub fn first(n: u32) -> u32 { *FIRST.get_or_init(|| n) }""",
    }
    subject = crate({"src/lib.rs": source, **files})
    run = subject.run("--no-doctests", "--mutators", "arith.add_to_mul", env=ONE_THREAD)
    assert set(run.outcomes()) == {"survived"}


def test_a_later_suite_notices_the_files_that_a_mutant_left(crate):
    files = {
        "src/lib.rs": """
        pub fn lock(at: &std::path::Path) { std::fs::write(at, "").unwrap(); }
        pub fn unlock(at: &std::path::Path) { let _ = std::fs::remove_file(at); }
        """,
        "tests/a.rs": """#[test] fn locks() {
            let at = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("lock");
            subject::lock(&at);
            subject::unlock(&at);
        }""",
        "tests/b.rs": """#[test] fn is_free() {
            assert!(!std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("lock").exists())
        }""",
    }
    run = audited(crate(files), "--mutators", "fn_value")
    assert run.outcomes() == ["survived", "killed"]


def test_a_suite_that_needs_the_files_of_an_earlier_one_still_kills(crate):
    files = {
        "src/lib.rs": "pub fn make() -> u32 { 3 + 4 }\npub fn read(x: u32) -> u32 { x + 2 }",
        "tests/a.rs": """#[test] fn writes() {
            std::fs::write(std::env::temp_dir().join("value"), subject::make().to_string()).unwrap()
        }""",
        "tests/b.rs": """#[test] fn reads() {
            let text = std::fs::read_to_string(std::env::temp_dir().join("value")).unwrap();
            assert_eq!(subject::read(text.parse().unwrap()), 9)
        }""",
    }
    run = audited(crate(files), "--mutators", "arith.add_to_mul")
    assert run.outcomes() == ["killed", "killed"]


@pytest.mark.parametrize("start", ["exec env -i PROGRAM", "(env -i PROGRAM &) | cat"])
def test_a_program_with_no_environment_and_no_descriptors_keeps_its_mutant(crate, start):
    need("linux", sys.platform == "linux")
    need("bash")
    close = 'for f in /proc/$$/fd/*; do n=${f##*/}; [ $n -gt 2 ] && eval "exec $n>&-"; done'
    files = {
        "src/main.rs": 'fn main() { println!("{}", std::env::args().count() + 4) }',
        "tests/t.rs": f"""#[test] fn t() {{
            let script = r#"{close}; {start}"#.replace("PROGRAM", env!("CARGO_BIN_EXE_subject"));
            let done = std::process::Command::new("bash").args(["-c", &script]).output().unwrap();
            assert_eq!(done.stdout, b"5\\n");
        }}""",
    }
    assert crate(files).run("--mutators", "arith.add_to_mul").outcomes() == ["killed"]


DEPTH = """
pub fn walk(left: u32, depth: u32) -> u32 {
    let room = std::hint::black_box([0u8; 200]);
    if depth > 50 { return 0; }
    match left { 0 => 0, _ => walk(left - 1, depth + 1) + room[0] as u32 }
}
"""


@pytest.mark.parametrize(("levels", "outcome"), [(3_000, "survived"), (20_000, "killed")])
def test_a_mutant_has_the_stack_that_its_plain_edit_would_have(crate, levels, outcome):
    subject = crate(DEPTH + f"#[test] fn t() {{ assert_eq!(walk({levels}, 0), 0) }}")
    assert audited(subject, "--mutators", "cond.always_false").outcomes() == [outcome]


def test_endless_recursion_needs_no_rebuild(crate):
    source = """
    pub fn count(n: u32) -> u32 { if n == 0 { 0 } else { 1 + count(n.wrapping_sub(1)) } }
    #[test] fn t() { count(3); }
    """
    run = crate(source).run("--mutators", "cond.always_false", "--no-doctests")
    assert run.outcomes() == ["killed"]
    assert "lane" not in run.statistics["phases"]


WIDE = """
pub fn sum(n: u64) -> u64 {
    if n == 0 { return 0; }
    (n * 3 + 1) % 7 + (n * 5 + 2) % 11 + (n * 7 + 3) % 13 + sum(n - 1)
}
pub fn other(x: u32) -> u32 { x + 3 }
"""


def test_a_test_that_needs_most_of_its_stack_passes_with_guards(crate):
    subject = crate(WIDE + "#[test] fn t() { assert!(sum(14_000) > 0); assert_eq!(other(1), 4) }")
    run = subject.run("--no-doctests", "--mutators", "arith,literal", "--exclude-re", "n - 1|== 0")
    assert set(run.outcomes("other")) == {"killed"}
    assert "notbuilt" not in run.outcomes()


def test_a_thread_with_a_stack_of_its_own_size_has_the_recursion_rebuilt(crate):
    test = """#[test] fn t() {
        let thread = std::thread::Builder::new().stack_size(256 << 10);
        assert!(thread.spawn(|| sum(1_700)).unwrap().join().unwrap() > 0);
        assert_eq!(other(1), 4);
    }"""
    subject = crate(WIDE + test)
    run = subject.run("--no-doctests", "--mutators", "arith.add_to_mul,arith.mul_to_add")
    assert set(run.outcomes("other")) == {"killed"}
    assert set(run.outcomes("sum")) == {"survived", "killed"}
    assert f"{len(run.where('sum'))} mutants as plain edits" in run.stderr


def test_proptest_is_told_not_to_shrink_unless_a_test_needs_it(crate):
    subject = crate("""
    pub fn f(x: u32) -> u32 { x + 3 }
    pub fn g(x: u32) -> u32 { x + 3 }
    #[cfg(test)] fn shrinks() -> bool { std::env::var("PROPTEST_MAX_SHRINK_ITERS").is_err() }
    #[test] fn property() { if f(1) != 4 { while shrinks() { std::thread::park() } panic!() } }
    #[test] fn checks_shrinking() { assert!(shrinks()); assert_eq!(g(1), 4) }
    """)
    assert subject.run("--mutators", "arith.add_to_mul").outcomes() == ["killed", "killed"]


def test_a_property_test_that_shrinks_for_long_kills(crate):
    source = """
    pub fn f(x: u32) -> u32 { x + 3 }
    #[cfg(test)] mod tests {
        use std::time::{Duration, Instant};
        #[test] fn property() {
            if super::f(1) != 4 {
                let started = Instant::now();
                while started.elapsed() < Duration::from_secs(5) {
                    let _ = std::panic::catch_unwind(|| assert_eq!(super::f(1), 4));
                }
                panic!()
            }
        }
    }"""
    uses = manifest(extra='[dev-dependencies]\nquickcheck = { path = "quickcheck" }')
    files = {"quickcheck/Cargo.toml": manifest("quickcheck"), "quickcheck/src/lib.rs": ""}
    subject = crate({"Cargo.toml": uses, "src/lib.rs": source, **files})
    assert subject.run("--mutators", "arith.add_to_mul", "-p", "subject").outcomes() == ["killed"]
