"""`--time-budget` and Ctrl-C report what is known."""

import json
import random
import signal

import pytest
from crates import eventually
from ledgers import stored_outcomes

from gamma_framework.api import Outcome, Verdict
from gamma_framework.ground.model.text import seconds_of
from gamma_framework.ground.model.without_tests import OUT_OF_TIME
from gamma_framework.judging.time_budget import TimeBudget

ARGS = ("--mutators", "arith.add_to_sub", "--no-doctests", "-j", "2")


def source(hold):
    """A mutant of `slow` waits for as long as the file `hold` exists."""
    quick = "".join(
        f"pub fn f{n}(a: u32) -> u32 {{ a + 1 }}\n#[test] fn t{n}() {{ assert!(f{n}(1) > {n % 2} || {n} > 9) }}\n"
        for n in range(12)
    )
    return f"""{quick}
pub fn slow(a: u32) -> u32 {{ a + 1 }}
#[test] fn waits() {{
    while slow(1) != 2 && std::path::Path::new("{hold}").exists() {{
        std::thread::sleep(std::time::Duration::from_millis(20));
    }}
    assert_eq!(slow(1), 2);
}}
"""


@pytest.fixture
def held(crate, tmp_path):
    subject, hold = crate(source(tmp_path / "hold")), tmp_path / "hold"
    whole = subject.run(*ARGS)
    hold.touch()
    return subject, whole, hold


def test_a_budget_gives_an_interval_and_the_next_run_completes_it(held):
    subject, whole, hold = held
    args = (
        *ARGS,
        "--incremental",
        "verdicts",
        "--minimum-test-timeout",
        "600",
        "--time-budget",
        "15s",
    )
    run = subject.run(*args)
    estimate, score = run.report["gamma"]["estimate"], whole.report["gamma"]["effective"]
    assert run.where("slow")[0]["statusReason"] == "the time budget ran out"
    assert 0 < estimate["low"] < score <= estimate["high"]
    assert "mutants judged in time" in run.stdout
    report = run.artifacts / "gamma-report.json"
    subject.gamma("gate", report, "--min-score", str(int(estimate["low"])))
    failed = subject.gamma("gate", report, "--min-score", str(estimate["low"] + 1), status=2)
    assert "the lower end of the effective score" in failed.stderr

    hold.unlink()
    later = subject.run(*args)
    assert (later.verdicts, later.report["gamma"]["estimate"]) == (whole.verdicts, None)
    assert "reusedFrom" in later.where("f11")[0]


def test_a_budget_that_judges_nothing_is_no_pass(crate):
    done = crate(source("none")).gamma("run", *ARGS, "--time-budget", "0.01s", status=3)
    assert "the time budget ran out before any mutant was judged" in done.stderr


def test_a_budget_that_ends_in_the_baseline_counts_its_time_and_names_the_suite(crate):
    waits = "#[test] fn t() { std::thread::sleep(std::time::Duration::from_secs(600)) }"
    subject = crate({"src/lib.rs": "pub fn f(a: u32) -> u32 { a + 1 }", "tests/slow.rs": waits})
    statistics = subject.run(*ARGS, "--time-budget", "4s", status=3).statistics
    phases, suites = statistics["phases"], statistics["baseline_suites"]
    assert phases["build"] > 0
    assert sum(phases.values()) > 1.5
    # A busy machine may still be building.
    assert phases.get("baseline", 0) < 2 or max(suites, key=suites.get) == "subject test/slow"


def test_ctrl_c_prints_and_saves_what_is_known(held):
    subject, _, _ = held
    process = subject.start("run", *ARGS, "--minimum-test-timeout", "600")
    eventually(lambda: sorted(stored_outcomes(subject)) == ["killed"] * 10 + ["survived"] * 2)
    process.send_signal(signal.SIGINT)
    stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, "--resume-testing" in stderr) == (130, True)
    assert ("result-never-checked" in stdout, "Score:   withheld" in stdout) == (True, True)
    run = subject.last_run()
    assert (run.outcomes("f11"), run.outcomes("slow")) == (["survived"], ["pending"])
    assert run.outcomes().count("killed") == 10
    subject.gamma("gate", run.artifacts / "gamma-report.json", "--min-score", "0", status=2)
    assert "Outcome:   killed" in subject.gamma("explain", run.where("slow")[0]["id"]).stdout


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("10m", 600), ("1h 30min", 5400), ("0.5S", 0.5)]
)
def test_a_time_is_read_as_people_write_it(text, seconds):
    assert seconds_of(text) == seconds


@pytest.mark.parametrize("text", ["soon", "0", "-5s", "10ms", "1e9h"])
def test_a_bad_time_is_refused(crate, text):
    done = crate("").gamma("run", f"--time-budget={text}", status=1)
    assert "such as 90s, 10m or 1h30m" in done.stderr


@pytest.mark.parametrize("share", [0.02, 0.5, 0.85, 1.0])
def test_the_estimate_nearly_always_holds_the_true_number_of_kills(share):
    random.seed(1)
    mutants, misses = list(map(str, range(500))), 0
    truth = {
        m: Verdict(Outcome.KILLED if n < 500 * share else Outcome.SURVIVED)
        for n, m in enumerate(mutants)
    }
    for _ in range(200):
        budget = TimeBudget(1e9, 0)
        budget.changed = {"499"}
        order = budget.in_time(mutants, set())
        judged = [next(order) for _ in range(60)]
        assert judged[0] == "499"
        estimate = budget.estimate(
            dict.fromkeys(truth, OUT_OF_TIME) | {n: truth[n] for n in judged}, True
        )
        left = sum(truth[name].outcome is Outcome.KILLED for name in truth.keys() - judged)
        misses += not estimate.fewest_killed <= left <= estimate.most_killed
        assert estimate.most_killed - estimate.fewest_killed < 200
    assert misses <= 6


def test_unjudged_changed_code_fails_the_run(held):
    subject, _, hold = held
    hold.unlink()
    subject.run(*ARGS, "--incremental", "verdicts")
    hold.touch()
    subject.write(
        {
            "src/lib.rs": source(hold).replace(
                "slow(a: u32) -> u32 { a + 1", "slow(a: u32) -> u32 { 1 + a"
            )
        }
    )
    args = (*ARGS, "--incremental", "verdicts", "--time-budget", "15s")
    assert "before all the changed code was judged" in subject.gamma("run", *args, status=3).stderr
    report = json.loads((subject.root / "target/cargo-gamma/gamma-report.json").read_bytes())
    assert report["gamma"]["estimate"]["coversChanges"] is False
