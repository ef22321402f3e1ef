"""Judges mutants with no guard: each is written into the source, built and tested."""

from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain

from attrs import evolve, frozen

from gamma_framework.decide.from_tests import Observation, decide_rebuilt, stops_compiling
from gamma_framework.execute.confirmation import Confirmation
from gamma_framework.execute.kills import Kill, KillStatus, verdict_if_unconfirmed
from gamma_framework.execute.rebuild_tests import PlainTests, Tried, run_on_clean_tree
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.ground.model.without_tests import (
    NOT_COMPILED,
    edit_no_longer_fits,
    stopped_build,
)
from gamma_framework.judging.runners import Runners
from gamma_framework.rust.baseline.suites import SuiteCollector
from gamma_framework.rust.builds.plain_edits import (
    PlainEdits,
    RebuildResult,
    RebuildUnavailable,
    stale_reason,
)
from gamma_framework.rust.cargo.messages import BuildOutput
from gamma_framework.rust.cargo.protected_tools import ToolStoppedError
from gamma_framework.trials.budgets import Budgets
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import RunnableSuite

# Each check costs a build of the unedited code.
_KILLS_PER_CHECK = 10

OCCASIONAL_KILL = "the test fails on only some runs with the edit, and on none without it"


class UneditedTestsFail(RebuildUnavailable):
    def __init__(self, cases: Sequence[CaseId], suites: Sequence[RunnableSuite]) -> None:
        super().__init__(
            "the tests fail, even with no mutant",
            detail="\n".join(sorted(map(str, cases))),
            help="repeat the options and test arguments that the run had, such as "
            "`-- --skip NAME`, or make `cargo test` pass",
        )
        self.cases, self.suites = cases, suites


@frozen
class _RebuildKill:
    mutant: Mutant
    rebuilt: RebuildResult


