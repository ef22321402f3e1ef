"""The command line: its gates, its exit statuses, and what it says to bad input."""

import json
import signal
import sys
from pathlib import Path

import pytest
from crates import eventually, snapshot

HALF_TESTED = """
    pub fn add(a: i32) -> i32 { a + 3 }
    pub fn spare(a: i32) -> i32 { a + 3 }
    #[test] fn adds() { assert_eq!(add(5), 8); }
"""


def test_a_run_shows_both_scores_and_leaves_the_checkout_alone(crate):
    subject = crate(HALF_TESTED)
    before = snapshot(subject.root)
    run = subject.run("--mutators", "arith")
    assert "50.0% effective (2 of 4), 100.0% tested (2 of 2)" in run.stdout
    assert snapshot(subject.root) == before


def test_min_score_gates_the_effective_score(crate):
    subject = crate(HALF_TESTED)
    subject.write({"gamma.toml": 'mutators = ["arith"]\nmin-score = 50.1'})
    assert "50.0%, is below" in subject.gamma(status=2).stderr
    subject.gamma("gamma", "--min-score", "50")


def test_a_second_run_sees_edits_and_deletions(crate):
    test = "#[test] fn spare() { assert_eq!(subject::spare(5), 8); }"
    subject = crate({"src/lib.rs": HALF_TESTED, "tests/more.rs": test})
    assert set(subject.run("--mutators", "arith").outcomes("spare")) == {"killed"}
    subject.write({"tests/more.rs": "#[test] fn spare() { subject::spare(5); }"})
    assert set(subject.run("--mutators", "arith").outcomes("spare")) == {"survived"}
    (subject.root / "tests/more.rs").unlink()
    assert set(subject.run("--mutators", "arith").outcomes("spare")) == {"uncovered"}


def test_a_run_that_judges_nothing_does_not_pass(crate):
    subject = crate("pub struct Nothing;")
    assert "no mutant was judged" in subject.gamma("run", status=3).stderr
    subject.gamma("run", "--min-score", "0", status=2)


def test_code_that_does_not_compile_is_reported_at_its_own_place(crate):
    done = crate("pub fn f(a: i32) -> i32 {\n    a + 2 + missing\n}").gamma("run", status=3)
    assert "do not compile" in done.stderr
    assert "src/lib.rs:2:13" in done.stderr


def test_no_project(crate):
    assert "no Cargo.toml" in crate("").gamma("run", cwd="..", status=1).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="the wrapper is a shell script")
def test_a_command_that_ends_before_its_probe_of_rustc_leaves_no_folder(crate):
    slow = '#!/bin/sh\ncase "$*" in *--print=cfg*) sleep 0.3; ls "$TMPDIR" > "$0.saw";; esac\nexec "$@"\n'
    subject = crate({"src/lib.rs": "", "../slow": slow})
    (wrapper := subject.home / "slow").chmod(0o755)
    (temporary := subject.home / "temporary").mkdir()
    subject.commit()
    env = {"RUSTC_WRAPPER": str(wrapper), "TMPDIR": str(temporary)}
    subject.gamma("list", "--since=HEAD", env=env)
    assert wrapper.with_suffix(".saw").read_text().startswith("gamma-")
    assert not any(temporary.iterdir())


def test_no_cargo(crate):
    done = crate("").gamma("run", env={"PATH": "", "CARGO": "cargo"}, status=3)
    assert "cannot run `cargo`" in done.stderr


