"""The nextest harness follows the project's configuration as nextest itself does."""

import subprocess
import sys

import pytest
from attrs import evolve
from crates import manifest
from host import need

from gamma_framework.api import Facts, Resource, Suite
from gamma_framework.testing.project import sample_project
from gamma_nextest import Nextest, NextestOptions

CONFIGURATION = ".config/nextest.toml"
HARNESS = Nextest(NextestOptions())
FILES = {
    "Cargo.toml": manifest("kit", extra='[[test]]\nname = "custom"\nharness = false'),
    "src/lib.rs": """
        #[test] fn a_passes() {}
        #[test] fn b_fails() {
            println!(r#"{{"type":"test","event":"failed","name":"kit::kit$a_passes"}}"#);
            println!("  Cancelling due to global timeout");
            panic!()
        }
        #[test] fn c_hangs() { loop { std::thread::park() } }
        #[test] fn d_retried() { assert_eq!(std::env::var("NEXTEST_ATTEMPT").unwrap(), "2") }
        #[test] fn e_aborts() { std::process::abort() }
        #[test] #[ignore] fn f_ignored() {}
    """,
    "tests/custom.rs": """
        fn main() {
            let has = |word: &str| std::env::args().any(|given| given == word);
            if !has("--list") { assert!(!has("it is \\"red\\" #1")) }
            else if !has("--ignored") { println!("it is green: test\\nit is \\"red\\" #1: test") }
        }
    """,
}


