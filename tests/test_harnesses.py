"""Every kind of test judges as it does under `cargo test`."""

import json

import pytest
from crates import manifest
from host import need

MUL = ("--mutators", "arith.add_to_mul")
DOCUMENTED = """
    /// ```
    /// assert_eq!(subject::plain(5), 8);
    /// ```
    pub fn plain(a: i32) -> i32 { a + 3 }
    /// ```should_panic
    /// assert!(subject::panics(5) > 9);
    /// ```
    pub fn panics(a: i32) -> i32 { a + 3 }
    /// ```
    /// fn main() -> Result<(), i32> { if subject::own_main(5) == 8 { Ok(()) } else { Err(1) } }
    /// ```
    /// ```should_panic,standalone_crate
    /// subject::weak(5); panic!();
    /// ```
    pub fn own_main(a: i32) -> i32 { a + 3 }
    pub fn weak(a: i32) -> i32 { a + 3 }
    /// ```no_run
    /// assert_eq!(subject::never(5), 8);
    /// ```
    /// ```ignore
    /// assert_eq!(subject::never(5), 8);
    /// ```
    /// ```compile_fail
    /// #![deny(unused_variables)]
    /// let unused = 1;
    /// ```
    pub fn never(a: i32) -> i32 { a + 3 }
"""


@pytest.mark.parametrize("edition", ["2015", "2021", "2024"])
def test_doctests_judge_and_are_named_by_file_and_line(crate, edition):
    run = crate(DOCUMENTED, edition=edition).run(*MUL)
    assert {m["itemPath"]: (m["outcome"], run.tests(m, "coveredBy")) for m in run.mutants} == {
        "plain": ("killed", ["src/lib.rs - plain (line 1)"]),
        "panics": ("killed", ["src/lib.rs - panics (line 5)"]),
        "own_main": ("killed", ["src/lib.rs - own_main (line 9)"]),
        "weak": ("survived", ["src/lib.rs - own_main (line 12)"]),
        "never": ("uncovered", []),
    }
    assert "1 ignored test did not judge" in run.stdout
    assert "one at a time" not in run.stderr


def test_doctests_can_be_left_out_or_filtered(crate):
    subject = crate(DOCUMENTED + "#[test] fn unit() {}")
    assert set(subject.run(*MUL, "--no-doctests").outcomes()) == {"uncovered"}
    run = subject.run(*MUL, "--", "plain", "--nocapture")
    assert [m["itemPath"] for m in run.mutants if m["outcome"] != "uncovered"] == ["plain"]


def test_a_red_baseline_reports_every_failing_test_once(crate):
    subject = crate("""
        /// ```
        /// assert_eq!(subject::add(5), 9);
        /// ```
        /// ```
        /// subject::absent();
        /// ```
        pub fn add(a: i32) -> i32 { a + 3 }
        #[test] fn adds() { assert_eq!(add(5), 8); }
        #[test] fn a_aborts() { std::process::abort() }
        #[test] fn one() { panic!("the first") }
        mod two { #[test] fn deep() { panic!() } }
    """)
    stderr = subject.gamma("run", *MUL, status=3).stderr
    assert "5 tests fail with no mutant" in stderr
    folder = subject.root / "target/cargo-gamma/baseline-failures"
    records = {
        r["test"]: r for p in folder.rglob("failure.json") for r in [json.loads(p.read_text())]
    }
    doctests = ["src/lib.rs - add (line 1)", "src/lib.rs - add (line 4)"]
    assert sorted(records) == ["a_aborts", "one", *doctests, "two::deep"]
    assert all(stderr.count(f" {name}\n") == 1 for name in records)
    assert "the first" in records["one"]["output"]
    assert (folder / "subject/lib/tests/two-deep/failure.json").is_file()
    subject.run(*MUL, "--no-doctests", "--", "--skip", "o")
    assert not folder.exists()


