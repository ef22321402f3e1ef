"""Gives every mutant of a plan its verdict: puts the builds under one scheduler, and runs it."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from attrs import evolve, frozen

from gamma_framework.api import RemoteExecutor
from gamma_framework.front.pipeline.preview import Preview
from gamma_framework.ground.model.events import Judged, Listener, Progress, Status
from gamma_framework.ground.model.results import StageResults
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.verdict import Outcome, Result, Verdict
from gamma_framework.judging.builds import BuildQueue
from gamma_framework.judging.conditions import Fidelity
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.killer_hints import KillerHints
from gamma_framework.judging.mutant_plan import MutantPlan
from gamma_framework.judging.order import interleaved
from gamma_framework.judging.positive_control import check_positive_control
from gamma_framework.judging.process.protection import require_watched
from gamma_framework.judging.runners import Runners
from gamma_framework.judging.search import Decision
from gamma_framework.judging.sweep import Sweep
from gamma_framework.judging.time_budget import TimeBudget
from gamma_framework.judging.time_spent import TimeSpent
from gamma_framework.judging.trial_source import TrialSetting
from gamma_framework.judging.verdicts import combine, may_yet_be_killed
from gamma_framework.rust.builds.guarded import GuardedSuites
from gamma_framework.rust.builds.lane import Lane
from gamma_framework.rust.builds.optimised import OptimisedBuild
from gamma_framework.rust.builds.plain import PlainBuilds
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.plan.checkpoint import Checkpoint
from gamma_framework.rust.reuse.source_index import MARKER_COUNT
from gamma_framework.rust.reuse.sweep_reuse import SweepReuse
from gamma_framework.rust.reuse.verdict_reuse import VerdictReuse


class Stopped(KeyboardInterrupt):
    """Ctrl-C or the time budget has ended the work. `results` has only the final verdicts."""

    def __init__(self, results: StageResults, has_more_tests: bool) -> None:
        verdicts = results.verdicts.items()
        kept = {name: v for name, v in verdicts if not (has_more_tests and may_yet_be_killed(v))}
        self.results = evolve(results, verdicts=kept)


@frozen
class JudgingTools:
    runners: Runners
    builder: Callable[[], Builder]
    """A resumed campaign asks Cargo only if something has to be built."""
    killer_hints: KillerHints
    emit: Listener
    preview: Preview | None = None
    time_budget: TimeBudget | None = None
    reuse: VerdictReuse | None = None
    may_optimise: bool = False
    """Whether the scratch copy still holds the plan's guards, so that it can be built again."""
    keeps_order: bool = False
    """Whether the plan's first mutants are the most urgent."""


def judge_plan(checkpoint: Checkpoint, tools: JudgingTools) -> StageResults:
    plan, rules, is_stopped = checkpoint.plan, tools.runners.local.rules, False
    with contextlib.closing(checkpoint.file):
        # Between two package sets the plan has no build, and its mutants have been tried already.
        if not plan.has_build:
            return plan.known
        rules.learn(plan.tests.writes)
        rules.set_builds(plan.tests.builds)
        rules.add_read_only(plan.tests.read_only)
        require_watched(rules, plan.tests.runnables)
        judging = _PlanJudging(checkpoint, tools)
        try:
            with judging.plain.closing():
                judging.run()
            if tools.preview:
                tools.preview.stop()
        except KeyboardInterrupt:
            is_stopped = True
    if is_stopped and tools.preview:
        with contextlib.suppress(KeyboardInterrupt):
            tools.preview.stop()
    if is_stopped or (tools.time_budget and tools.time_budget.is_over):
        raise Stopped(judging.results(), bool(plan.scope.later_package_sets))
    return judging.results()


