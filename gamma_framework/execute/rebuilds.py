"""Judges mutants with no guard: each is written into the source, built and tested."""

import time
from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.baseline.suites import SuiteCollector
from gamma_framework.cargo.messages import BuildOutput
from gamma_framework.decide.from_tests import Observation, decide_rebuilt, stops_compiling
from gamma_framework.decide.without_tests import (
    BREAKS_BUILD_SCRIPT,
    BREAKS_MACRO_USERS,
    BUILD_FAILED_ELSEWHERE,
    BUILD_WAS_REFUSED,
    NOT_COMPILED,
    edit_no_longer_fits,
    stopped_build,
)
from gamma_framework.execute.confirmation import Confirmation
from gamma_framework.execute.kills import Kill, KillStatus, verdict_if_unconfirmed
from gamma_framework.execute.rebuild_tests import PlainTests, Tried, run_on_clean_tree
from gamma_framework.instrument.blame import (
    DENIED_LINTS,
    LONG_EVALUATION,
    allowed_lints,
    rejected_by,
)
from gamma_framework.model.digest import digest
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.suite import CaseId
from gamma_framework.model.trial import Stop
from gamma_framework.model.verdict import Outcome, Verdict
from gamma_framework.process.environment import ENDS_LONG_EVALUATION
from gamma_framework.process.protected_tools import ProtectedTools, ToolStoppedError
from gamma_framework.trials.budgets import Budgets
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.runners import Runners
from gamma_framework.workspace import files

# Each check costs a build of the unedited code.
_KILLS_PER_CHECK = 10
_BUILD_MEMORY = 4 << 30
_BUILD_FACTOR, _SHORTEST_BUILD = 3, 20.0

OCCASIONAL_KILL = "the test fails on only some runs with the edit, and on none without it"


@frozen
class RebuildResult:
    verdict: Verdict
    output: str = ""
    """What the compiler or the deciding tests printed."""


def stale_reason(mutant: Mutant, root: Path) -> str | None:
    """Why the edit no longer fits the file under `root`, or `None` if it fits."""
    path = root / mutant.file
    if not path.resolve().is_relative_to(root.resolve()):
        return f"{mutant.file} is outside the workspace"
    if not path.is_file():
        return f"{mutant.file} is gone"
    source = path.read_bytes()
    if digest(source) != mutant.digest:
        return f"{mutant.file} has changed since this mutant was found"
    if source[mutant.span.start : mutant.span.end] != mutant.original.encode():
        return f"its bytes in {mutant.file} are not the text that it replaces"
    return None


class RebuildUnavailable(CampaignError):  # noqa: N818
    """The unedited code does not build, or its tests fail."""


@frozen
class _RebuildKill:
    mutant: Mutant
    rebuilt: RebuildResult


