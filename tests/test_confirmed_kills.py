"""A test kills a mutant only if it fails because of that mutant."""

import json
import sys

import pytest
from crates import eventually
from ledgers import stored_notes

ARGS = ("--mutators", "arith", "--no-doctests")
UNCHECKED = """
pub fn a(x: u32) -> u32 { x * 3 + 7 }
pub fn b(x: u32) -> u32 { x * 5 + 9 }
pub fn checked(x: u32) -> u32 { x + 3 }
#[test] fn sound() { assert_eq!(checked(5), 8) }
"""
# Counts the launches of the test that calls it. Nothing in the scratch space would last.
COUNTER = """
#[cfg(test)] fn launch() -> u64 {
    use std::io::Write;
    let mut log = std::fs::File::options().create(true).append(true).open(r"FOLDER/log").unwrap();
    log.write_all(b".").unwrap();
    log.metadata().unwrap().len()
}
"""


@pytest.fixture
def counting(crate, tmp_path):
    (folder := tmp_path / "counter").mkdir()
    subject = lambda source: crate(source + COUNTER.replace("FOLDER", str(folder)))  # noqa: E731
    return subject, ("--allow-write", folder)


def assert_only_sound_kills(run, named):
    assert "killed" not in run.outcomes("a") + run.outcomes("b")
    assert set(run.outcomes("checked")) == {"killed"}
    # With several jobs, its only failure may come while another test runs.
    said = ("is flaky", "fails beside") if run.statistics["jobs"] > 1 else ("is flaky",)
    assert any(f"subject lib {named} {words}" in run.stdout for words in said)


@pytest.mark.parametrize("jobs", ["1", "4"])
@pytest.mark.parametrize("failure", ["launch() % 10 == 7", "launch() > 8"], ids=["tenth", "quota"])
def test_a_test_that_fails_by_itself_kills_nothing(counting, failure, jobs):
    subject, allow = counting
    test = f"#[test] fn wavers() {{ a(40); b(40); assert!(!({failure})) }}"
    run = subject(UNCHECKED + test).run(*ARGS, *allow, "-j", jobs, "--show-killed")
    assert_only_sound_kills(run, "wavers")
    assert run.stdout.count("KILLED") == len(run.where("checked"))


def test_a_slow_test_has_its_kills_repeated(counting):
    subject, allow = counting
    test = """#[test] fn wavers() {
        a(40); b(40);
        std::thread::sleep(std::time::Duration::from_millis(30));
        assert!(launch() % 10 != 6)
    }"""
    assert_only_sound_kills(subject(UNCHECKED + test).run(*ARGS, *allow, "-j", "1"), "wavers")


def test_a_failure_in_the_baseline_that_does_not_come_again_is_named(counting):
    subject, allow = counting
    test = "#[test] fn wavers() { a(40); b(40); assert!(launch() != 1) }"
    run = subject(UNCHECKED + test).run(*ARGS, *allow)
    assert "subject lib wavers fails" in run.stdout
    assert set(run.outcomes("checked")) == {"killed"}


def test_the_rebuild_lane_and_an_audit_believe_no_flaky_test(counting):
    subject, allow = counting
    source = """
    pub const A: u32 = 3 + 4;
    pub const CHECKED: u32 = 5 + 4;
    #[test] fn sound() { assert_eq!(CHECKED, 9) }
    #[test] fn wavers() { assert!(A == 7 || launch() % 4 != 1) }
    """
    # `wavers` fails on the first mutant of `A`, and passes when that is repeated.
    made = subject(source)
    run = made.run("--mutators", "arith.add_to_mul", "--no-doctests", "--rebuild-lane", *allow)
    assert run.outcomes() == ["survived", "killed"]


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("a(5) == 8 || launch() % 4 != 0", 0),
        ("a(5) == 8 || launch() % 4 != 1", 0),
        ("a(5) > 0 && launch() % 7 != 0", 3),
    ],
    ids=["passes-first", "fails-first", "flaky-with-no-edit"],
)
def test_an_audit_accepts_a_killer_that_fails_on_some_runs_only_with_the_edit(
    counting, check, status
):
    subject, allow = counting
    made = subject(f"""pub fn a(x: u32) -> u32 {{ x + 3 }}
    #[test] fn random() {{
        let audited = std::path::Path::new(r"{allow[1]}/audited").exists();
        assert!(if audited {{ {check} }} else {{ a(5) == 8 }})
    }}""")
    run = made.run("--mutators", "arith.add_to_mul", "--no-doctests", *allow)
    assert run.outcomes() == ["killed"]
    (allow[1] / "audited").touch()
    audit = made.gamma("audit", "--no-doctests", *allow, status=status)
    assert ("fails on only some runs with the edit" in audit.stdout) == (status == 0)