class _PlanJudging:
    def __init__(self, checkpoint: Checkpoint, tools: JudgingTools) -> None:
        self._plan = plan = checkpoint.plan
        self._ledger = ledger = checkpoint.file.ledger
        self._tools, runners, self._started = tools, tools.runners, time.monotonic()
        self._mutants = {m.id: m for m in plan.mutants if m.id not in plan.known.verdicts}
        self._guarded = GuardedSuites(plan, checkpoint.cache, tools.killer_hints)
        self.scheduler = scheduler = runners.scheduler(ledger, self._guarded.tree)
        self._file, self._share_begun = checkpoint.file, 0.0
        self._remote = runners.executor if isinstance(runners.executor, RemoteExecutor) else None
        self._reuse = SweepReuse(tools.reuse, plan, ledger) if tools.reuse else None
        functions = MARKER_COUNT if self._reuse else 0
        self._setting = TrialSetting(ledger, runners.budgets, functions, not tools.time_budget)
        self._spent = TimeSpent(plan.tests.baseline)
        self._guard_used = 0.0
        self._shown: dict[str, Verdict] = {}

        def new_lane(builder: Builder, place: int) -> Lane:
            mutants, sources = list(self._mutants.values()), plan.description.sources
            return Lane(builder, runners, sources, mutants, plan.tests.packages, None, place)

        self.plain = PlainBuilds(tools.builder, new_lane, self._mutants, runners, scheduler)
        self._optimised = None
        # Only on Linux can a test be seen not to read a clock.
        if tools.may_optimise and not self._remote and sys.platform == "linux":
            self._optimised = OptimisedBuild(tools.builder(), plan, self._guarded, runners)
            scheduler.builds[Fidelity.OPTIMISED] = BuildQueue(self._optimised)
            ledger.on_entry.append(self._optimised.watch)
        ledger.on_verdict.append(self._show)

    def run(self) -> None:
        ledger, guarded, activations = self._ledger, self._guarded, self._plan.guards.activations
        if reuse := self._reuse:
            for name in [name for name in self._mutants if name not in ledger.verdicts]:
                reuse.recall(self._mutants[name], self._plan_of(name))
        waiting = [name for name in self._mutants if name not in ledger.verdicts]
        with_guard = [name for name in waiting if name in activations]
        if self._remote and activations:
            self._tools.emit(Status("Shipping", "the build to the workers"))
            guarded.ship(self._remote, self._tools.runners)
        if with_guard:
            sites = {activations[name].site: self._mutants[name] for name in with_guard}
            reaching = {c: activations[m.id] for m in sites.values() for c in guarded.reaching(m)}
            check_positive_control(reaching, self._plan.tests.runnables, self.scheduler)
        self.scheduler.on_tick = self._tick
        sweep = Sweep(self.scheduler, self._setting, guarded.suites, self._plan_of, self._review)
        list(sweep.run(self._in_order(with_guard, [n for n in waiting if n not in activations])))

    def results(self) -> StageResults:
        ledger, runners, plain = self._ledger, self._tools.runners, self.plain
        count = counted(len(plain.asked_for), "mutant")
        if plain.failure:
            ledger.note(f"{count} could not be judged in the rebuild lane: {plain.failure}")
        elif plain.asked_for:
            self._tools.emit(Status("Tried", f"{count} as plain edits"))
        for note in self._remote.notes if self._remote else ():
            ledger.note(note)
        statistics = evolve(
            runners.statistics(ledger.tests.needs(Fidelity.GUARDED).by_test.values()),
            phases=self._phases(),
            launches=self.scheduler.launches,
            spent=self._spent.by_outcome,
            spared=self._spent.spared,
        )
        return self._found() + StageResults(statistics=statistics)

    def _found(self) -> StageResults:
        ledger, plan, plain = self._ledger, self._plan, self.plain
        known = {**plan.known.verdicts, **ledger.verdicts}
        verdicts = {name: self._overall(name, verdict) for name, verdict in known.items()}
        files = {own.id: own.suite.file for own in plan.tests.runnables}
        named = {test for verdict in verdicts.values() for test in verdict.covered_by}
        tests = {**self._guarded.tests, **plain.tests}
        unlisted = named - tests.keys() - plan.known.tests.keys()
        tests |= {test: files.get(test.whole_suite, "") for test in unlisted}
        notes, costs = tuple(ledger.notes), self._spent.costs
        return plan.known + StageResults(verdicts, notes=notes, tests=tests, costs=costs)

    def _phases(self) -> dict[str, float]:
        """The phases overlap. The lane gets only the time after the last verdict of a guard."""
        now = time.monotonic()
        optimising = self._optimised.seconds if self._optimised else 0.0
        lane = max(0.001, now - max(self.plain.began, self._guard_used)) if self.plain.began else 0
        sweep = max(0.001, now - self._started - optimising - lane)
        phases = {"optimising": optimising, "sweep": sweep, "lane": lane}
        return {name: seconds for name, seconds in phases.items() if seconds}

    def _in_order(self, with_guard: Sequence[str], others: Sequence[str]) -> Iterator[str]:
        """Code that no test reaches comes first, so that it is known at once."""
        budget, mutants = self._tools.time_budget, self._mutants
        free = {name for name in with_guard if self._guarded.needs_no_trial(mutants[name])}
        yield from (name for name in with_guard if name in free)
        tried = [name for name in with_guard if name not in free]
        names: Iterable[str] = (
            tried if self._tools.keeps_order else interleaved(tried, self.scheduler.capacity)
        )
        if budget:
            names = budget.in_time(tried, set(filter(self._ledger.entries, tried)))
        # Their builds overlap the other trials, unless time may run out.
        yield from () if budget else others
        for begun, name in enumerate(names, 1):
            seconds, left = budget.seconds_left if budget else math.inf, len(tried) - begun
            self._share_begun = begun / len(tried)
            if self._optimised and self._optimised.begins_to_pay(begun, left, seconds):
                # The next slow trial asks for the build, and the others wait for it.
                self._setting.optimised.update(dict.fromkeys(self._optimised.suite_ids))
            yield name
        yield from others if budget and not budget.is_over else ()

    def _tick(self) -> None:
        self._file.flush(if_due=True)
        # Until the last set of packages, another test may yet kill any survivor.
        if self._tools.preview and not self._plan.scope.later_package_sets:
            self._tools.preview.update(self._plan, self._found, self._share_begun)

    def _plan_of(self, name: str) -> MutantPlan:
        return self._guarded.plan_of(self._mutants[name])

    def _review(self, mutant: MutantPlan, decision: Decision, entries: Sequence[Entry]) -> Verdict:
        verdict, entries = decision.verdict, [seen for seen in entries if seen.started]
        self._guard_used = self._guard_used if decision.is_plain else time.monotonic()
        if self._reuse:
            verdict = self._reuse.record(self._mutants[mutant.id], decision, entries)
        if not verdict.reused_from:
            self._spent.add(verdict.outcome, entries)
        return verdict

    def _overall(self, name: str, verdict: Verdict) -> Verdict:
        earlier = self._plan.earlier_verdicts.get(name)
        return combine(earlier, verdict) if earlier else verdict

    def _show(self, name: str, verdict: Verdict | None) -> None:
        emit, budget = self._tools.emit, self._tools.time_budget
        if verdict is None or self._shown.get(name) == verdict:
            return
        self._shown[name] = verdict
        if not (self._plan.scope.later_package_sets and may_yet_be_killed(verdict)):
            emit(Judged(Result(self._mutants[name], self._overall(name, verdict))))
        done, left = len(self._ledger.verdicts), budget.seconds_left if budget else None
        # Unreached code takes no time, and so says nothing of how long the rest will take.
        if verdict.outcome is not Outcome.UNCOVERED:
            emit(Progress("Judging", done, len(self._mutants), left))