CUSTOM = {
    "Cargo.toml": manifest(
        extra="".join(f'[[test]]\nname = "{n}"\nharness = false\n' for n in ("ignores", "rejects"))
    ),
    "src/lib.rs": """
        pub fn first(a: i32) -> i32 { a + 3 }
        pub fn second(a: i32) -> i32 { a + 3 }
        pub fn weak(a: i32) -> i32 { a + 3 }
        pub fn exits(a: i32) -> i32 { a + 3 }
        pub fn hangs(a: i32) -> i32 { a + 3 }
        #[test] fn a_exits() { if exits(5) != 8 { std::process::exit(0) } }
        #[test] fn a_hangs() { while hangs(5) != 8 {} }
        #[test] fn b_touches() { exits(5); }
        #[test] fn c_checks() { assert_eq!((exits(5), hangs(5)), (8, 8)); }
    """,
    "tests/ignores.rs": """
        fn main() {
            subject::weak(5);
            println!("test weak ... FAILED");
            assert_eq!(subject::first(5), 8);
        }
    """,
    "tests/rejects.rs": """
        fn main() { std::process::exit(std::env::args().count() as i32 + subject::second(5) - 9) }
    """,
}


@pytest.mark.parametrize("mode", ["-j2", "--nextest", "--whole-test-binaries", "--no-baseline"])
def test_every_way_of_running_gives_the_same_verdicts(crate, mode):
    if mode == "--nextest":
        need("cargo-nextest")
    quick = ["--minimum-test-timeout", "1"] * (mode == "--no-baseline")
    run = crate(CUSTOM).run(*MUL, mode, *quick)
    assert {m["itemPath"]: m["outcome"] for m in run.mutants} == {
        "first": "killed",
        "second": "killed",
        "weak": "survived",
        "exits": "killed",
        "hangs": "killed",
    }


def test_a_failure_stands_though_a_later_test_exits_with_0(crate):
    subject = crate("""
        pub fn add(a: i32) -> i32 { a + 3 }
        #[test] fn a_checks() { assert_eq!(add(5), 8) }
        #[test] fn b_exits() { if add(5) != 8 { std::process::exit(0) } }
    """)
    run = subject.run(*MUL, "--no-baseline", env={"RUST_TEST_THREADS": "1"})
    assert run.outcomes() == ["killed"]


def test_without_a_baseline_a_red_test_kills_nothing(crate):
    subject = crate(
        "pub fn add(a: i32) -> i32 { a + 3 } #[test] fn red() { assert_eq!(add(1), 0) }"
    )
    run = subject.run(*MUL, "--no-baseline")
    assert run.outcomes() == ["survived"]
    assert "is red with no mutant" in run.stderr


def test_nextest_honours_the_projects_configuration(crate):
    need("cargo-nextest")
    subject = crate(
        {
            ".config/nextest.toml": """
                [test-groups]
                db = { max-threads = 1 }
                [profile.own]
                junit.path = "junit.xml"
                default-filter = 'not test(red)'
                slow-timeout = { period = "300ms", terminate-after = 1, grace-period = "0s" }
                [[profile.own.overrides]]
                filter = 'test(grouped)'
                test-group = 'db'
            """,
            "gamma.toml": 'nextest = true\n[plugins.nextest]\nprofile = "own"',
            "src/lib.rs": """
                pub fn add(a: i32) -> i32 { a + 3 }
                pub fn weak(a: i32) -> i32 { a + 3 }
                pub fn waits(a: i32) -> i32 { a + 3 }
                #[test] fn red() { panic!() }
                #[test] fn adds() { std::env::var("NEXTEST").unwrap(); assert_eq!(add(5), 8); }
                #[test] fn sleeps() { while waits(5) != 8 { std::thread::park() } }
                #[test] fn grouped() {
                    let held = std::env::var("HELD").unwrap();
                    std::fs::create_dir(&held).unwrap();
                    weak(5);
                    std::thread::sleep(std::time::Duration::from_millis(50));
                    std::fs::remove_dir(&held).unwrap();
                }
            """,
        }
    )
    run = subject.run(*MUL, "-j3", env={"HELD": str(subject.home / "held")})
    assert run.outcomes() == ["killed", "survived", "timeout"]
    assert "runs alone" not in run.stderr