def test_a_resumed_campaign_remembers_a_flaky_test(counting):
    subject, allow = counting
    source = "".join(f"pub fn f{n}(x: u32) -> u32 {{ x * 3 + {n} }}\n" for n in range(2, 30))
    calls = "".join(f"f{n}(40);" for n in range(2, 30))
    made = subject(f"""{source}
    #[test] fn wavers() {{
        {calls}
        std::thread::sleep(std::time::Duration::from_millis(40));
        assert!(!(6..16).contains(&launch()) && !std::path::Path::new(r"{allow[1]}/red").exists());
    }}""")
    (allow[1] / "log").write_text("")
    with made.start("run", *ARGS, *map(str, allow), "-j", "1") as process:
        eventually(lambda: (allow[1] / "log").stat().st_size > 3)
        (allow[1] / "red").touch()
        eventually(lambda: any("is flaky" in note for note in stored_notes(made)))
        process.kill()
    eventually(lambda: not made.processes(), 10)
    (allow[1] / "red").unlink()
    run = made.run("--resume-testing")
    assert "subject lib wavers is flaky" in run.stdout
    assert "killed" not in run.outcomes()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("signal", ["TERM", "KILL"])
@pytest.mark.parametrize("lane", [False, True], ids=["guard", "lane"])
def test_a_signal_from_outside_is_no_kill(counting, signal, lane):
    subject, allow = counting
    item = "pub const fn NAME() -> u32 { 3 + 4 }" if lane else "pub fn NAME() -> u32 { 3 + 4 }"
    run = subject(f"""
    {item.replace("NAME", "once")}
    {item.replace("NAME", "always")}
    #[test] fn t() {{
        if (once() != 7 && launch() == 1) || always() != 7 {{
            let command = format!("kill -{signal} {{}}", std::process::id());
            std::process::Command::new("sh").args(["-c", &command]).status().unwrap();
            std::thread::sleep(std::time::Duration::from_secs(5));
        }}
    }}""").run("--mutators", "arith.add_to_mul", "--no-doctests", "--rebuild-lane", *allow)
    assert run.outcomes() == ["survived", "flaky"]
    assert f"SIG{signal} ended" in json.dumps(run.where("always"))


def test_tests_that_link_no_mutated_code_leave_it_uncovered(crate):
    files = {
        "src/main.rs": 'fn main() { println!("{}", std::env::args().count() + 2) }',
        "tests/t.rs": "#[test] fn t() { assert_eq!(1 + 1, 2) }",
    }
    assert set(crate(files).run(*ARGS).outcomes()) == {"uncovered"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
def test_each_harness_must_notice_a_forced_failure(crate):
    subject = crate({
        "src/lib.rs": """
        /// ```
        /// assert_eq!(subject::f(1), 3);
        /// ```
        pub fn f(x: u32) -> u32 { x + 2 }
        #[test] fn t() { f(1); }
        """,
        "runner": '#!/bin/sh\ncase "$1" in */deps/*) exec "$@";; esac\n"$@"\nexit 0\n',
    })  # fmt: skip
    (subject.root / "runner").chmod(0o755)
    runner = f"[target.'cfg(all())']\nrunner = '{subject.root / 'runner'}'"
    subject.write({".cargo/config.toml": runner})
    assert "under the doctest harness" in subject.gamma("run", status=3).stderr
