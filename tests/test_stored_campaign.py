"""The campaigns that earlier releases left unfinished still open, with all that they knew.

The samples have lost their paths, environment and executables, which belong to one machine.
"""

import shutil
from pathlib import Path

import pytest

from gamma_framework.api import CaseId, Outcome
from gamma_framework.ground.host.documents import read_document, write_document
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.verdict import Effects, Verdict
from gamma_framework.judging.conditions import Company
from gamma_framework.results.reading import read_report
from gamma_framework.rust.plan.checkpoint import StoredCampaign, discard_checkpoint
from gamma_libtest import Libtest

STORED = Path(__file__).parent / "stored"


def copy(sample, cache):
    for name in ("campaign.json", "verdicts.journal"):
        if (STORED / sample / name).exists():
            shutil.copy(STORED / sample / name, cache)
    return cache


def reopened(cache):
    checkpoint = StoredCampaign(cache).reopen({"libtest": Libtest()}, print)
    checkpoint.file.close()
    return checkpoint.plan, checkpoint.file.ledger


def by_item(plan, verdicts):
    return {m.item_path: verdicts[m.id] for m in plan.mutants if m.id in verdicts}


def waiting(plan, ledger):
    judged = {*plan.known.verdicts, *ledger.verdicts}
    return sorted(mutant.item_path for mutant in plan.mutants if mutant.id not in judged)


def case(name):
    return CaseId("subject", "lib", name)


def test_format_1_keeps_the_verdicts_of_its_report(tmp_path):
    plan, ledger = reopened(copy("1", tmp_path))
    report = read_report(STORED / "1" / "gamma-report.json")
    assert {
        n: (v.outcome, v.killed_by) for n, v in {**plan.known.verdicts, **ledger.verdicts}.items()
    } == {r.mutant.id: (r.verdict.outcome, r.verdict.killed_by) for r in report.results}
    assert not ledger.tests.flaky


def test_format_1_keeps_its_one_verdict_its_skips_and_its_waiting_mutants(tmp_path):
    plan, ledger = reopened(copy("1/interrupted", tmp_path))
    ((name, verdict),) = ledger.verdicts.items()
    assert (name, verdict.outcome, verdict.killed_by) == ("97d15349a61e", "killed", (case("adds"),))
    assert [verdict.outcome for verdict in plan.known.verdicts.values()] == [Outcome.IGNORED] * 2
    assert list(by_item(plan, plan.known.verdicts)) == ["skipped"]
    assert waiting(plan, ledger) == ["add", "add", "add", "is_big", "unused", "unused"]


def test_format_3_keeps_the_kinds_of_its_mutants(tmp_path):
    plan, _ = reopened(copy("3", tmp_path))
    assert [mutant.kind for mutant in plan.mutants] == ["macro", "function"]
    assert plan.description.kinds == ("function", "macro")


@pytest.mark.parametrize("times", [1, 2])
def test_format_3_keeps_its_verdicts_marks_and_mutants_to_rebuild(tmp_path, times):
    copy("3/interrupted", tmp_path)
    plan, ledger = [reopened(tmp_path) for _ in range(times)][-1]
    verdicts = by_item(plan, ledger.verdicts)
    assert {item: (v.outcome, *v.killed_by) for item, v in verdicts.items()} == {
        "add": ("killed", case("adds")),
        "logged": ("killed", case("writes")),
        "late": ("killed", case("waits")),
        "is_big": ("survived",),
        "unchecked": ("survived",),
        "unused": ("uncovered",),
        "shaky": ("flaky",),
    }
    assert verdicts["is_big"].infected is False
    assert verdicts["unchecked"].effects == Effects(True, None, False, True, "a + 2", "9", "9")
    assert ledger.tests.flaky == {case("wavers")}
    assert ledger.tests.companies[case("writes")] is Company.ALONE
    assert [note.split()[2] for note in ledger.notes] == ["writes", "wavers"]
    assert waiting(plan, ledger) == ["LIMIT", "next"]


def test_a_verdict_that_is_taken_back_does_not_return_from_the_journal(tmp_path):
    checkpoint = StoredCampaign(copy("1/interrupted", tmp_path)).reopen(
        {"libtest": Libtest()}, print
    )
    (name,) = checkpoint.file.ledger.verdicts
    checkpoint.file.ledger.decide(name, Verdict(Outcome.PENDING))
    checkpoint.file.close()
    assert not reopened(tmp_path)[1].verdicts


def test_an_old_campaign_ignores_the_ledger_that_another_left(tmp_path):
    reopened(copy("3/interrupted", tmp_path))
    assert list(reopened(copy("1/interrupted", tmp_path))[1].verdicts) == ["97d15349a61e"]


@pytest.mark.parametrize("version", [2, 4])
def test_a_format_that_was_never_released_is_refused_and_can_be_replaced(tmp_path, version):
    path = copy("3/interrupted", tmp_path) / "campaign.json"
    write_document(path, version, read_document(path, 3)[0])
    with pytest.raises(CampaignError, match=f"no release of Gamma wrote format {version}"):
        StoredCampaign(tmp_path)
    discard_checkpoint(tmp_path)
    assert not list(tmp_path.iterdir())
