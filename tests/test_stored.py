"""What each format version left on users' disks still opens. Never write these samples again."""

import shutil
from pathlib import Path

import pytest

from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.results.hints_format import decode
from gamma_framework.results.history import read_history
from gamma_framework.results.reading import read_report
from gamma_framework.rust.plan.checkpoint import StoredCampaign
from gamma_libtest import Libtest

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


def test_an_interrupted_campaign_keeps_its_verdicts(today, tmp_path):
    """The sample has lost its environment and its executables, which are of one machine."""
    for name in ("campaign.json", "verdicts.journal"):
        shutil.copy(FIRST / name, tmp_path)
    with StoredCampaign(tmp_path).reopen({"libtest": Libtest()}) as checkpoint:
        verdicts = {**checkpoint.plan.known.verdicts, **checkpoint.verdicts()}
        assert not checkpoint.isolation(print).flaky
    assert {name: verdict.outcome for name, verdict in verdicts.items()} == today.verdicts
    assert {case.name for verdict in verdicts.values() for case in verdict.killed_by} == {"adds"}


def test_the_last_record_of_a_mutant_stands(tmp_path):
    for name in ("campaign.json", "verdicts.journal"):
        shutil.copy(FIRST / name, tmp_path)
    with StoredCampaign(tmp_path).reopen({"libtest": Libtest()}) as checkpoint:
        killed = next(name for name, verdict in checkpoint.verdicts().items() if verdict.killed_by)
        checkpoint.record(killed, Verdict(Outcome.PENDING))
        assert killed not in checkpoint.verdicts()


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


def test_a_campaign_of_format_3_keeps_the_kinds_of_its_mutants(tmp_path):
    shutil.copy(THIRD / "campaign.json", tmp_path)
    with StoredCampaign(tmp_path).reopen({"libtest": Libtest()}) as checkpoint:
        plan = checkpoint.plan
    assert [mutant.kind for mutant in plan.mutants] == ["macro", "function"]
    assert plan.description.kinds == ("function", "macro")
