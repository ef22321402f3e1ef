"""Takes one mutant through its tests, from the cheapest trials to the slowest. It does no I/O."""

from collections import deque
from collections.abc import Iterable, Sequence

from attrs import evolve, frozen

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import Need, Stop
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.judging import thresholds, verdicts
from gamma_framework.judging.cases import Case
from gamma_framework.judging.conditions import Conditions, Fidelity, Patience
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.judge import Answer, Judge
from gamma_framework.judging.mutant_plan import MutantPlan, ProbeFindings
from gamma_framework.judging.order import Ranking, split
from gamma_framework.judging.requests import EVERY_HARNESS, Postponement, Task
from gamma_framework.judging.suite_state import SuiteState
from gamma_framework.judging.trial_source import BuildVerdictError, TrialSetting, TrialSource


@frozen
class Decision:
    verdict: Verdict
    killing: Entry | None = None
    is_plain: bool = False
    """Whether a plain edit gave it."""


def judge_mutant(
    mutant: MutantPlan, setting: TrialSetting, suites: SuiteState, ranking: Ranking
) -> Task[Decision]:
    """By its guard if that can tell, and otherwise as a plain edit."""
    name, at = mutant.id, mutant.activation
    if at is None:
        return (yield from _as_plain_edit(mutant, setting))
    traced = mutant.tracing.sites if mutant.tracing else range(0)
    trials = TrialSource(setting, Fidelity.GUARDED, name, at, mutant.time_factor, traced)
    needed, probe = mutant.tests_to_run()
    others = [case for case in mutant.varying_tests if case not in mutant.cases]
    search = _Search(Judge(mutant, setting, suites, trials), ranking)
    batches = ranking.batches(mutant, needed, probe.may_differ_in) + ranking.batches(mutant, others)
    yield from search.run(batches, needed)
    verdict = search.verdict([case.id for case in mutant.cases], probe)
    if verdict is None or (verdict.outcome.undetected and mutant.rebuilt_if_undetected):
        return (yield from _as_plain_edit(mutant, setting))
    if verdict.outcome.undetected and mutant.plain_tests:
        plain = yield from _as_plain_edit(mutant, setting, mutant.plain_tests)
        if plain.verdict.outcome is Outcome.KILLED:
            return plain
    return Decision(verdict, search.killing)


def _as_plain_edit(
    mutant: MutantPlan, setting: TrialSetting, only: Sequence[CaseId] = ()
) -> Task[Decision]:
    trials = TrialSource(setting, Fidelity.PLAIN, mutant.id, time_factor=mutant.time_factor)
    try:
        known = (suites := (yield from trials.offer()).tests).cases
        cases = [c for c in known.values() if not c.id.name or c.runnable.suite.separate]
        if only:
            found = (known.get(test) or known.get(test.whole_suite) for test in only)
            cases = list(dict.fromkeys(filter(None, found)))
        cases = [c for c in cases if c.id.package == mutant.package or not mutant.own_tests_only]
        search = _Search(Judge(mutant, setting, suites, trials), Ranking(()))
        yield from search.run([[case] for case in cases], ())
        # A test may only have to compile, and a mutant may be in code that this build leaves out.
        if not (search.killing or (only and known.keys() >= {*only})):
            yield from trials.offer(EVERY_HARNESS)
    except BuildVerdictError as settled:
        return Decision(settled.verdict, is_plain=True)
    return Decision(verdicts.of_plain_edit(search.answers, search.killers()), search.killing, True)


