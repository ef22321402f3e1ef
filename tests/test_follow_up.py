"""What `explain`, `audit` and the reasons tell someone who has run a campaign."""

import pytest

from gamma_framework.ground.model.suite import CaseId, Facts
from gamma_framework.ground.model.trial import Evidence, Stop
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.judging.cases import Baseline, Case
from gamma_framework.judging.conditions import Conditions
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.time_spent import TimeSpent
from gamma_framework.judging.verdicts import some

SOURCE = """pub fn add(a: i32) -> i32 { a + 3 }
pub fn two(a: i32) -> i32 { a + 3 + a }
pub fn typed(a: String) -> String { a + "" }
#[test] fn adds() { assert_eq!(add(5), 8); }
#[test] fn broken() { panic!() }
"""
OPTIONS = ("--mutators", "arith.add_to_mul", "--prover", "!validity", "--no-doctests")
SKIP = ("--", "--skip", "broken")


@pytest.fixture(scope="module")
def narrowed(shared_crate):
    subject = shared_crate(SOURCE)
    whole = subject.run(*OPTIONS, *SKIP)
    subject.run(*OPTIONS, "--mutant", whole.where("two")[0]["id"], *SKIP)
    return subject, whole


def test_explain_recalls_what_a_narrowed_run_left_out(narrowed):
    subject, whole = narrowed
    stdout = subject.gamma("explain", whole.where("add")[0]["id"][:5]).stdout
    assert "Outcome:   killed\n" in stdout
    assert "subject lib adds" in stdout


def test_explain_lists_the_mutants_of_a_line(narrowed):
    subject, whole = narrowed
    stdout = subject.gamma("explain", "src/lib.rs:2:29").stdout
    assert all(f"{mutant['id']} uncovered" in stdout for mutant in whole.where("two"))
    assert "no mutant starts at" in subject.gamma("explain", "lib.rs:99", status=1).stderr


def test_explain_does_not_offer_to_judge_an_unviable_mutant(narrowed):
    subject, whole = narrowed
    report = whole.artifacts / "previous" / "gamma-report.json"
    stdout = subject.gamma("explain", "src/lib.rs:3", "--report", report).stdout
    assert "unviable" in stdout
    assert "Judge it" not in stdout
    assert "Skip it" not in stdout


def test_an_audit_after_a_failed_run_names_the_test_that_the_last_report_skipped(crate):
    subject = crate(SOURCE)
    subject.run(*OPTIONS, *SKIP)
    subject.gamma("run", *OPTIONS, status=3)
    stderr = subject.gamma("audit", status=3).stderr
    assert "| subject lib broken" in stderr
    assert "test arguments that the run had" in stderr


def test_a_reason_names_short_tests_first_and_counts_no_suite():
    suite, doctest = CaseId("p", "lib", ""), CaseId("p", "doc", "src/lib.rs - f (line 1)")
    tests = [CaseId("p", "lib", name) for name in ("ab", "z")]
    assert some([suite, doctest, *tests]) == "`z`, `ab` and 1 other test"
    assert some([suite]) == "the suite `lib`"


def test_a_runaway_is_charged_to_its_outcome_and_to_no_test():
    case = CaseId("p", "lib", "t")
    time_spent = TimeSpent(Baseline((Case(case, None, wall=0.01),), {}))
    hang = Evidence(None, Stop.CYCLE, wall=9)
    time_spent.add(Outcome.TIMEOUT, [Entry("m", (case,), Conditions(), hang, Facts(False))])
    time_spent.add(
        Outcome.KILLED, [Entry("m", (case,), Conditions(), Evidence(1, wall=1), Facts(False))]
    )
    assert time_spent.by_outcome == {"killed": 1, "timeout": 9}
    assert time_spent.costs[case].sweep == 1


def test_a_reserve_may_be_deleted_since_unsafe_code_can_rely_on_it(crate):
    subject = crate("pub fn f(out: &mut Vec<u8>, n: usize) { out.reserve(n + 1); out.push(1); }")
    changed = {mutant["original"] for mutant in subject.listed()}
    assert "out.reserve(n + 1);" in changed
    assert "n + 1" not in changed
