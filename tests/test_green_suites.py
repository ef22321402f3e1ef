"""A suite that passes under `cargo test` is never blamed, whatever Gamma does differently."""

from pathlib import Path

import pytest

ADD = """
pub fn add(a: u64) -> u64 { a + 3 }
pub fn untested(a: u64) -> u64 { a + 4 }
#[test] fn adds() { assert_eq!(add(5), 8); }
"""
ONE = ("--mutators", "arith.add_to_mul", "--no-doctests")


def test_a_test_that_reads_a_backtrace_gets_debug_information_and_the_variable(crate):
    test = """
        #[test] fn names_the_file() {
            let trace = std::backtrace::Backtrace::capture().to_string();
            assert!(trace.contains("./src/lib.rs") && untested(5) == 9);
        }"""
    subject = crate(ADD + test)
    subject.env["RUST_BACKTRACE"] = "1"
    run = subject.run(*ONE)
    assert (run.outcomes(), run.rebuilt) == (["killed", "killed"], 0)
    assert "debug information is on" in run.stderr
    assert "Checking" not in subject.run(*ONE).stderr


def test_a_test_gets_the_users_own_variables_if_it_needs_them(crate):
    test = """
        #[test] fn plain() {
            assert_eq!(std::env::temp_dir().to_str(), Some(env!("EXPECTED")));
            assert!(std::env::var("RUST_BACKTRACE").is_err());
            assert!(std::env::var("RUSTC_WRAPPER").is_err() && untested(5) == 9);
        }"""
    subject = crate(ADD + test)
    (own := subject.home / "tmp").mkdir()
    subject.env |= {"TMPDIR": str(own), "EXPECTED": str(own)}
    for name in ("RUSTC_WRAPPER", "RUST_BACKTRACE"):
        subject.env.pop(name, None)
    run = subject.run(*ONE)
    assert (run.outcomes(), run.rebuilt) == (["killed", "killed"], 0)


def test_a_test_that_needs_the_target_folder_in_the_workspace_judges_plain_edits(crate):
    test = """
        #[test] fn inside() {
            assert!(std::env::current_exe().unwrap().starts_with(env!("CARGO_MANIFEST_DIR")));
            assert_eq!(untested(5), 9);
        }"""
    run = crate(ADD + test).run(*ONE)
    assert (run.outcomes(), run.rebuilt) == (["killed", "killed"], 1)
    assert run.tests(run.where("untested")[0]) == ["inside"]


@pytest.mark.skipif(not Path("/proc/self").is_dir(), reason="needs /proc")
def test_a_test_that_only_cargo_can_run_is_named(crate):
    test = """
        #[test] fn parent() {
            let name = std::fs::read_to_string(format!("/proc/{}/comm", std::os::unix::process::parent_id()));
            assert_eq!(name.unwrap(), "cargo\\n");
        }"""
    run = crate(ADD + test).run(*ONE)
    assert run.outcomes() == ["killed", "uncovered"]
    assert "only `cargo test` itself passes subject lib parent" in run.stderr


@pytest.mark.parametrize(
    "source", ['std::fs::read_to_string("src/lib.rs").unwrap()', 'include_str!("../src/lib.rs")']
)
def test_a_test_that_reads_the_source_judges_what_no_other_kills(crate, source):
    tests = f"""
        #[test] fn style() {{
            assert!(subject::is_narrow(&{source}) && !{source}.contains("a * 4"));
        }}
        #[test] fn style_and_more() {{ assert_eq!(subject::other(5), 10); }}"""
    more = """
        pub fn other(a: u64) -> u64 { a + 5 }
        pub fn missed(a: u64) -> u64 { a + 6 }
        pub fn is_narrow(text: &str) -> bool { text.lines().all(|line| line.len() < 100) }"""
    subject = crate({"src/lib.rs": ADD + more, "tests/style.rs": tests})
    run = subject.run(*ONE)
    assert run.outcomes() == ["killed", "killed", "killed", "uncovered"]
    assert run.tests(run.where("untested")[0]) == ["style"]
    assert run.rebuilt == 3
    subject.audit_all(run)


def test_only_the_test_that_fails_for_the_user_is_blamed(crate):
    tests = """
        #[test] fn wrong() { assert_eq!(add(1), 1); }
        #[test] fn trace() { assert!(std::backtrace::Backtrace::force_capture().to_string().contains("./src/lib.rs")); }
    """
    said = crate(ADD + tests).gamma("run", *ONE, status=3).stderr
    assert "1 test fails with no mutant" in said
    assert "lib wrong" in said
    assert "lib trace" not in said