class _Search:
    def __init__(self, judge: Judge, ranking: Ranking) -> None:
        self._ranking = ranking
        self._judge, self._mutant, self._suites = judge, judge.mutant, judge.suites
        self._ledger, self._build = judge.setting.ledger, judge.trials.build
        self._is_guarded = self._build is Fidelity.GUARDED
        self._needs = self._ledger.tests.needs(self._build)
        self.answers: list[tuple[Answer, Entry]] = []
        self.killing: Entry | None = None
        self._slow: dict[Case, Entry] = {}
        """The tests that the quick limits stopped, and the suites that failed as a whole."""
        for seen in self._ledger.entries(judge.mutant.id) if self._is_guarded else ():
            needs = (self._needs.by_test.get(t, Need.NOTHING) for t in (seen.suite, *seen.tests))
            if seen.is_full_pass and not any(Need.LARGE_STACK in own for own in needs):
                self.answers.append((Answer.PASSED, seen))
            elif seen.ran_away:
                self.answers.append((Answer.RAN_AWAY, seen))

    def run(self, batches: Iterable[Sequence[Case]], reaching: Sequence[Case]) -> Task[None]:
        """`reaching` are the tests that were seen to reach the mutant, if only on some runs."""
        # A suite that has hung may still hide a test that fails.
        done = {t for _, seen in self.answers for t in seen.tests if seen.passed or t.name}
        if done:
            batches = [[c for c in b if done.isdisjoint((c.id, c.runnable.id))] for b in batches]
        yield from self._run_quickly(filter(None, batches))
        for _ in range(thresholds.TRIES_TO_REACH):
            if not (missed := self._yet_to_reach(reaching)):
                break
            yield from self._run_quickly([case] for case in missed)
        reported = filter(None, map(self._suites.cases.get, self._mutant.reported_killers))
        for case in [*reported] * thresholds.REPORTED_KILLER_RUNS:
            # A test with random input may miss a bug in one run.
            if not self._has(Answer.KILLED, Answer.RAN_AWAY):
                yield from self._settle(case, Patience.FINAL)
        if not self._has(Answer.KILLED, Answer.RAN_AWAY):
            # Under `cargo test`, a test can fail on state that another has left.
            known, entries = len(self.answers), self._ledger.entries(self._mutant.id)
            own = [seen for seen in entries if seen.is_plain != self._is_guarded]
            for whole in self._suites.to_run_whole(own):
                if not (self.killing or (yield from self._passes_in_place_of(whole, own))):
                    yield from self._run_quickly([[whole]])
            # The tests that reach the mutant have all passed, so a flaky one adds no doubt.
            self.answers[known:] = [a for a in self.answers[known:] if a[0] is not Answer.FLAKY]

    def _passes_in_place_of(self, whole: Case, entries: Sequence[Entry]) -> Task[bool]:
        if not (few := self._suites.in_place_of(whole, entries)):
            return False
        seen = yield from self._judge.run(few, Conditions(patience=Patience.QUICK))
        is_apart = seen.evidence.activated_only_in_children or not seen.evidence.activated
        return seen.is_full_pass and is_apart

    def killers(self) -> tuple[CaseId, ...]:
        return self._ledger.tests.blamed(self.killing) if self.killing else ()

    def verdict(self, covered_by: Sequence[CaseId], probe: ProbeFindings) -> Verdict | None:
        varying = {case.id for case in self._mutant.varying_tests}
        singles = (s for _, s in self.answers if s.evidence.activated and len(s.tests) == 1)
        reaching = (s.tests[0] for s in singles if s.tests[0].name or s.tests[0] in varying)
        covering = tuple(dict.fromkeys((*covered_by, *reaching, *self.killers())))
        return verdicts.of_guard(self.answers, self.killers(), covering, probe)

    def _has(self, *answers: Answer) -> bool:
        return any(answer in answers for answer, _ in self.answers)

    def _yet_to_reach(self, reaching: Sequence[Case]) -> Sequence[Case]:
        """All of them, if none has run the mutant. A sampled test has to run it in any event."""
        if self._has(Answer.KILLED, Answer.RAN_AWAY, Answer.NO_RESULT, Answer.FLAKY):
            return []
        ran = {test for _, seen in self.answers if seen.evidence.activated for test in seen.tests}
        if not ran and all(seen.passed for _, seen in self.answers):
            return reaching
        return [c for c in reaching if c.sampled and ran.isdisjoint((c.id, c.runnable.id))]

    def _run_quickly(self, batches: Iterable[Sequence[Case]]) -> Task[None]:
        """Every test runs under the quick limits before any slow one gets more time."""
        waiting = deque(own for batch in batches for own in self._with_tests_first(batch))
        tried_whole, spent = set[CaseId](), 0.0
        while waiting and not self.killing:
            runnable, suite, parts = waiting[0][0].runnable, waiting[0][0].runnable.id, None
            whole, is_unequal = self._suites.wholes.get(suite), self._needs.unequal(runnable)
            may_run_whole = not (suite in tried_whole or self._judge.has_hung or is_unequal)
            follows = suite in self._suites.with_state
            if (
                whole
                and may_run_whole
                and self._ranking.whole_costs_less(whole, waiting, spent, follows)
            ):
                tried_whole.add(suite)
                parts = [case for batch in waiting for case in batch if case.runnable.id == suite]
                waiting = deque([[whole], *(b for b in waiting if b[0].runnable.id != suite)])
            if not (batch := (yield from self._measured(waiting.popleft()))):
                continue
            first, was_offline = batch[0], not self._needs.connects(batch[0].id)
            # Only a test that fails by itself kills, so a failure of several is only a hint.
            if len(batch) == 1 and (first.is_one_test or not (parts or first.unmapped)):
                seen = yield from self._settle(first, Patience.QUICK)
            else:
                seen = yield from self._judge.run(batch, self._conditions(first, Patience.QUICK))
                self.answers.append((self._judge.answer_to(first, seen), seen))
            spent += seen.evidence.wall
            if was_offline and len(batch) == 1 and seen.evidence.usage.writes.refused_connections:
                # It may connect with no mutant too, though the baseline did not show that.
                if self._is_guarded:
                    yield from self._judge.trials.control(batch)
                if self._needs.connects(first.id):
                    self.answers.pop()
                    waiting.extendleft(reversed(self._with_tests_first(batch)))
                    continue
            if not seen.passed or seen.facts.cut_short:
                waiting.extendleft(reversed(self._after_bad_end(batch, seen, parts)))
        yield from self._run_slow_tests()

    def _after_bad_end(
        self, batch: Sequence[Case], seen: Entry, parts: Sequence[Case] | None
    ) -> list[list[Case]]:
        """Notes the slow tests, and gives the smaller trials that are still to run."""
        first, is_open = batch[0], self.answers[-1][0] is Answer.NOTHING
        if len(batch) > 1:
            parts = batch
        elif is_open and (seen.evidence.stop or parts or first.unmapped):
            self._slow[first] = seen
        if parts is None:
            # In a whole suite, one test that hangs or exits can hide another that fails.
            is_hiding = seen.facts.cut_short or seen.evidence.stop or (first.unmapped and is_open)
            found = first.parts() if is_hiding and seen.evidence.stop is not Stop.FAULT else ()
            known = self._suites.cases
            parts = [known.get(p.id, p) for p in found if p.id in known or self._is_guarded]
        return split(parts, seen)

    def _run_slow_tests(self) -> Task[None]:
        """One hang does not end the search, since another slow test may yet fail."""
        first, patience, share = self._mutant.reported_killers, Patience.FINAL, 1.0
        # By count and not by time, so that the order is the same on every run.
        slow = sorted(self._slow, key=lambda c: (not c.id.name, c.id not in first, c.steps, c.id))
        earlier, self._slow = self._slow, {}
        may_wait = self._is_guarded and self._judge.setting.postpones_hangs and not self.killing
        if may_wait and any(seen.evidence.stop for seen in earlier.values()):
            yield Postponement()
        for number, case in enumerate(slow):
            has_hung = self._has(Answer.RAN_AWAY)
            if has_hung and patience is Patience.FINAL:
                patience, share = Patience.SHARE, 1 / (len(slow) - number)
            seconds = share * thresholds.CPU_AFTER_A_HANG * self._mutant.time_factor
            quick = earlier[case].evidence
            had_its_share = quick.stop is Stop.CPU and quick.usage.cpu > seconds
            if self.killing or (has_hung and (had_its_share or not case.is_one_test)):
                continue
            seen = yield from self._settle(case, patience, share)
            if case.runnable.shrinks and seen.ran_away and not has_hung and _may_be_shrinking(seen):
                self.answers.pop()
                yield from self._settle(case, Patience.SHRINKING)

    def _settle(self, case: Case, patience: Patience, share: float = 1.0) -> Task[Entry]:
        answer, seen = yield from self._judge.settle(case, self._conditions(case, patience), share)
        is_unproved = not (case.measured or self._ledger.tests.of(case.id, self._build).unmutated)
        if answer is Answer.RAN_AWAY and is_unproved:
            control = yield from self._judge.trials.control([case])
            answer = answer if control.passed else Answer.NOTHING
        self.answers.append((answer, seen))
        self.killing = seen if answer is Answer.KILLED else self.killing
        return seen

    def _conditions(self, case: Case, patience: Patience) -> Conditions:
        """A whole suite may connect, if its tests have run singly and none was refused."""
        needs = Need.NOTHING if case.id.name else self._needs.unequal(case.runnable) & Need.NETWORK
        if needs and any(seen.was_refused or seen.evidence.stop for _, seen in self.answers):
            needs = Need.NOTHING
        return Conditions(patience=patience, needs=needs)

    def _with_tests_first(self, batch: Sequence[Case]) -> list[Sequence[Case]]:
        """Puts its tests before a whole suite in which some test has a right that others lack."""
        if batch[0].id.name or not self._needs.unequal(batch[0].runnable):
            return [batch]
        return [*([self._suites.cases.get(part.id, part)] for part in batch[0].parts()), batch]

    def _measured(self, batch: Sequence[Case]) -> Task[list[Case]]:
        """A part of a suite first runs with no mutant, to show that it passes and what it costs."""
        found, tests = [], self._ledger.tests
        for case in batch:
            if case.passed_alone or not (case.id.name and case.measured):
                found.append(case)
                continue
            past = tests.of(case.id, self._build)
            if not (past.unmutated or tests.is_red(case.id, self._build)):
                seen = yield from self._judge.trials.control([case])
                if seen.no_result:
                    self.answers.append((Answer.NO_RESULT, seen))
            if cost := past.unmutated:
                steps, cpu, wall = cost.steps, cost.usage.cpu, cost.wall
                found.append(evolve(case, steps=steps, cpu=cpu, wall=wall, passed_alone=True))
        return found


def _may_be_shrinking(seen: Entry) -> bool:
    """It has panicked and gone on, or it waits between its steps as a busy loop would not."""
    stop, output = seen.evidence.stop, seen.evidence.output
    return stop is Stop.WALL or (stop is Stop.CPU and b"panicked at" in output)
