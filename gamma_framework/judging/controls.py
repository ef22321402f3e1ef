"""Runs tests with no mutant, for the failures that wait to become kills."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from attrs import evolve

from gamma_framework.ground.model.suite import CaseId
from gamma_framework.judging.cases import Case
from gamma_framework.judging.conditions import Fidelity
from gamma_framework.judging.requests import BuildRequest, ControlRequest, Task
from gamma_framework.judging.thresholds import ENOUGH_CONTROLS
from gamma_framework.judging.trial_source import BuildVerdictError, TrialSetting, TrialSource

# Failures wait, so that one run serves many. They wait longer if the runs are slow.
_SHORTEST_WAIT, _LONGEST_WAIT, _SHARE_OF_TIME = 1.5, 5.0, 0.1
# On a busy host, a launch alone can take 20 ms.
BATCHED_BELOW_SECONDS, _BATCH_SIZE = 0.05, 200
_LIGHT_STEPS, _LIGHT_SECONDS = 10_000, 0.008
_AddTask = Callable[[Task[Any], Callable[[Any], None]], None]
_Waiter = tuple[ControlRequest, Callable[[bool], None]]


class ControlPool:
    def __init__(self, setting: TrialSetting, cases: Iterable[Case]) -> None:
        light = (c for c in cases if c.steps < _LIGHT_STEPS and c.cpu < _LIGHT_SECONDS)
        self._light = [c for c in light if c.wall < c.cpu + _LIGHT_SECONDS and not c.runs_programs]
        self._setting, self._ledger = setting, setting.ledger
        self._waiting: list[_Waiter] = []
        self._seconds: dict[CaseId, float] = {}
        self._since = 0.0
        self._plain: list[_Waiter] = []
        self._has_plain_task = False
        self._unbatched: set[CaseId] = set()
        self._begun: dict[CaseId, list[_Waiter]] = {}
        """For each test whose runs have begun, the later failures that those may serve too."""

    def add(self, control: ControlRequest, wake: Callable[[bool], None]) -> None:
        if control.build is Fidelity.PLAIN:
            self._plain.append((control, wake))
            return
        self._since = self._since if self._waiting else time.monotonic()
        self._waiting.append((control, wake))
        self._seconds[control.test] = control.case.wall

    def start_if_due(self, add_task: _AddTask, jobs: int, is_idle: bool) -> bool:
        if self._plain and not self._has_plain_task:
            self._has_plain_task = True
            add_task(self._run_plain(), lambda _: None)
            return True
        waited = time.monotonic() - self._since
        if not self._waiting or not (is_idle or waited > _SHORTEST_WAIT):
            return False
        is_cheap = sum(self._seconds.values()) < _SHARE_OF_TIME * waited * jobs
        if not (is_idle or is_cheap or waited > _LONGEST_WAIT):
            return False
        waiting, self._waiting, self._seconds = self._waiting, [], {}
        for group in list(self._groups(waiting)):
            self._start(group, add_task, jobs)
        return True

    def _groups(self, waiting: Sequence[_Waiter]) -> Iterator[list[_Waiter]]:
        """Quick tests of one suite share a process."""
        groups: dict[tuple[CaseId, bool, bool], dict[CaseId, list[_Waiter]]] = {}
        for control, wake in waiting:
            if not (runs := self._ledger.missing_passes(control)):
                wake(True)
                continue
            if control.test in self._begun and control.build is not Fidelity.PLAIN:
                self._begun[control.test].append((control, wake))
                continue
            is_batched = self._is_batched(control)
            key = control.case.runnable.id if is_batched else control.test, is_batched, runs > 1
            groups.setdefault(key, {}).setdefault(control.test, []).append((control, wake))
        for tests in (list(by_test.values()) for by_test in groups.values()):
            for start in range(0, len(tests), _BATCH_SIZE):
                yield [waiter for own in tests[start : start + _BATCH_SIZE] for waiter in own]

    def _is_batched(self, control: ControlRequest) -> bool:
        case, tests = control.case, self._ledger.tests
        is_quick = case.measured and case.wall < BATCHED_BELOW_SECONDS and case.passed_alone
        is_part = case.id.name and not (case.runnable.suite.separate or case.after)
        needs = tests.needs(control.build).of(case.runnable, [case.id])
        is_apart = case.id in self._unbatched or tests.company(case.runnable, [case.id])
        writes = tests.of(case.id, control.build).writes_outside
        return bool(is_quick and is_part) and not (needs or is_apart or writes)

    def _wanted(self, group: Sequence[_Waiter]) -> tuple[list[ControlRequest], int]:
        """For each test, a control that serves all its failures, and the most runs of any."""
        merged: dict[CaseId, ControlRequest] = {}
        for control, _ in group:
            other = merged.setdefault(control.test, control)
            since, total = max(control.since, other.since), max(control.total, other.total)
            merged[control.test] = evolve(control, since=since, total=total)
        return list(merged.values()), max(map(self._ledger.missing_passes, merged.values()))

    def _start(self, group: list[_Waiter], add_task: _AddTask, jobs: int) -> None:
        controls, runs = self._wanted(group)
        if runs > 1 and self._is_batched(first := controls[0]):
            # Tests that cost next to nothing come along, since they may kill later.
            own, suite = {control.test for control in controls}, first.case.runnable
            light = (case for case in self._light if case.runnable is suite and case.id not in own)
            more = (ControlRequest(c, c.id, first.build, -1, ENOUGH_CONTROLS) for c in light)
            new = filter(self._ledger.missing_passes, more)
            controls += list(filter(self._is_batched, new))[: _BATCH_SIZE - len(controls)]
        results: list[bool] = []
        shares = min(runs, jobs)
        begun = [c.test for c in controls if runs > 1 and c.test not in self._begun]
        self._begun |= {test: [] for test in begun}

        def end(ran: bool) -> None:
            results.append(ran)
            if len(results) < shares:
                return
            for _, wake in group:
                wake(all(results))
            for control, wake in (waiter for test in begun for waiter in self._begun.pop(test)):
                self.add(control, wake)

        for share in range(shares):
            add_task(self._run(controls, (runs + share) // shares), end)

    def _run_plain(self) -> Task[None]:
        """Each build of the unedited code serves all the failures that wait by then."""
        yield BuildRequest(Fidelity.PLAIN)
        while self._plain:
            waiting, self._plain = self._plain, []
            for group in self._groups(waiting):
                ran = False
                with contextlib.suppress(BuildVerdictError):
                    ran = yield from self._run(*self._wanted(group))
                for _, wake in group:
                    wake(ran)
        self._has_plain_task = False

    def _run(self, controls: Sequence[ControlRequest], runs: int) -> Task[bool]:
        """Ends early after a failure, which the ledger or a later group then explains."""
        trials = TrialSource(self._setting, controls[0].build)
        for _ in range(runs):
            if not (cases := [c.case for c in controls if self._ledger.missing_passes(c)]):
                break
            seen = yield from trials.control(cases, may_optimise=True)
            if len(cases) > 1 and not seen.is_full_pass:
                # One test may fail only after another, so a batch proves nothing against either.
                self._unbatched.update(seen.failing or seen.tests)
                break
            if seen.no_result:
                return False
        return True
