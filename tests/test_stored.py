"""What each format version left on users' disks still opens. Never write these samples again."""

import shutil
from pathlib import Path

import pytest

from gamma_framework.ground.model.verdict import Effects
from gamma_framework.results.hints_format import decode
from gamma_framework.results.history import read_history
from gamma_framework.results.reading import read_report
from gamma_framework.results.whole_project import stored_reports
from gamma_framework.rust.reuse.stored import read_verdicts

FIRST = Path(__file__).parent / "stored" / "1"
MUTATORS = ("--mutators", "arith.add_to_sub,relational.gt_to_ge,fn_value.zero")


@pytest.fixture(scope="module")
def today(shared_crate):
    return shared_crate((FIRST / "lib.rs").read_text()).run(*MUTATORS, "--no-doctests")


@pytest.mark.parametrize("name", ["gamma-report.json", "merged.json"])
def test_a_report_has_the_ids_and_verdicts_of_a_run_today(today, name):
    report = read_report(FIRST / name)
    assert {r.mutant.id: r.verdict.outcome for r in report.results} == today.verdicts
    assert set(today.verdicts.values()) == {"killed", "survived", "uncovered", "ignored"}


def test_the_history_keeps_every_outcome(today):
    records = read_history(FIRST).records
    assert {name: record.outcome for name, record in records.items()} == today.verdicts


def test_the_hints_keep_every_killer(today):
    hints = decode((FIRST / "gamma-hints.yaml").read_bytes())
    killed = [name for name, outcome in today.verdicts.items() if outcome == "killed"]
    assert {name: hint.killer.name for name, hint in hints.items()} == dict.fromkeys(killed, "adds")


def test_an_old_report_serves_as_the_baseline_of_a_gate(today, crate):
    subject = crate("")
    shutil.copy(today.artifacts / "gamma-report.json", subject.root)
    limits = ("--baseline", FIRST / "gamma-report.json", "--max-new-survivors=0", "--max-drop=0")
    assert "Passed" in subject.gamma("gate", "gamma-report.json", *limits).stdout


THIRD = FIRST.with_name("3")


def test_a_baseline_from_before_constants_were_judged_fails_no_gate(crate):
    subject = crate((THIRD / "lib.rs").read_text())
    run = subject.run("--mutators", "arith.add_to_sub,stmt", "--no-doctests")
    assert run.outcomes() == ["uncovered", "killed", "survived"]
    old = read_report(THIRD / "gamma-report.json")
    assert (old.kinds, [r.mutant.kind for r in old.results]) == (
        ("function", "macro"),
        ["macro", "function"],
    )
    limits = ("--baseline", THIRD / "gamma-report.json", "--max-new-survivors=0", "--max-drop=0")
    assert "Passed" in subject.gamma("gate", run.artifacts / "gamma-report.json", *limits).stdout


FINISHED = THIRD / "finished"


@pytest.fixture(scope="module")
def third_today(shared_crate):
    subject = shared_crate((THIRD / "interrupted" / "lib.rs").read_text())
    return subject.run("--mutators", "arith.add_to_sub,relational.gt_to_ge", "--no-doctests")


def test_a_merged_report_of_release_586cdb7_is_whole(third_today):
    report = read_report(FINISHED / "merged.json")
    assert {r.mutant.id: r.verdict.outcome for r in report.results} == third_today.verdicts
    assert (len(report.ledger.stamps), len(report.findings)) == (9, 4)


def test_the_whole_project_file_keeps_a_whole_run_and_the_narrow_one_after_it(third_today):
    (report,), errors = stored_reports(FINISHED)
    assert not errors
    assert {r.mutant.id: r.verdict.outcome for r in report.results} == third_today.verdicts
    assert len(report.findings) == 4


def test_the_history_and_hints_of_release_586cdb7_keep_every_outcome_and_killer(third_today):
    records = read_history(FINISHED).records
    assert {name: record.outcome for name, record in records.items()} == third_today.verdicts
    killers = {m["id"]: third_today.tests(m) for m in third_today.mutants if m.get("killedBy")}
    assert {n: [record.killer.name] for n, record in records.items() if record.killer} == killers
    hints = decode((FINISHED / "gamma-hints.yaml").read_bytes())
    assert {name: [hint.killer.name] for name, hint in hints.items()} == killers


def test_the_verdicts_for_reuse_keep_what_they_rest_on(third_today):
    stored = read_verdicts(FINISHED / "gamma-verdicts.bin")
    assert {n: past.verdict.outcome for n, past in stored.verdicts.items()} == third_today.verdicts
    (mutant,) = third_today.where("unchecked")
    past = stored.verdicts[mutant["id"]]
    assert past.verdict.effects == Effects(True, None, False, True, "a + 2", "9", "9")
    # That release did not measure what state a trial left, so it may have left some.
    assert [(t.tests[0].name, t.end, t.left_state) for t in past.trials] == [
        ("adds", "passed", True)
    ]
    assert (len(stored.functions), len(stored.baseline.tests)) == (12, 5)
