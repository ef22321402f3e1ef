"""What one method of running mutants learns of a test applies to the other's verdicts."""

import shutil
from pathlib import Path
from types import SimpleNamespace

from gamma_framework.front.pipeline.judging import execute
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.judging.process.writes import WriteRules
from gamma_framework.rust.plan.checkpoint import StoredCampaign
from gamma_libtest import Libtest

RUNNERS = SimpleNamespace(
    local=SimpleNamespace(rules=WriteRules(())),
    protects_files=False,
    containment="pgroup",
    sealed=False,
    memory="off",
)


class WithdrawsFlakyKills:
    def run(self, plan, verdicts, isolation, record):
        for mutant in plan.mutants:
            if isolation.flaky.intersection(verdicts[mutant.id].killed_by):
                record(mutant, Verdict(Outcome.SURVIVED))
        return StageResults()


class FindsEveryKillerFlaky:
    def run(self, plan, verdicts, isolation, record):
        for test in {test for verdict in verdicts.values() for test in verdict.killed_by}:
            isolation.mark_flaky(test)
        return StageResults()


def test_a_test_that_a_later_method_finds_flaky_loses_its_earlier_kills(tmp_path):
    for name in ("campaign.json", "verdicts.journal"):
        shutil.copy(Path(__file__).parent / "stored/1" / name, tmp_path)
    checkpoint = StoredCampaign(tmp_path).reopen({"libtest": Libtest()})
    killed = [name for name, verdict in checkpoint.verdicts().items() if verdict.killed_by]
    methods = (WithdrawsFlakyKills(), FindsEveryKillerFlaky())
    results = execute(checkpoint, methods, RUNNERS, lambda _: None)
    assert [results.verdicts[name].outcome for name in killed] == [Outcome.SURVIVED] * 3
