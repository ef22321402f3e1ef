"""Checks that a test failed because of the mutant, for guards and for rebuilds alike.

A kill is confirmed when its test has since passed with no mutant, and when a test that fails one
run in ten would have shown itself. For that, either the test passes many times with no mutant, or
the kill is repeated a few times, whichever costs less. Passes under other mutants count too, once
each failure among them has been repeated. This module does no I/O.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, TypeVar

from attrs import define, evolve, field

from gamma_framework.decide.from_tests import Observation
from gamma_framework.execute.kills import Kill, KillStatus
from gamma_framework.execute.unmutated_runs import ENOUGH_PASSES, UnmutatedRuns
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.trials.budgets import Budgets
from gamma_framework.trials.cases import Case
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import Concurrency, Request, RunnableSuite, TrialSequence

T = TypeVar("T")

# Any one of n trials may be the false kill, so with r repeats one stands about
# n * 0.1 ** (r + 1) * 0.9 ** (n - 1) of the time. To keep that below 0.001, two repeats are
# enough after this many passes, and one after `ENOUGH_PASSES`.
_PASSES_FOR_TWO_REPEATS = 36
# On a busy host, a launch alone can take 20 ms.
_BATCHED_BELOW_SECONDS = 0.05
_BATCH_SIZE = 200
_MOST_SHARES = 4


@define
class Confirmation(Generic[T]):
    _isolation: IsolationPolicy
    _budgets: Budgets
    _optimise: Callable[[Request], Request] = lambda request: request
    """May move a check to an optimised build."""
    _held: dict[CaseId, list[Kill[T]]] = field(factory=dict)
    _cases: dict[CaseId, Case] = field(factory=dict)
    _mutated_passes: Counter[CaseId] = field(factory=Counter)
    """Passes under mutants, since the test's kills were last checked."""
    _passes_when_deferred: dict[CaseId, int] = field(factory=dict)
    _spent_on_repeats: defaultdict[CaseId, float] = field(factory=lambda: defaultdict(float))
    _doubted: set[CaseId] = field(factory=set)
    _unmutated: UnmutatedRuns = field(init=False)

    def __attrs_post_init__(self) -> None:
        self._unmutated = UnmutatedRuns(self._isolation, self._budgets, self._optimise)

    @property
    def waiting(self) -> Sequence[Case]:
        """The tests that may be flaky, or that have unconfirmed kills."""
        return [self._cases[test] for test in self._held]

    def due(self) -> Iterator[Case]:
        """The waiting tests to check now.

        A slow test waits while it keeps passing under mutants, since its kills then need fewer
        repeats.
        """
        for case in self.waiting:
            uncounted_passes = self._mutated_passes[case.id]
            gaining = uncounted_passes > self._passes_when_deferred.pop(case.id, 0)
            costly = (
                case.wall >= _BATCHED_BELOW_SECONDS
                and self._repeats_wanted(case, uncounted_passes) > 1
            )
            if gaining and costly and case.id not in self._doubted:
                self._passes_when_deferred[case.id] = uncounted_passes
            else:
                yield case

    def slow_and_ready(self) -> Iterator[Case]:
        """The waiting slow tests whose check is mostly one unmutated run."""
        for case in self.waiting:
            kills, uncounted_passes = self._held[case.id], self._mutated_passes[case.id]
            repeats = self._seconds_of_repeats(case, kills, uncounted_passes)
            if case.wall >= max(_BATCHED_BELOW_SECONDS, repeats):
                yield case

    def hold(self, kill: Kill[T]) -> None:
        self._cases[kill.case.id] = kill.case
        self._held.setdefault(kill.case.id, []).append(kill)

    def count_passes(self, observations: Sequence[Observation], cases: Iterable[Case]) -> None:
        """Takes all the trials of one mutant. A test that both failed and passed may be flaky."""
        complete = (seen for seen in observations if seen.passed and not seen.facts.cut_short)
        passed = {case for seen in complete for case in seen.cases}
        failed = {case for seen in observations for case in seen.failing}
        self._mutated_passes.update(passed)
        if wavering := passed & failed:
            for case in (case for case in cases if case.id in wavering):
                self._mutated_passes[case.id] = 0
                # Such a test now runs alone, where many runs of a slow one would hold up all else.
                if case.id not in self._isolation.fail_in_parallel:
                    self.doubt(case)

    def doubt(self, case: Case) -> None:
        """Schedules a check of a test whose failure the mutant may not have caused."""
        if self._unmutated.missing_passes(case):
            self._cases[case.id] = case
            self._held.setdefault(case.id, [])
            self._doubted.add(case.id)

    def explains_away(self, kill: Kill[T]) -> bool:
        """Whether its test has since proved flaky, or unsafe to run in parallel."""
        suspects = {*kill.seen.cases, *kill.seen.failing} if kill.seen.in_parallel else set()
        return self._isolation.is_flaky(kill.seen) or bool(
            suspects & self._isolation.fail_in_parallel
        )

    def extra_passes(self, jobs: int) -> Iterator[TrialSequence[object]]:
        """Unmutated runs that shorten the last checks, for when the last mutant has started.

        The passes of quick tests are shared among the jobs. A slow test gets a few more passes,
        where that spares each of its kills a repeat.
        """
        batches = self._batches(case for case in self.waiting if not case.runnable.uses_io)
        if (shares := min(jobs, _MOST_SHARES)) > 1 and len(batches) < 2 * jobs:
            yield from (self._share_of_passes(batch, shares) for batch in batches * shares)
        for case, kills in self._slow_with_repeats_to_do():
            uncounted_passes = self._mutated_passes[case.id]
            passes = self._unmutated.passes[case.id] + uncounted_passes
            levels = (0, _PASSES_FOR_TWO_REPEATS - passes, ENOUGH_PASSES - passes)
            costs = {
                runs: runs * case.wall
                + self._seconds_of_repeats(case, kills, uncounted_passes + runs)
                for runs in levels
                if runs >= 0
            }
            if runs := min(costs, key=costs.__getitem__):
                yield self._unmutated.run_one(case, runs)

    def _share_of_passes(self, batch: Sequence[Case], shares: int) -> TrialSequence[object]:
        runs = {case: self._unmutated.missing_passes(case) // shares for case in batch}
        seconds = yield from self._seconds_per_pass(batch)
        for case in batch:
            kills, uncounted_passes = self._held.get(case.id, ()), self._mutated_passes[case.id]
            if not (
                runs[case] and self._passes_cost_less(case, kills, seconds[case], uncounted_passes)
            ):
                del runs[case]
        return (yield from self._unmutated.run_each(runs))

    def repeats(self) -> Iterator[TrialSequence[None]]:
        """The repeats that `checks` would do one after another, split up for several jobs."""
        for case, kills in self._slow_with_repeats_to_do():
            yield from (self.repeat(kill, self._mutated_passes[case.id]) for kill in kills)

    def _slow_with_repeats_to_do(self) -> Iterator[tuple[Case, Sequence[Kill[T]]]]:
        for case in self.waiting:
            kills, uncounted_passes = self._held[case.id], self._mutated_passes[case.id]
            slow = case.measured and case.wall >= _BATCHED_BELOW_SECONDS
            trusted = case.id not in self._doubted and case.id not in self._isolation.flaky
            if (
                slow
                and trusted
                and not self._passes_cost_less(case, kills, case.wall, uncounted_passes)
            ):
                yield case, kills

    def checks(self, cases: Iterable[Case]) -> Iterator[TrialSequence[list[Kill[T]]]]:
        """Confirms or withdraws the kills of `cases`, which must be of the unmutated build."""
        held = {case: self._held.pop(case.id) for case in cases if case.id in self._held}
        batches = self._batches(held)
        batched = {case for batch in batches for case in batch}
        for batch in (*([case] for case in held if case not in batched), *batches):
            yield self._check({case: held[case] for case in batch})

    def _batches(self, cases: Iterable[Case]) -> list[list[Case]]:
        """Groups the quick tests that can share a process."""
        batches: dict[RunnableSuite, list[Case]] = {}
        for case in cases:
            cheap = case.measured and case.wall < _BATCHED_BELOW_SECONDS
            special = (self._unmutated.unbatched, self._isolation.serial, self._isolation.needs)
            apart = case.runnable.suite.separate or any(case.id in tests for tests in special)
            if case.id.name and cheap and not apart:
                batches.setdefault(case.runnable, []).append(case)
        return [
            own[start : start + _BATCH_SIZE]
            for own in batches.values()
            for start in range(0, len(own), _BATCH_SIZE)
        ]

    def repeat(self, kill: Kill[T], uncounted_passes: int = 0) -> TrialSequence[None]:
        """Repeats the killing trial. The more its test has passed, the fewer repeats it needs.

        `uncounted_passes` is the number of its passes under mutants that are not counted yet.
        """
        while kill.repeatable and kill.status is KillStatus.NOT_WITHDRAWN:
            request = kill.request if kill.overflows_optimised else self._optimise(kill.request)
            # Passes in the optimised build say nothing of a failure that never happens there.
            needs_optimised_repeat = request.optimised and not kill.seen.fails_optimised
            if (
                kill.repeats >= self._repeats_wanted(kill.case, uncounted_passes)
                and not needs_optimised_repeat
            ):
                return
            seen = yield request
            if request.optimised and seen.overflowed:
                kill.overflows_optimised = True
                seen = yield kill.request
            elif request.optimised:
                kill.seen = evolve(kill.seen, fails_optimised=not seen.passed)
            self._spent_on_repeats[kill.case.id] += seen.evidence.wall
            self._count_repeat(kill, seen)

    def _count_repeat(self, kill: Kill[T], again: Observation) -> None:
        kill.repeats += 1
        if again.no_result:
            kill.status = KillStatus.UNCHECKED
        elif again.passed or self._isolation.is_flaky(again):
            kill.status = KillStatus.WITHDRAWN
            self._doubted.add(kill.case.id)

    def _check(self, held: Mapping[Case, Sequence[Kill[T]]]) -> TrialSequence[list[Kill[T]]]:
        runs, seconds = {}, (yield from self._seconds_per_pass(list(held)))
        uncounted_passes = {case: self._mutated_passes.pop(case.id, 0) for case in held}
        for case, kills in held.items():
            if self._passes_cost_less(case, kills, seconds[case], uncounted_passes[case]):
                runs[case] = max(1, self._unmutated.missing_passes(case))
            else:
                runs[case] = 1
                for kill in kills:
                    yield from self.repeat(kill, uncounted_passes[case])
            if case.id in self._doubted:
                self._doubted.remove(case.id)
                runs[case] = max(runs[case], self._unmutated.runs_when_doubted(case))
                uncounted_passes[case] = 0
        no_result = yield from self._unmutated.run_each(runs)
        for case, kills in held.items():
            for kill in kills:
                if kill.repeatable and case not in no_result and not self.explains_away(kill):
                    yield from self.repeat(kill, uncounted_passes[case])
                    yield from self._repeat_on_clean_disk(kill)
                if self.explains_away(kill):
                    kill.status = KillStatus.WITHDRAWN
                elif case in no_result:
                    kill.status = KillStatus.UNCHECKED
            if all(kill.status is KillStatus.NOT_WITHDRAWN for kill in kills):
                self._unmutated.passes[case.id] += uncounted_passes[case]
        return [kill for kills in held.values() for kill in kills]

    def _seconds_per_pass(self, batch: Sequence[Case]) -> TrialSequence[dict[Case, float]]:
        """What each test adds to one run of `batch`. The quickest gives the cost of a launch."""
        launch = min(case.wall for case in batch)
        in_tests, scale = sum(case.wall - launch for case in batch), 1.0
        if in_tests and any(map(self._unmutated.missing_passes, batch)):
            # The baseline's times of quick tests are mostly noise, so the batch is timed once.
            seen = yield self._unmutated.request(batch)
            self._doubted.update(case.id for case in batch if case.id in seen.failing)
            if seen.passed:
                scale = min(1.0, max(0.0, seen.evidence.wall - launch) / in_tests)
        return {case: scale * (case.wall - launch) + launch / len(batch) for case in batch}

    def _repeats_wanted(self, case: Case, uncounted_passes: int) -> int:
        if not self._unmutated.missing_passes(case):
            return 0
        passes = self._unmutated.passes[case.id] + uncounted_passes
        return 1 + (passes < ENOUGH_PASSES) + (passes < _PASSES_FOR_TWO_REPEATS)

    def _passes_cost_less(
        self, case: Case, kills: Sequence[Kill[T]], each: float, uncounted_passes: int
    ) -> bool:
        """Whether unmutated runs cost less than repeating the kills, past repeats included."""
        repeats = self._seconds_of_repeats(case, kills, uncounted_passes)
        spent = self._spent_on_repeats[case.id] if repeats else 0
        return case.measured and each * self._unmutated.missing_passes(case) <= spent + repeats

    def _seconds_of_repeats(
        self, case: Case, kills: Sequence[Kill[T]], uncounted_passes: int
    ) -> float:
        wanted = self._repeats_wanted(case, uncounted_passes)
        return sum(max(0, wanted - kill.repeats) * kill.seen.evidence.wall for kill in kills)

    def _repeat_on_clean_disk(self, kill: Kill[T]) -> TrialSequence[None]:
        """The test may have failed on a file that an earlier mutant damaged, and then fixed it."""
        if (
            kill.status is not KillStatus.NOT_WITHDRAWN
            or kill.case.id not in self._unmutated.writers
        ):
            return
        unmutated = evolve(self._unmutated.request([kill.case]), concurrency=Concurrency.NONE)
        seen = yield unmutated
        if not seen.passed:
            seen = yield evolve(unmutated, follows=True)
        if seen.passed:
            self._count_repeat(
                kill, (yield evolve(kill.request, concurrency=Concurrency.NONE, follows=True))
            )
            # Lets the test fix what this mutant damaged, so that it is not later taken for flaky.
            yield evolve(unmutated, follows=True)
        elif seen.no_result:
            kill.status = KillStatus.UNCHECKED
        else:
            self._isolation.record_unrelated_failure(kill.case.runnable, seen)