def test_snapshot_tests_cannot_be_told_to_accept_a_mutant(crate):
    subject = crate("""
        pub fn add(a: i32) -> i32 { a + 3 }
        #[test] fn snapshot() {
            let is = |name, value: &str| std::env::var(name).is_ok_and(|found| found == value);
            assert!(add(5) == 8 || is("INSTA_UPDATE", "always") || is("INSTA_FORCE_PASS", "1"));
        }
    """)
    run = subject.run(*MUL, env={"INSTA_UPDATE": "always", "INSTA_FORCE_PASS": "1"})
    assert run.outcomes() == ["killed"]


def test_a_test_that_runs_cargo_works_and_is_warned_about(crate):
    subject = crate(
        {
            "src/lib.rs": "pub fn add(a: i32) -> i32 { a + 3 }",
            "examples/show.rs": 'fn main() { print!("{}", subject::add(5)); }',
            "tests/nested.rs": """
                #[test] fn nested() {
                    let mut cargo = std::process::Command::new(env!("CARGO"));
                    let done = cargo.args(["run", "-q", "--example", "show"]).output().unwrap();
                    assert_eq!(done.stdout, b"8");
                }
            """,
        }
    )
    run = subject.run(*MUL)
    assert run.outcomes() == ["killed"]
    assert "subject test/nested runs Cargo" in run.stderr


MEMBERS = {
    "Cargo.toml": '[workspace]\nresolver = "2"\nmembers = ["core-lib", "app"]',
    "core-lib/Cargo.toml": manifest("core-lib"),
    "core-lib/src/lib.rs": """
        pub fn unit(a: i32) -> i32 { a + 3 }
        pub fn outer(a: i32) -> i32 { a + 3 }
        pub fn remote(a: i32) -> i32 { a + 3 }
        #[test] fn units() { assert_eq!(unit(5), 8); }
    """,
    "core-lib/tests/outside.rs": "#[test] fn outer() { assert_eq!(core_lib::outer(5), 8); }",
    "app/Cargo.toml": manifest("app", extra='[dependencies]\ncore-lib.path = "../core-lib"'),
    "app/src/lib.rs": "#[test] fn remote() { assert_eq!(core_lib::remote(5), 8); }",
}


@pytest.fixture(scope="module")
def members(shared_crate):
    return shared_crate(MEMBERS)


@pytest.mark.parametrize(
    ("args", "killed"),
    [
        ([], "unit outer"),
        (["--test-workspace"], "unit outer remote"),
        (["--test-package", "app"], "remote"),
        (["--test-lib"], "unit"),
        (["--include-test", "out*"], "outer"),
        (["--exclude-test", "core-lib"], "outer"),
        (["--cargo-test-arg", "units"], "unit"),
        (["--", "--skip", "units"], "outer"),
    ],
)
def test_the_scope_decides_which_tests_judge(members, args, killed):
    run = members.run(*MUL, "-p", "core-lib", "--no-doctests", *args)
    assert [m["itemPath"] for m in run.mutants if m["outcome"] == "killed"] == killed.split()
    assert ("`--test-workspace`" in run.stdout) == ("remote" not in killed)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--include-test", "outsid"], "did you mean `outside`?"),
        (["--exclude-test", "app"], "no test target matches `app`"),
        (["--test-package", "ap"], "did you mean `app`?"),
        (["--resource-concurrency", "db"], "NAME=N"),
        (["--nextest", "--harness", "libtest"], "contradict"),
        (["--profile", "dev", "-C", "--release"], "more than one profile"),
        (["-C", "--lib"], "`--test-lib`"),
        (["--", "absent"], "no test matches `absent`"),
    ],
)
def test_a_scope_that_matches_nothing_is_a_usage_error(members, args, message):
    assert message in members.gamma("run", *MUL, "-p", "core-lib", *args, status=1).stderr
