"""The judge: from the ledger, it gives a mutant's next trial, and in the end its verdict.

It does no I/O and changes nothing. Each `yield` asks the scheduler for a trial, a build or a
control (a run with no mutant), and is sent the answer once the ledger has it.

A failing test becomes a kill in `Judge.settle`, if all of these hold:

1. The conditions cannot explain the failure. Otherwise the trial runs again, one step nearer to
   `cargo test` (`_more_faithful`).
2. The mutant's code ran, nothing was refused, and the test is not known to be flaky.
3. The guards cannot explain it, by their use of the stack or their place (`_is_due_to_guards`).
4. The test also fails on what earlier tests of its suite leave behind (`_passes_in_suite`).
5. The test passes with no mutant after the failure, and does not fail by chance (`_is_confirmed`).
6. No trial beside it used a file or a port that tests share. Otherwise it runs again apart.

A test that a limit stops has not failed, and kills nothing. If a killer later proves unreliable,
the ledger withdraws the kill, and the mutant comes here again.
`search.py` chooses which tests to settle, and `thresholds.py` has the numbers.
"""

from collections.abc import Sequence
from enum import IntEnum, auto

from attrs import define, evolve

from gamma_framework.ground.model.traces import ended_while_reading
from gamma_framework.ground.model.trial import Need, Stop
from gamma_framework.judging import thresholds
from gamma_framework.judging.cases import Case
from gamma_framework.judging.conditions import Company, Conditions, Fidelity, Patience
from gamma_framework.judging.controls import BATCHED_BELOW_SECONDS
from gamma_framework.judging.entry import BUSY, Entry
from gamma_framework.judging.mutant_plan import MutantPlan
from gamma_framework.judging.requests import ControlRequest, Task
from gamma_framework.judging.suite_state import SuiteState
from gamma_framework.judging.trial_source import (
    MANY_STEPS,
    SLOW_SECONDS,
    TrialSetting,
    TrialSource,
)

_QUICK = Conditions(patience=Patience.QUICK)
_RUNAWAYS = (*BUSY, Stop.CYCLE, Stop.MEMORY, Stop.LEAK)
# A test that may be flaky gets all its controls if they take no longer than this, so it is named.
_SECONDS_TO_FIND_FLAKINESS = 30


class Answer(IntEnum):
    """What one test has said of a mutant. Of a mutant's answers, the first here decides."""

    KILLED = auto()
    NO_RESULT = auto()
    REFUSED = auto()
    NEEDS_PLAIN_EDIT = auto()
    RAN_AWAY = auto()
    FLAKY = auto()
    FAILS_NOW_AND_THEN = auto()
    FAILED_EARLY = auto()
    """It failed or was stopped before it reached the mutant."""
    PASSED = auto()
    NOTHING = auto()
    """It was stopped too soon to tell, or it fails only when it runs alone."""