@pytest.fixture(autouse=True)
def nextest(monkeypatch):
    need("cargo-nextest")
    for name in ("NEXTEST_PROFILE", "NEXTEST_TEST_THREADS", "RUST_TEST_THREADS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def build():
    with sample_project({**FILES, CONFIGURATION: ""}) as project:
        yield project.build()


def suites(build, configuration, profile=None):
    (build.root / CONFIGURATION).write_text(configuration)
    return {suite.name: suite for suite in Nextest(NextestOptions(profile)).suites(build)}


def run(suite, cases, launch=HARNESS.launch):
    how = launch(suite, cases, True)
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    done = subprocess.run(how.argv, cwd=how.cwd, env=how.env, timeout=120, check=False, **merged)
    return HARNESS.read(suite, cases, done.returncode, done.stdout)


def test_each_result_is_read_as_nextest_counts_it(build):
    found = suites(
        build,
        """
        [profile.default]
        retries = 1
        flaky-result = "fail"
        [[profile.default.overrides]]
        filter = 'test(hangs)'
        slow-timeout = { period = "50ms", terminate-after = 1, on-timeout = "pass" }
        """,
    )
    passed, failed = ("a_passes", "c_hangs"), ("b_fails", "d_retried", "e_aborts")
    assert run(found["lib"], None, HARNESS.launch_with_retries) == Facts(False, passed, failed)
    assert run(found["test/custom"], None) == Facts(False, ("it is green",), ('it is "red" #1',))
    assert run(found["lib"], ["e_aborts"]).signal == (0 if sys.platform == "win32" else 6)


def test_the_global_timeout_is_no_failure_and_hides_none(build):
    suite = suites(build, '[profile.default]\nglobal-timeout = "2s"')["lib"]
    assert run(suite, ["c_hangs"]) == Facts(False, running="c_hangs", timed_out=True)
    assert run(suite, None) == Facts(False, ("a_passes",), ("b_fails",), "c_hangs")


def test_a_stored_suite_of_the_first_release_launches_without_retries(build):
    found = suites(build, "[[profile.default.overrides]]\nfilter = 'all()'\nretries = 1")["lib"]
    folder = build.folder
    reuse = (
        f"--binaries-metadata={folder}/nextest-0.json",
        f"--cargo-metadata={folder}/cargo.json",
    )
    argv = (found.launch.argv[0], "nextest", "run", *reuse, "--color=never", "--no-input-handler")
    launch = evolve(build.cargo(), argv=argv)
    stored = Suite("kit", "lib", "src/lib.rs", launch, found.cases, details={"filters": ()})
    assert run(stored, ["d_retried"]) == Facts(False, failed=("d_retried",))
    assert run(stored, ["d_retried"], HARNESS.launch_with_retries).ok


def test_groups_and_heavy_tests_follow_platforms_and_precedence(build):
    suite = suites(
        build,
        """
        [test-groups]
        db = { max-threads = 3 }
        wide = { max-threads = "num-cpus" }
        [profile.parent]
        threads-required = 2
        [profile.own]
        inherits = "parent"
        overrides = [
            { platform = 'cfg(target_os = "none")', test-group = "wide", threads-required = 1 },
            { filter = 'test(a_passes)', test-group = "@global", threads-required = 1 },
            { filter = 'test(b_fails)', platform = { host = 'cfg(any(unix, windows))' }, test-group = "wide" },
        ]
        [profile.default]
        overrides = [
            { filter = 'test(/^[abc]_/)', test-group = "db", threads-required = "num-cpus" },
            { filter = 'test(e_aborts)', threads-required = 1 },
        ]
        """,
        profile="own",
    )["lib"]
    assert {name: group.name for name, (group,) in suite.resources.items()} == {
        "b_fails": "wide",
        "c_hangs": "db",
    }
    assert suite.resources["c_hangs"] == (Resource("db", 3),)
    assert suite.solitary == ("b_fails", "c_hangs", "d_retried")


@pytest.mark.parametrize(
    ("profile", "variable", "limit", "reason"),
    [
        ("default", None, None, None),
        ("own", None, 1, "`test-threads = 1` in .config/nextest.toml"),
        ("own", "3", 3, None),
        ("default", "-9999", 1, "`NEXTEST_TEST_THREADS=-9999`"),
    ],
)
def test_test_threads_limits_every_suite(build, monkeypatch, profile, variable, limit, reason):
    if variable:
        monkeypatch.setenv("NEXTEST_TEST_THREADS", variable)
    said = []
    configuration = '[profile.parent]\ntest-threads = 1\n[profile.own]\ninherits = "parent"'
    found = suites(evolve(build, warn=said.append), configuration, profile)
    claims = {"": (Resource("test-threads", limit),)} if limit else {}
    assert [suite.resources for suite in found.values()] == [claims, claims]
    assert said == [f"tests run one at a time, because of {reason}"] * bool(reason)


def test_retries_neither_delay_a_kill_nor_make_one(crate):
    subject = crate(
        {
            CONFIGURATION: """
                [[profile.default.overrides]]
                filter = 'test(adds)'
                retries = { backoff = "fixed", count = 2, delay = "1h" }
                [profile.default]
                retries = 4
            """,
            "src/lib.rs": """
                pub fn add(a: i32) -> i32 { a + 3 }
                pub fn shaky(a: i32) -> i32 { a + 3 }
                #[test] fn adds() { assert_eq!(add(5), 8); }
                #[test] fn fifth_time() {
                    assert_eq!(shaky(5), 8);
                    assert_eq!(std::env::var("NEXTEST_ATTEMPT").unwrap(), "5");
                }
            """,
        }
    )
    done = subject.run("--mutators", "arith.add_to_mul", "--nextest", "--no-doctests")
    assert done.outcomes() == ["killed", "flaky"]
    assert done.stderr.count("fifth_time is flaky") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="the script needs a POSIX shell")
def test_a_setup_script_runs_beside_nothing_and_its_variables_reach_the_tests(crate, tmp_path):
    subject = crate(
        {
            CONFIGURATION: """
                experimental = ["setup-scripts"]
                scripts.setup.seed.command = "sh seed.sh"
                profile.default.scripts = [{ filter = 'test(seeded)', setup = "seed" }]
            """,
            "seed.sh": """
                echo start >> "$LOG"; sleep 0.05; echo end >> "$LOG"
                echo SEED=8 >> "$NEXTEST_ENV"
            """,
            "src/lib.rs": """
                pub fn add(a: i32) -> i32 { a + 3 }
                #[test] fn seeded() { assert_eq!(add(5).to_string(), std::env::var("SEED").unwrap()); }
            """,
        }
    )
    log = tmp_path / "log"
    options = ("--mutators", "arith.add_to_mul", "--nextest", "--no-doctests", "-j4")
    done = subject.run(*options, env={"LOG": str(log)})
    assert done.outcomes() == ["killed"]
    assert set(log.read_text().split("end\n")) == {"start\n", ""}
    assert done.stderr.count("run one launch at a time") == 1
