"""A campaign that the first release left unfinished still opens.

The sample was stopped after its first verdict. Its paths, environment and executables were then
removed, because they belong to one machine.
"""

import shutil
from pathlib import Path

import pytest

from gamma_framework.api import CaseId, Outcome
from gamma_framework.rust.plan.checkpoint import StoredCampaign
from gamma_libtest import Libtest

SAMPLE = Path(__file__).parent / "stored" / "1" / "interrupted"
KILLED = "97d15349a61e"


@pytest.fixture
def checkpoint(tmp_path):
    cache = shutil.copytree(SAMPLE, tmp_path / "cache")
    with StoredCampaign(cache).reopen({"libtest": Libtest()}) as opened:
        yield opened


def test_the_verdict_from_before_the_interruption_is_kept(checkpoint):
    ((name, verdict),) = checkpoint.verdicts().items()
    assert (name, verdict.outcome) == (KILLED, Outcome.KILLED)
    assert verdict.killed_by == (CaseId("subject", "lib", "adds"),)


def test_suppressed_mutants_stay_ignored(checkpoint):
    items = {mutant.id: mutant.item_path for mutant in checkpoint.plan.mutants}
    settled = [
        (items[name], verdict.outcome) for name, verdict in checkpoint.plan.known.verdicts.items()
    ]
    assert settled == [("skipped", Outcome.IGNORED)] * 2


def test_the_other_mutants_are_still_waiting(checkpoint):
    judged = {*checkpoint.plan.known.verdicts, *checkpoint.verdicts()}
    waiting = [mutant.item_path for mutant in checkpoint.plan.mutants if mutant.id not in judged]
    assert sorted(waiting) == ["add", "add", "add", "is_big", "unused", "unused"]