class RebuildRunner:
    def __init__(
        self,
        collector: SuiteCollector,
        tools: ProtectedTools,
        runners: Runners,
        isolation: IsolationPolicy,
        budgets: Budgets,
        suites: Collection[tuple[str, str]] | None,
        run_by_compiler: Collection[str],
    ) -> None:
        """Builds and tests the unedited copy. Only `suites` judge, by package and name.

        `run_by_compiler` names the packages that proc macros are made of.
        """
        self._collector = collector
        self._tools = tools
        # What the tests needed of a build with guards says nothing about this one.
        isolation = evolve(isolation, needs={})
        self._plain = PlainTests(collector, runners, isolation, budgets, suites)
        self._confirmation = Confirmation[_RebuildKill](isolation, budgets)
        self._run_by_compiler = run_by_compiler
        self._build_seconds = _SHORTEST_BUILD
        self._timed_files: set[str] = set()
        build = self._timed_build()
        self._lints = Counter(diagnostic.code for diagnostic in build.diagnostics)
        # The attribute goes on a constant, which may be in another file than the mutant.
        self._allowed = allowed_lints(collector.scratch.other_rust(())) & {LONG_EVALUATION}
        self._allowed |= self._lints.keys() & {LONG_EVALUATION}
        for runnables, dispatcher in self._plain.stages(build, collector.harnesses):
            if red := self._plain.measure(runnables, dispatcher):
                raise RebuildUnavailable(
                    "the tests fail, even with no mutant",
                    detail="\n".join(sorted(map(str, red))),
                    help="repeat the options and test arguments that the run had, such as "
                    "`-- --skip NAME`, or make `cargo test` pass",
                )
        cases = self._plain.costs.values()
        self.tests = {case.id: case.runnable.suite.file for case in cases}
        # A harness with nothing to launch may still have a doctest that only has to compile.
        launching = (case.runnable.harness_name for case in cases)
        self._harnesses = list(dict.fromkeys((*launching, *collector.harnesses)))

    def judge_all(
        self, mutants: Sequence[Mutant], likely: Mapping[str, Collection[CaseId]] | None = None
    ) -> Iterator[tuple[Mutant, RebuildResult]]:
        """Yields a kill only once it is confirmed. A later result replaces an earlier one.

        `likely` has, by mutant id, the tests that killed it in a campaign. Such a test goes first
        where a hang makes the tests run one by one, and gets more runs if it passes.
        """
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

    def _build_original(self) -> BuildOutput:
        if not (build := self._collector.driver.build()).succeeded:
            raise RebuildUnavailable(
                "the tests do not compile, even with no mutant", detail=_errors(build)
            )
        return build

    def _check_kills(self) -> list[Kill[_RebuildKill]]:
        kills: list[Kill[_RebuildKill]] = []
        waiting = self._confirmation.waiting
        harnesses = dict.fromkeys(case.runnable.harness_name for case in waiting)
        for runnables, dispatcher in self._plain.stages(self._build_original(), harnesses):
            cases = [c for g in runnables for c in self._plain.cases(g, ("", *g.suite.cases))]
            kills += chain.from_iterable(dispatcher.run(self._confirmation.checks(cases)))
        return kills

    def _judge(self, mutant: Mutant, likely: Collection[CaseId]) -> RebuildResult | None:
        """`None` for a kill that waits to be confirmed."""
        root = self._collector.scratch.root
        if reason := stale_reason(mutant, root):
            return RebuildResult(edit_no_longer_fits(reason))
        path = root / mutant.file
        original = path.read_bytes()
        try:
            with self._tools.under_mutant():
                _write_edit(path, mutant.apply(original))
                rebuilt = self._build_and_test(mutant, original, likely)
                if rebuilt and rebuilt.verdict.outcome is Outcome.SURVIVED and mutant.conditions:
                    error = evolve(mutant, replacement='compile_error!("")')
                    _write_edit(path, error.apply(original))
                    if self._collector.driver.build().succeeded:
                        return RebuildResult(NOT_COMPILED)
                return rebuilt
        except ToolStoppedError as error:
            if error.stop is not Stop.WALL or mutant.file in self._timed_files:
                return RebuildResult(stopped_build(error.stop))
        finally:
            files.write(path, original)
        # The limit may have come from a build with little to do, so this times one after an edit.
        self._timed_files.add(mutant.file)
        self._timed_build()
        return self._judge(mutant, likely)

    def _build_and_test(
        self, mutant: Mutant, original: bytes, likely: Collection[CaseId]
    ) -> RebuildResult | None:
        build = self._limited_build()
        if not build.succeeded and self._tools.was_refused:
            return RebuildResult(BUILD_WAS_REFUSED, _errors(build))
        if not build.succeeded:
            return RebuildResult(_unbuilt(mutant, build, self._run_by_compiler), _errors(build))
        counts = Counter(diagnostic.code for diagnostic in build.diagnostics) - self._lints
        denied = (counts.keys() & DENIED_LINTS) - allowed_lints([original]) - self._allowed
        for lint in (d for d in build.diagnostics if d.code in denied):
            return RebuildResult(rejected_by(lint), lint.rendered)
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

    def _timed_build(self) -> BuildOutput:
        started, build = time.monotonic(), self._build_original()
        self._build_seconds = max(self._build_seconds, _BUILD_FACTOR * (time.monotonic() - started))
        return build

    def _limited_build(self) -> BuildOutput:
        """Builds under a time and a memory limit, since the compiler itself may run the mutant."""
        driver = self._collector.driver
        flags = {} if self._allowed else {ENDS_LONG_EVALUATION: "1"}
        self._tools.memory = _BUILD_MEMORY
        try:
            return driver.build(driver.recipe.timeout or self._build_seconds, **flags)
        finally:
            self._tools.memory = None


def _rebuilt(observations: Sequence[Observation]) -> RebuildResult:
    verdict = decide_rebuilt(observations)
    final = [seen for seen in observations if seen.final or seen.kills]
    shown = [seen for seen in final if not seen.passed][:1] or final
    return RebuildResult(
        verdict, "".join(s.evidence.output.decode(errors="replace") for s in shown)
    )


def _write_edit(path: Path, content: bytes) -> None:
    files.write(path, content)
    if path.read_bytes() != content:
        raise CampaignError(f"the edit of {path.name} did not reach the disk")


def _unbuilt(mutant: Mutant, build: BuildOutput, run_by_compiler: Collection[str]) -> Verdict:
    errors = [error for error in build.errors if error.primary]
    if not errors:
        return BREAKS_BUILD_SCRIPT if build.script_failed else BUILD_FAILED_ELSEWHERE
    elsewhere = all(e.primary[0].file != mutant.file and not e.in_proc_macro for e in errors)
    # In a helper, a constant or a `macro_rules!` can also break a crate with no proc macro's part.
    in_helper = mutant.package in run_by_compiler and mutant.generation == 1
    if elsewhere and (mutant.in_proc_macro or in_helper):
        return BREAKS_MACRO_USERS
    return rejected_by(errors[0])


def _errors(build: BuildOutput) -> str:
    return "".join(error.rendered for error in build.errors).strip() or build.stderr
