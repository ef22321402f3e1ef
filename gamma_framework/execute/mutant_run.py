"""Chooses the trials of one mutant, each from the results so far. It does no I/O."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence

from attrs import define, evolve, field

from gamma_framework.decide.from_tests import Observation
from gamma_framework.execute.kills import without_flakiness
from gamma_framework.execute.optimised_trials import OptimisedTrials
from gamma_framework.execute.shared_state import may_hide_a_failure, suites_to_run_whole
from gamma_framework.execute.splitting import BUSY, split, with_tests_first
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.traces import ended_while_reading
from gamma_framework.ground.model.trial import Activation, Expected, Limits, Need, Purpose, Stop
from gamma_framework.ground.model.writes import Writes
from gamma_framework.trials.budgets import Budgets
from gamma_framework.trials.cases import Case
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.requests import Concurrency, Request, RunnableSuite, TrialSequence

_TRIES_TO_REACH = 6
_TRIES_AFTER_EARLY_FAILURE = 2
# SIGSEGV, and the access violation and stack overflow of Windows, each as minus an exit code.
_SEGFAULTS = frozenset((11, 2**32 - 0xC0000005, 2**32 - 0xC00000FD))
# A suite runs whole in place of its tests only if they take this long.
_LONG_SECONDS = 1.0
_SHARE_FOR_SINGLES = 0.05
_STEPS_TO_OVERFLOW = 100
_MORE_STEPS_WITH_ROOM = 4


@define
class MutantRun:
    activation: Activation
    budgets: Budgets
    isolation: IsolationPolicy
    unmutated_costs: dict[tuple[CaseId, ...], Case | None]
    """For cases that the baseline did not run: what they cost, or `None` if they are red."""
    learn: Callable[[Activation, Iterable[CaseId]], None]
    """Called as soon as a test fails, so that other mutants need not wait for its second try."""
    whole_suites: Mapping[RunnableSuite, Case] = field(factory=dict)
    traced: range = range(0)
    function_count: int = 0
    optimised: OptimisedTrials | None = None
    observations: list[Observation] = field(factory=list)
    earlier_hangs: Sequence[Observation] = ()
    """The trials of an earlier run in which one test exceeded a limit, and which still hold."""
    kill: tuple[Case, Request, Observation] | None = None
    repeats: int = 0
    """How often the last trial failed again when it was repeated."""
    failed_early: list[Case] = field(factory=list)
    """The tests that failed before they reached the mutant."""
    overruled: list[Observation] = field(factory=list)
    """The failures that a later trial replaced. They count against the test, not the mutant."""
    failing_suites: list[Observation] = field(factory=list)
    """The whole suites that ran to show that a test does not fail only when alone."""
    _passing: dict[Case, bool] = field(factory=dict)
    _has_hung: bool = False

    def run(
        self, batches: Sequence[Sequence[Case]], reaching: Sequence[Case]
    ) -> TrialSequence[None]:
        """`reaching` are the cases that were seen to reach the site, if only on some runs.

        `observations` may already hold passes from an earlier run, which are not repeated.
        """
        passed = {case for seen in self.observations for case in seen.cases}
        untried = [
            [c for c in batch if passed.isdisjoint((c.id, c.runnable.case("")))]
            if passed
            else batch
            for batch in batches
        ]
        stops = {seen.cases[0]: seen.evidence.stop for seen in self.earlier_hangs}
        suspects = {c: stops[c.id] for batch in untried for c in batch if stops and c.id in stops}
        if suspects:
            untried = [[case for case in batch if case not in suspects] for batch in untried]
        yield from self._run_batches(filter(None, untried), suspects)
        for _ in range(_TRIES_TO_REACH):
            if not (missed := self._yet_to_reach(reaching)):
                break
            yield from self._run_batches(([case] for case in missed), {})
        if not any(seen.kills or seen.exceeds_a_limit for seen in self.observations):
            yield from self._run_whole_suites([case for batch in batches for case in batch])

    def _yet_to_reach(self, reaching: Sequence[Case]) -> Sequence[Case]:
        """All of them, if none has run the mutant. A sampled test has to run it in any event."""
        if any(s.kills or s.exceeds_a_limit or s.no_result for s in self.observations):
            return []
        ran = {case for seen in self.observations if seen.evidence.activated for case in seen.cases}
        if not ran and all(seen.passed for seen in self.observations):
            return reaching
        return [c for c in reaching if c.sampled and ran.isdisjoint((c.id, c.runnable.case("")))]

    def _run_batches(
        self, batches: Iterable[Sequence[Case]], suspects: dict[Case, Stop | None]
    ) -> TrialSequence[None]:
        """Runs every test under quick limits, adding to `suspects` those that hang."""
        waiting = deque(with_tests_first(batches, self.isolation))
        tried_whole: set[RunnableSuite] = set()
        while waiting:
            runnable = waiting[0][0].runnable
            if runnable not in tried_whole and self._whole_costs_less(runnable, waiting):
                tried_whole.add(runnable)
                waiting = yield from self._after_whole(runnable, waiting)
                continue
            batch = []
            for case in waiting.popleft():
                # A part of a suite would otherwise get the limits of the whole.
                is_part = case.measured and not (case.passed_alone or case.unmapped)
                known = (yield from self._measure_unmutated(case)) if is_part else case
                batch += [known] if known else []
            if not batch:
                continue
            was_offline = not self.isolation.connects(batch[0].id)
            seen = yield from self._try(batch, self.budgets.quick(batch))
            if seen.kills:
                return
            if was_offline and len(batch) == 1 and seen.evidence.usage.writes.refused_connections:
                # It may connect with no mutant too, though the baseline did not show that.
                yield from self._measure_unmutated(batch[0])
                if self.isolation.connects(batch[0].id):
                    self.observations.remove(seen)
                    waiting.extendleft(reversed([*with_tests_first([batch], self.isolation)]))
                    continue
            if not seen.passed or seen.facts.cut_short:
                stuck, rest = split(batch, seen)
                suspects |= dict.fromkeys(stuck, seen.evidence.stop)
                waiting.extendleft(reversed(rest))
        yield from self._confirm_hang(suspects)

    def _confirm_hang(self, suspects: Mapping[Case, Stop | None]) -> TrialSequence[None]:
        known = {seen.cases[0]: seen for seen in self.earlier_hangs if seen.exceeds_a_limit}
        # Cheapest first by count and not by time, so that the order is the same on every run.
        for case in sorted(suspects, key=lambda case: (case.steps, not case.id.name, case.id)):
            if case.id in known:
                self.observations.append(known[case.id])
                return
            if case.measured and suspects[case] in BUSY:
                seen = yield from self._try([case], self.budgets.proving(case))
                if seen.kills or seen.exceeds_a_limit:
                    return
            seen = yield from self._try([case], self.budgets.final(case), final=True)
            if case.runnable.shrinks and seen.exceeds_a_limit and _may_be_shrinking(seen):
                seen = yield from self._try([case], self.budgets.shrinking(case), final=True)
            if seen.kills or seen.exceeds_a_limit:
                return

    def _whole_costs_less(self, runnable: RunnableSuite, waiting: Iterable[Sequence[Case]]) -> bool:
        """Whether to run the suite whole in place of its remaining tests, once a few have run."""
        whole = self.whole_suites.get(runnable)
        if whole is None or whole.unmapped or whole.after or not whole.measured:
            return False
        if self.isolation.has_unequal_rights(runnable):
            return False
        cost = max(whole.cpu, whole.wall, _LONG_SECONDS)
        if sum(seen.evidence.wall for seen in self.observations) < _SHARE_FOR_SINGLES * cost:
            return False
        rest = sum(case.wall for batch in waiting for case in batch if case.runnable is runnable)
        # Tests that share state run whole in the end anyway, unless one of them kills first.
        is_cheaper = rest > (cost / 2 if runnable.shares_state else cost)
        return is_cheaper and not self.isolation.runs_alone(Request(runnable, None, Limits()))

    def _after_whole(
        self, runnable: RunnableSuite, waiting: Iterable[Sequence[Case]]
    ) -> TrialSequence[deque[Sequence[Case]]]:
        """Runs a suite whole, and gives what is still to run. Any test that failed goes first."""
        whole = self.whole_suites[runnable]
        request = self._request([whole], self.budgets.quick([whole]), False)
        seen = yield from self._launch([whole], request)
        if seen.passed and seen.evidence.activated and not seen.facts.cut_short:
            self.observations.append(evolve(seen, for_shared_state=True))
            return deque(batch for batch in waiting if batch[0].runnable is not runnable)
        if seen.failed:
            self.overruled.append(seen)
        failed = [[case] for batch in waiting for case in batch if case.id in seen.failing]
        rest = ([case for case in batch if case.id not in seen.failing] for batch in waiting)
        return deque([*failed, *filter(None, rest)])

    def _run_whole_suites(self, cases: Sequence[Case]) -> TrialSequence[None]:
        """Under `cargo test`, a test can fail on state that another left under the mutant."""
        for whole in suites_to_run_whole(self.observations, cases, self.whole_suites):
            seen = yield from self._try([whole], self.budgets.quick([whole]), for_shared_state=True)
            if seen.evidence.stop:
                seen = yield from self._try(
                    [whole], self.budgets.final(whole), True, for_shared_state=True
                )
            if seen.kills or seen.exceeds_a_limit:
                return

    def _try(
        self,
        batch: Sequence[Case],
        limits: Limits,
        final: bool = False,
        for_shared_state: bool = False,
    ) -> TrialSequence[Observation]:
        case, request = batch[0], self._request(batch, limits, final)
        request = self.isolation.after_its_tests(request, self.observations)
        seen = yield from self._traced(batch, request)
        self.repeats = int(seen.fails_optimised)
        if case.passed_alone and len(batch) == 1:
            seen = yield from self._after_early_failure(case, request, seen)
        if case.unmapped and not final:
            seen = evolve(seen, provisional=True)
        if seen.kills:
            self.learn(self.activation, seen.cases)
        seen = yield from self._repeat_in_isolation(case, request, seen)
        seen = yield from without_flakiness(self.isolation, request, seen)
        if (seen.kills or seen.exceeds_a_limit) and not case.passed_alone:
            seen = yield from self._check_unmutated(case, seen)
        if len(batch) == 1 and not seen.provisional and not (for_shared_state and seen.passed):
            seen = yield from self._with_plain_stack(case, request, seen)
        if seen.kills and case.id.name and (yield from self._suite_passes(case)):
            seen = evolve(seen, not_due_to_mutant=True)
        if for_shared_state:
            # The tests that reach the mutant have all passed, so a flaky one adds no doubt.
            seen = evolve(
                seen,
                for_shared_state=True,
                flaky=False,
                not_due_to_mutant=seen.not_due_to_mutant or seen.flaky,
            )
        self.observations.append(seen)
        if seen.kills:
            self.kill = case, request, seen
        return seen

    def _traced(self, batch: Sequence[Case], request: Request) -> TrialSequence[Observation]:
        """Only a first try is traced, so that no repeat or search for a cycle depends on it."""
        is_first = not (request.final or request.limits.seeks_cycle or request.after)
        # Traces explain survivors, and a mutant that has hung a test seldom is one.
        is_wanted = self.traced and is_first and not self._has_hung
        if is_wanted and all(case.trace is not None for case in batch):
            seen = yield from self._launch(batch, evolve(request, traced=self.traced))
            # A trace reads results, and a mutant may return a bad pointer that no test would use.
            if not (seen.failed and ended_while_reading(seen.evidence.trace)):
                return seen
        return (yield from self._launch(batch, request))

    def _launch(self, batch: Sequence[Case], request: Request) -> TrialSequence[Observation]:
        if self.optimised is None:
            return (yield request)
        seen = yield from self.optimised.run(batch, request, self._has_hung)
        self._has_hung |= seen.evidence.stop in BUSY
        return seen

    def _after_early_failure(
        self, case: Case, request: Request, seen: Observation
    ) -> TrialSequence[Observation]:
        """Tries a test again if it failed before it reached the mutant."""
        for _ in range(_TRIES_AFTER_EARLY_FAILURE):
            if not seen.failed or seen.evidence.activated:
                break
            self.failed_early.append(case)
            seen = yield evolve(
                request, concurrency=Concurrency.NONE if seen.in_parallel else Concurrency.ANY
            )
        return seen

    def _request(self, batch: Sequence[Case], limits: Limits, final: bool) -> Request:
        case = batch[0]
        expected = Expected(
            case.exit_code if len(batch) == 1 else None,
            sum(case.cpu for case in batch),
            sum(case.wall for case in batch),
            max(case.memory for case in batch),
        )
        names = case.names and tuple(case.id.name for case in batch)
        after = tuple(self.budgets.request(c, Purpose.MUTANT, self.activation) for c in case.after)
        request = Request(case.runnable, names, limits, final, self.activation, after=after)
        shown = Need.OUTPUT if final and case.runnable.shrinks else Need.NOTHING
        return evolve(request, expected=expected, needs=shown, function_count=self.function_count)

    def _repeat_in_isolation(
        self, case: Case, request: Request, first: Observation
    ) -> TrialSequence[Observation]:
        if (concurrency := self.isolation.second_try(case.runnable, first)) is None:
            return first
        if self.optimised and first.fails_optimised:
            request = self.optimised.for_check(request)
        seen = yield evolve(
            request, concurrency=concurrency, doubted_kill=first if first.kills else None
        )
        if seen is first:
            return first
        if seen.kills:
            self.isolation.count_repeated_kill(case.id)
            self.repeats += 1
            return evolve(seen, fails_optimised=first.fails_optimised)
        self.overruled.append(first)
        if not (
            case.stable_coverage
            and (case.runnable.uses_io or first.evidence.usage.writes != Writes())
        ):
            # A test with random input fails by chance, not because of the tests beside it.
            self.isolation.reset_trust(case.id)
        elif seen.passed and not self.isolation.is_flaky(first):
            self.isolation.record_unrelated_failure(case.runnable, first)
        return seen

    def _check_unmutated(self, case: Case, seen: Observation) -> TrialSequence[Observation]:
        """Checks that a test passes with no mutant, if the baseline never ran it in this way."""
        if (yield from self._measure_unmutated(case)):
            return seen
        if _key(case) in self.unmutated_costs and not case.after:
            self.isolation.note(f"{case.id} is red with no mutant, so it kills nothing")
        return evolve(seen, not_due_to_mutant=True)

    def _with_plain_stack(
        self, case: Case, request: Request, seen: Observation
    ) -> TrialSequence[Observation]:
        """Guards make frames larger, so the plain edit may overflow later than this build does."""
        steps, large = seen.evidence.steps, Need.LARGE_STACK in self.isolation.needs_of(request)
        if large:
            went_further = seen.passed and seen.evidence.activated and steps > case.steps
            return evolve(seen, stack_matters=True) if went_further else seen
        # A test may keep the output of its child to itself, and a thread from C prints nothing.
        segfault = not _SEGFAULTS.isdisjoint((seen.facts.signal, -(seen.evidence.exit_code or 0)))
        unseen = (segfault or case.runnable.uses_io) and steps > case.steps + _STEPS_TO_OVERFLOW
        if not (seen.kills and (seen.overflowed or unseen)):
            return seen
        roomy = evolve(request, limits=self.budgets.final(case), needs=Need.LARGE_STACK)
        again = yield roomy
        # A thread that sets its own size gets no more, and overflows at the same step.
        no_room = again.overflowed and again.evidence.steps < _MORE_STEPS_WITH_ROOM * steps
        self.repeats += again.kills
        return seen if again.kills and not no_room else evolve(seen, stack_matters=True)

    def _suite_passes(self, case: Case) -> TrialSequence[bool]:
        """A test that fails alone can pass on the state that another has left."""
        if (whole := self.whole_suites.get(case.runnable)) is None or not may_hide_a_failure(whole):
            return False
        if whole not in self._passing:
            seen = yield self._request([whole], self.budgets.quick([whole]), False)
            self._passing[whole] = seen.passed
            self.failing_suites += [] if seen.passed else [seen]
        return self._passing[whole]

    def _measure_unmutated(self, case: Case) -> TrialSequence[Case | None]:
        if (key := _key(case)) not in self.unmutated_costs:
            request = self.budgets.request(case, Purpose.CONTROL)
            seen = yield evolve(request, concurrency=Concurrency.OTHERS)
            if not seen.passed:
                seen = yield evolve(request, concurrency=Concurrency.NONE)
            if seen.no_result:
                self.observations.append(seen)
                return None
            cost = seen.evidence
            measured = evolve(
                case, steps=cost.steps, cpu=cost.usage.cpu, wall=cost.wall, passed_alone=True
            )
            self.unmutated_costs[key] = measured if seen.passed else None
        return self.unmutated_costs[key]


def _key(case: Case) -> tuple[CaseId, ...]:
    return (*(earlier.id for earlier in case.after), case.id)


def _may_be_shrinking(seen: Observation) -> bool:
    """It has panicked and gone on, or it waits between its steps as a busy loop would not."""
    stop, output = seen.evidence.stop, seen.evidence.output
    return stop is Stop.WALL or (stop is Stop.CPU and b"panicked at" in output)