class RebuildRunner:
    def __init__(
        self,
        collector: SuiteCollector,
        edits: PlainEdits,
        runners: Runners,
        isolation: IsolationPolicy,
        budgets: Budgets,
        suites: Collection[tuple[str, str]] | None,
    ) -> None:
        """Builds and tests the unedited copy. Only `suites` judge, by package and name."""
        self._collector = collector
        self.edits = edits
        # What the tests needed of a build with guards says nothing about this one.
        isolation = evolve(isolation, needs={})
        self._plain = PlainTests(collector, runners, isolation, budgets, suites)
        self._confirmation = Confirmation[_RebuildKill](isolation, budgets)
        self._may_respell: Collection[str] = ()
        build = edits.build_original()
        for runnables, dispatcher in self._plain.stages(build, collector.harnesses):
            if red := self._plain.measure(runnables, dispatcher):
                raise UneditedTestsFail(red, runnables)
        cases = self._plain.costs.values()
        self.tests = {case.id: case.runnable.suite.file for case in cases}
        # A harness with nothing to launch may still have a doctest that only has to compile.
        launching = (case.runnable.harness_name for case in cases)
        self._harnesses = list(dict.fromkeys((*launching, *collector.harnesses)))

    def judge_all(
        self,
        mutants: Sequence[Mutant],
        likely: Mapping[str, Collection[CaseId]] | None = None,
        may_respell: Collection[str] = (),
    ) -> Iterator[tuple[Mutant, RebuildResult]]:
        """Yields a kill only once it is confirmed. A later result replaces an earlier one.

        `likely` has, by mutant id, the tests that killed it in a campaign. Such a test goes first
        where a hang makes the tests run one by one, and gets more runs if it passes.
        The mutants in `may_respell` have compiled under a guard, and may need another spelling.
        """
        self._may_respell = may_respell
        waiting, held = deque(mutants), 0
        confirmed: list[Kill[_RebuildKill]] = []
        withdrawals: Counter[str] = Counter()
        while waiting:
            mutant = waiting.popleft()
            if rebuilt := self._judge(mutant, (likely or {}).get(mutant.id, ())):
                yield mutant, rebuilt
            else:
                held += 1
            if not held or (waiting and held < _KILLS_PER_CHECK):
                continue
            held = 0
            for kill in self._check_kills():
                mutant = kill.key.mutant
                if kill.status is KillStatus.NOT_WITHDRAWN:
                    confirmed.append(kill)
                    yield mutant, kill.key.rebuilt
                elif verdict := verdict_if_unconfirmed(kill, withdrawals[mutant.id]):
                    yield mutant, RebuildResult(verdict, kill.key.rebuilt.output)
                else:
                    withdrawals[mutant.id] += 1
                    waiting.append(mutant)
            for kill in list(filter(self._confirmation.explains_away, confirmed)):
                confirmed.remove(kill)
                waiting.append(kill.key.mutant)

    def _check_kills(self) -> list[Kill[_RebuildKill]]:
        kills: list[Kill[_RebuildKill]] = []
        waiting = self._confirmation.waiting
        harnesses = dict.fromkeys(case.runnable.harness_name for case in waiting)
        for runnables, dispatcher in self._plain.stages(self.edits.build_original(), harnesses):
            cases = [c for g in runnables for c in self._plain.cases(g, ("", *g.suite.cases))]
            kills += chain.from_iterable(dispatcher.run(self._confirmation.checks(cases)))
        return kills

    def _judge(self, mutant: Mutant, likely: Collection[CaseId]) -> RebuildResult | None:
        """`None` for a kill that waits to be confirmed."""
        root = self._collector.scratch.root
        if reason := stale_reason(mutant, root):
            return RebuildResult(edit_no_longer_fits(reason))
        original = (root / mutant.file).read_bytes()
        with self.edits.built(mutant, mutant.id in self._may_respell) as build:
            if isinstance(build, RebuildResult):
                return build
            try:
                rebuilt = self._test(mutant, build, likely)
            except ToolStoppedError as error:
                return RebuildResult(stopped_build(error.stop))
            has_survived = rebuilt and rebuilt.verdict.outcome is Outcome.SURVIVED
            if has_survived and mutant.conditions and not self.edits.is_compiled(mutant, original):
                return RebuildResult(NOT_COMPILED)
            return rebuilt

    def _test(
        self, mutant: Mutant, build: BuildOutput, likely: Collection[CaseId]
    ) -> RebuildResult | None:
        observations = []
        for runnables, dispatcher in self._plain.stages(build, self._harnesses):
            own = [
                g
                for g in runnables
                if self._collector.judging_tests.shared or g.suite.package == mutant.package
            ]
            for runnable in own:
                for name, text in runnable.suite.broken.items():
                    self.tests[runnable.case(name)] = runnable.suite.file
                    return RebuildResult(stops_compiling(runnable.case(name)), text)
            for case, request, seen in self._plain.run(own, dispatcher, likely):
                observations.append(seen)
                if seen.kills:
                    kill = Kill(_RebuildKill(mutant, _rebuilt([seen])), case, request, seen)
                    run_on_clean_tree(self._confirmation.repeat(kill), dispatcher)
                    if kill.status is KillStatus.WITHDRAWN and case.id in likely:
                        self._hold_occasional(mutant, (case, request, seen))
                    else:
                        self._confirmation.hold(evolve(kill, repeatable=False))
                    return None
            if failure := self._plain.first_failure(own, dispatcher, likely):
                self._hold_occasional(mutant, failure)
                return None
        return _rebuilt(observations)

    def _hold_occasional(self, mutant: Mutant, failure: Tried) -> None:
        """For a test that fails only on some runs. It kills if it never fails with no edit."""
        case, request, seen = failure
        rebuilt = _rebuilt([seen])
        rebuilt = evolve(rebuilt, verdict=evolve(rebuilt.verdict, reason=OCCASIONAL_KILL))
        self._confirmation.doubt(case)
        self._confirmation.hold(
            Kill(_RebuildKill(mutant, rebuilt), case, request, seen, repeatable=False)
        )


def _rebuilt(observations: Sequence[Observation]) -> RebuildResult:
    verdict = decide_rebuilt(observations)
    final = [seen for seen in observations if seen.final or seen.kills]
    shown = [seen for seen in final if not seen.passed][:1] or final
    return RebuildResult(
        verdict, "".join(s.evidence.output.decode(errors="replace") for s in shown)
    )