@define
class Judge:
    """Of one mutant, in the build of `trials`."""

    mutant: MutantPlan
    setting: TrialSetting
    suites: SuiteState
    trials: TrialSource
    has_hung: bool = False

    def settle(
        self, case: Case, conditions: Conditions, share: float = 1.0
    ) -> Task[tuple[Answer, Entry]]:
        """Runs one test, or one suite, until it is clear what it says of the mutant."""
        ledger, answer = self.setting.ledger, Answer.FLAKY
        for _ in range(thresholds.MOST_FAILURES):
            seen = yield from self.run([case], conditions, share)
            if seen.no_result or seen.was_refused or not seen.failed:
                return self.answer_to(case, seen), seen
            if not seen.evidence.activated:
                answer = Answer.FAILED_EARLY
                yield from self._look_for_flakiness(case)
            elif not ledger.tests.blamed(seen):
                if ledger.tests.is_red(seen.tests[0], self.trials.build):
                    return Answer.NOTHING, seen
                answer = Answer.FLAKY
            elif (yield from self._is_due_to_guards(case, seen)):
                return Answer.NEEDS_PLAIN_EDIT, seen
            elif (passes := (yield from self._passes_in_suite(case))) is not False:
                return Answer.NOTHING if passes else Answer.NO_RESULT, seen
            elif (is_confirmed := (yield from self._is_confirmed(case, seen))) is None:
                return Answer.NO_RESULT, seen
            elif not is_confirmed:
                answer = Answer.FAILS_NOW_AND_THEN
            elif ledger.is_disturbed(seen):
                conditions = conditions._replace(company=_quieter(seen))
            else:
                return Answer.KILLED, seen
        return answer, seen

    def answer_to(self, case: Case, seen: Entry) -> Answer:
        """For a trial that is no candidate for a kill."""
        evidence = seen.evidence
        if evidence.stop is Stop.FAULT:
            return Answer.NO_RESULT
        if seen.was_refused:
            return Answer.REFUSED
        if seen.outside_signal:
            return Answer.FLAKY if len(seen.tests) == 1 else Answer.NOTHING
        if seen.ran_away:
            return Answer.RAN_AWAY
        if not seen.passed:
            is_early = seen.is_final and not evidence.activated
            return Answer.FAILED_EARLY if is_early else Answer.NOTHING
        # A test that needs more stack for the guards may have had too much for the mutant.
        needs = self.setting.ledger.tests.needs(self.trials.build).of(case.runnable, seen.tests)
        went_further = evidence.activated and evidence.steps > case.steps and len(seen.tests) == 1
        is_deeper = Need.LARGE_STACK in needs and went_further and case in self.mutant.cases
        return Answer.NEEDS_PLAIN_EDIT if is_deeper else Answer.PASSED

    def run(self, cases: Sequence[Case], conditions: Conditions, share: float = 1.0) -> Task[Entry]:
        """Runs tests as cheaply as may serve, and again while the conditions raise a doubt."""
        conditions, signals = (yield from self._cheapest(cases, conditions)), 0
        while True:
            seen = yield from self.trials.run(cases, conditions, share)
            self.has_hung |= seen.evidence.stop in (*BUSY, Stop.CYCLE)
            if seen.outside_signal and (signals := signals + 1) < thresholds.TRIES:
                continue
            if (next_conditions := self._more_faithful(cases, seen)) is None:
                return seen
            conditions = next_conditions._replace(patience=conditions.patience)

    def _cheapest(self, cases: Sequence[Case], conditions: Conditions) -> Task[Conditions]:
        first, ledger = cases[0], self.setting.ledger
        is_long = conditions.patience >= Patience.SHARE or sum(c.steps for c in cases) >= MANY_STEPS
        is_slow = is_long or any(case.cpu >= SLOW_SECONDS for case in cases)
        is_long_batch = len(cases) > 1 and conditions.patience >= Patience.SHARE
        may_optimise = is_slow and not (conditions.needs or is_long_batch)
        is_optimised = may_optimise and (yield from self.trials.may_optimise(cases))
        # Traces explain survivors, and a mutant that has hung a test seldom is one.
        is_traced = conditions.patience is Patience.QUICK and not (self.has_hung or first.after)
        was_disturbed = len(cases) == 1 and self.mutant.id in ledger.disturbed
        build = Fidelity.OPTIMISED if is_optimised else self.trials.build
        company = max(conditions.company, Company.APART if was_disturbed else Company.ANY)
        is_traced = is_traced and all(case.trace is not None for case in cases)
        return conditions._replace(build=build, company=company, is_traced=is_traced)

    def _more_faithful(self, cases: Sequence[Case], seen: Entry) -> Conditions | None:
        """The conditions for another try, if the present ones may have decided how it ended."""
        conditions, evidence, ledger = seen.conditions, seen.evidence, self.setting.ledger
        if conditions.is_traced and seen.failed and ended_while_reading(evidence.trace):
            # A trace reads results, and a mutant may return a bad pointer that no test would use.
            return conditions._replace(is_traced=False)
        if seen.is_optimised:
            must_reach = any(case.id.name and case.stable_coverage for case in cases)
            is_usable = (seen.passed or evidence.stop in _RUNAWAYS) and not seen.is_too_fast
            if not is_usable or (must_reach and not evidence.activated):
                return conditions._replace(build=Fidelity.GUARDED)
        if seen.had_own_copy and evidence.usage.writes.refused:
            return conditions._replace(company=Company.ALONE)
        if len(cases) > 1 or seen.passed or seen.no_result:
            return None
        if seen.in_parallel and seen.failed and not evidence.activated:
            return conditions._replace(company=Company.ALONE)
        if seen.is_final and evidence.stop in (Stop.WALL, Stop.STALL) and ledger.is_disturbed(seen):
            # It may have waited for a lock that another trial held.
            return conditions._replace(company=_quieter(seen))
        past = ledger.tests.of(cases[0].id, self.trials.build)
        if seen.failed and past.writes_outside and not conditions.resets_files:
            # It may have failed on a file that an earlier mutant damaged.
            return conditions._replace(resets_files=True)
        return None

    def _is_due_to_guards(self, case: Case, failure: Entry) -> Task[bool]:
        """Guards make stack frames larger, and a copy of a function is on other lines."""
        mutant, evidence = self.mutant, failure.evidence
        if self.trials.build is Fidelity.PLAIN:
            return False
        # A test may keep the output of its child to itself, and a thread from C prints nothing.
        may_be_silent = failure.crashed or evidence.ran_in_child
        went_further = evidence.steps > case.steps + thresholds.STEPS_TO_OVERFLOW
        needs = self.setting.ledger.tests.needs(Fidelity.GUARDED).of(case.runnable, [case.id])
        is_suspect = failure.overflowed or (may_be_silent and went_further)
        if is_suspect and Need.LARGE_STACK not in needs:
            roomy = failure.conditions._replace(patience=Patience.FINAL, needs=Need.LARGE_STACK)
            again = yield from self.trials.run([case], roomy._replace(is_traced=False))
            # A thread that sets its own size gets no more, and overflows at the same step.
            enough = thresholds.MORE_STEPS_WITH_ROOM * evidence.steps
            if not again.failed or (again.overflowed and again.evidence.steps < enough):
                return True
        if mutant.unedited_copy is None:
            return False
        name = f"unedited {mutant.unedited_copy}"
        known = [e for e in self.setting.ledger.entries(name) if e.tests == failure.tests]
        if not known:
            unedited = TrialSource(self.setting, Fidelity.GUARDED, name, mutant.unedited_copy)
            known.append((yield from unedited.run([case], Conditions(counts=False))))
        return not known[0].passed

    def _passes_in_suite(self, case: Case) -> Task[bool | None]:
        """Whether a test that has failed alone passes on what earlier tests leave behind.

        It is `None` if a run was not possible.
        """
        earlier = self.suites.earlier_tests(case) if case.id.name else ()
        if earlier == ():
            return False
        whole = self.suites.wholes[case.runnable.id]
        for seen in self.setting.ledger.entries(self.mutant.id):
            is_alike = seen.tests == (whole.id,) and seen.conditions.build is self.trials.build
            if is_alike and (seen.is_full_pass or case.id in seen.failing):
                # Another test may have ended the process with status 0 after this one had failed.
                return bool(seen.result_of(case.id))
        if earlier and case.id in (yield from self.run([*earlier, case], _QUICK)).failing:
            return False
        seen = yield from self.run([whole], Conditions())
        before = earlier or [part for part in whole.parts() if part.id < case.id]
        how = Conditions() if earlier else _QUICK
        # Each test that hangs or ends the process before this one has run is left out in turn.
        while before and seen.result_of(case.id) is None and not seen.no_result:
            rest = [other for other in before if other.id.name != seen.facts.running]
            if len(seen.tests) > 1 and len(rest) == len(before):
                break
            seen, before = (yield from self.run([*rest, case], how)), rest
        return None if seen.no_result else bool(seen.result_of(case.id))

    def _is_confirmed(self, case: Case, failure: Entry) -> Task[bool | None]:
        """Whether the mutant, and not chance, made the test fail. `None` if a run was not possible.

        Either the test has passed many controls, or it fails again a few times, whichever costs
        less. The more it had passed before the failure, the fewer repeats it needs.
        """
        ledger, build, test = self.setting.ledger, self.trials.build, failure.tests[0]
        past = ledger.tests.of(test, build)
        control = ControlRequest(case, test, build, failure.ended)
        if case.wall < BATCHED_BELOW_SECONDS and self._missing_repeats(failure) > 0:
            # This shows how little a pass costs, among those of other quick tests.
            control = evolve(control, total=max(0, past.controls + 1))
        # A control of a plain edit needs a build, so there it comes after the repeats.
        if build is not Fidelity.PLAIN and not (yield from self._wait_for(control)):
            return None
        while ledger.tests.blamed(failure) and (repeats := self._missing_repeats(failure)) > 0:
            each = past.pass_seconds or failure.evidence.wall
            controls = (thresholds.ENOUGH_CONTROLS - past.controls) * each
            # As many failures again may come, unless passes on other mutants make repeats needless.
            ahead = min(2, (thresholds.ENOUGH_CONTROLS / (1 + failure.earlier_passes) - 1) / 4)
            if build is not Fidelity.PLAIN and controls <= repeats * past.failure_seconds * ahead:
                control = evolve(control, total=thresholds.ENOUGH_CONTROLS)
                if not (yield from self._wait_for(control)):
                    return None
                continue
            again = yield from self.trials.run([case], self._to_repeat(failure))
            if again.no_result:
                return None
            if not again.repeats(failure):
                yield from self._look_for_flakiness(case)
                return False
        if not (yield from self._wait_for(control)):
            return None
        return bool(ledger.tests.blamed(failure)) and self._missing_repeats(failure) <= 0

    def _missing_repeats(self, failure: Entry) -> int:
        """How many more times it must fail: none if it is trusted, and more if it has wavered.

        A test wavers when it both fails and passes on one mutant.
        """
        past = self.setting.ledger.tests.of(failure.tests[0], self.trials.build)
        if past.is_trusted:
            return 0
        passes = 0 if past.wavers else failure.earlier_passes
        wanted = thresholds.MOST_REPEATS + past.wavers - passes // thresholds.PASSES_PER_REPEAT
        return wanted - (len(self._failures_in_a_row(failure)) - 1)

    def _failures_in_a_row(self, failure: Entry) -> list[Entry]:
        """Those of its test on this mutant, since the test last did anything else."""
        own = [e for e in self.setting.ledger.entries(self.mutant.id) if e.tests == failure.tests]
        own = [e for e in own if e.is_plain == failure.is_plain]
        last = max((n for n, e in enumerate(own) if not e.repeats(failure)), default=-1)
        return own[last + 1 :]

    def _to_repeat(self, failure: Entry) -> Conditions:
        """A failure that the optimised build has shown too is repeated there."""
        optimised = (e for e in self._failures_in_a_row(failure) if e.is_optimised)
        is_cheap = any(not seen.overflowed for seen in optimised)
        build = Fidelity.OPTIMISED if is_cheap else failure.conditions.build
        return failure.conditions._replace(build=build, is_traced=False)

    def _look_for_flakiness(self, case: Case) -> Task[None]:
        total, now = thresholds.ENOUGH_CONTROLS, self.setting.ledger.clock
        total = total if case.measured and case.wall * total < _SECONDS_TO_FIND_FLAKINESS else 0
        yield from self._wait_for(ControlRequest(case, case.id, self.trials.build, now, total))

    def _wait_for(self, control: ControlRequest) -> Task[bool]:
        """Waits until the test has passed as asked, or is shown to kill nothing."""
        for _ in range(thresholds.MOST_FAILURES):
            if self.setting.ledger.missing_passes(control) and not (yield control):
                return False
        return not self.setting.ledger.missing_passes(control)


def _quieter(seen: Entry) -> Company:
    return Company.APART if seen.conditions.company < Company.APART else Company.ALONE