@pytest.mark.parametrize(
    ("args", "config", "message"),
    [
        (["--min-scor", "3"], "", "--min-score"),
        (["lsit"], "", "did you mean `list`?"),
        (["--mutators", "arithh"], "", "did you mean `arith`?"),
        (["--min-score", "101"], "", "between 0 and 100"),
        (["--min-score", "nan"], "", "between 0 and 100"),
        (["-j0"], "", "between 1 and"),
        (["-p", "subjec"], "", "did you mean `subject`?"),
        (["--sink", "jsn"], "", "did you mean `json`?"),
        (["--config", "absent.toml"], "", "cannot read absent.toml"),
        ([], "min_score = 3", "did you mean `min-score`?"),
        ([], 'workspace = "false"', "expected true or false"),
        ([], 'mutators = "arith"', "expected a list"),
        ([], "jobs = true", "expected a whole number"),
        ([], "jobs = ", "not valid TOML"),
        ([], "jobs =\N{NO-BREAK SPACE}2", r"jobs =\xa02"),
        ([], "[plugins.jsn]", "did you mean `json`?"),
        ([], "[plugins.json]\nwide = true", "has no options"),
    ],
)
def test_a_usage_error_is_one_message(crate, args, config, message):
    done = crate({"src/lib.rs": "", "gamma.toml": config}).gamma(*args, status=1)
    assert message in done.stderr
    assert done.stderr.count("error:") == 1


def with_plugin(subject, name, code):
    return subject.install("mutators", name, "from gamma_framework.api import *\n" + code)


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("extra", "import absent", "does not load"),
        ("extra", "PLUGIN = 3", "is not a `gamma_framework.api.Plugin`"),
        ("extra", "PLUGIN = Plugin(list, api=99, summary='')", "needs API 99"),
        ("extra", "PLUGIN = Plugin(list, api=1, summary='')", "does not make a `Family`"),
        ("arith", "PLUGIN = Plugin(list, api=1, summary='')", "has the name of"),
    ],
)
def test_a_broken_plugin_is_named_with_its_distribution(crate, name, code, message):
    subject = crate(HALF_TESTED)
    stderr = subject.gamma("list", env=with_plugin(subject, name, code), status=1).stderr
    assert message in stderr
    assert "gamma-extra 1.2" in stderr


def test_plugins_lists_every_kind(crate):
    rows = [line.split() for line in crate("").gamma("plugins").stdout.splitlines()[1:]]
    kinds = {
        "analysis",
        "mutator",
        "prover",
        "harness",
        "containment",
        "sink",
        "executor",
        "command",
    }
    assert {row[0] for row in rows} == kinds
    assert all(row[2].startswith("gamma-") for row in rows)


def test_a_listing_has_the_documented_line_and_fields(crate):
    subject = crate(HALF_TESTED)
    line = subject.gamma("list", "--mutators", "arith.add_to_sub").stdout.splitlines()[0]
    assert line == "src/lib.rs:1:29: add: replace a + 3 with a - 3 [arith.add_to_sub]"
    assert subject.listed("--mutators", "arith.add_to_sub")[0]["span"] == {"start": 28, "end": 33}
    assert json.loads(subject.gamma("list", "files", "--json").stdout) == ["src/lib.rs"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("where", ["src/lib.rs", "build.rs"])
def test_an_interrupt_leaves_no_process_and_a_second_run_is_refused(crate, number, where):
    subject = crate(HALF_TESTED)
    marker = subject.home / "started"
    wait = f"std::fs::write({json.dumps(str(marker))}, []).unwrap(); loop {{ std::thread::park() }}"
    code = {"src/lib.rs": f"#[test] fn waits() {{ {wait} }}", "build.rs": f"fn main() {{ {wait} }}"}
    subject.write({where: HALF_TESTED + code[where]})
    with subject.start("run") as process:
        try:
            eventually(Path(marker).exists)
            assert subject.processes()
            assert "another gamma is running" in subject.gamma("run", status=3).stderr
        finally:
            process.send_signal(number)
        assert process.wait(30) == 130
        stderr = process.stderr.read()
        assert "Traceback" not in stderr
        assert stderr.endswith("interrupted\n")
    eventually(lambda: not subject.processes(), 5)


def test_a_cargo_gamma_users_spellings_work(crate):
    subject = crate("pub fn f(n: u8) -> bool { n < 3 }")
    listing = subject.gamma("list").stdout
    assert subject.gamma("--color", "never", "list").stdout == listing
    assert subject.gamma("list", "--color=never").stdout == listing
    assert subject.gamma("list", "--re", r": (?<item>\p{L}): [[:alpha:]]{6,7} ").stdout == listing
    assert subject.gamma("help", "list").stdout == subject.gamma("list", "--help").stdout
