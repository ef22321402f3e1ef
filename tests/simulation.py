"""Seeded worlds of tests whose true verdicts are known, and a host that runs them in no time.

The real baseline, judge, ledger and scheduler run against them. Only processes and the clock are
made up.
"""

import heapq
import itertools
import random
from collections import deque
from concurrent.futures import Future
from queue import Empty
from types import SimpleNamespace
from unittest import mock

from attrs import Factory, define, evolve, frozen

from gamma_framework.api import Activation, Evidence, Facts, Launch, Limits, Stop, Suite, Usage
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.ground.model.writes import Writes
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.mutant_plan import MutantPlan
from gamma_framework.judging.scheduler import Scheduler
from gamma_framework.judging.suite_state import SuiteState
from gamma_framework.judging.sweep import Sweep
from gamma_framework.judging.trial_source import TrialSetting
from gamma_framework.rust.baseline.coverage import CoverageRunner
from gamma_framework.rust.baseline.sampling import Sampler

LAUNCH_SECONDS = 0.003
FAILS, HANGS, FAILS_LATE, ENDS_LATE, EXITS = "fails", "hangs", "fails late", "ends late", "exits"
LEAKS = "leaves state that `notices` tests fail on"
NOTICED = "fails on that state"
FAILS_UNLESS_SET_UP = "fails, unless a `sets_up` test has run in its process"
TOO_SLOW = "passes its own time limit only when optimised"
FAILS_OPTIMISED = "fails only when optimised"
TAKES_PORT = "binds the port, as it does not with no mutant"


@frozen
class SimulatedTest:
    reach: dict[int, str] = Factory(dict)
    """By mutant, what the test does under it. With an empty string it passes."""
    cpu: float = 0.0001
    sleep: float = 0.0
    chance: float = 0.0
    """How often it fails, whatever the mutant."""
    quota: int | None = None
    """It fails for good after this many runs."""
    port: bool = False
    sets_up: bool = False
    notices: bool = False


@frozen
class World:
    mutants: int
    tests: dict[str, SimulatedTest]

    def truth(self, mutant):
        """What `cargo test` gives for the edit, leaving out what fails by itself."""
        done, is_set_up, has_leaked = set(), False, False
        for _, test in sorted(self.tests.items()):
            does = test.reach.get(mutant)
            is_failure = does in (FAILS, FAILS_LATE, TOO_SLOW) or (
                does == FAILS_UNLESS_SET_UP and not is_set_up
            )
            done.add(FAILS if is_failure else NOTICED if test.notices and has_leaked else does)
            is_set_up, has_leaked = is_set_up or test.sets_up, has_leaked or does == LEAKS
        if FAILS in done:
            return Outcome.KILLED
        if HANGS in done:
            # Only a run of the whole suite shows a leak, and that would never end.
            return Outcome.TIMEOUT
        if NOTICED in done:
            return Outcome.KILLED
        return Outcome.UNCOVERED if done == {None} else Outcome.SURVIVED


def random_world(seed, flaky=False):
    """Has a few tests of each kind, among sound ones."""
    chance = random.Random(seed)
    mutants = chance.choice((3, 12, 40))

    def test(does, share=0.4, **how):
        reach = {m: chance.choice(does) for m in range(mutants) if chance.random() < share}
        cost = chance.choice(({}, {}, {}, {"cpu": 0.02}, {"cpu": 0.4}, {"sleep": 0.1}))
        return SimulatedTest(reach, **cost, **how)

    usual = ("",) * 12 + (FAILS,) * 3
    tests = [test(usual) for _ in range(chance.randint(1, 6))]
    kinds = (
        lambda: [test((*usual, HANGS, HANGS, FAILS_LATE, ENDS_LATE)) for _ in range(3)],
        lambda: [test(usual, port=True) for _ in range(2)],
        lambda: [test(("", TAKES_PORT), 0.9)],
        lambda: [test(("", TOO_SLOW, FAILS_OPTIMISED))],
        lambda: [test(("", LEAKS)), test(("",), notices=True)],
        lambda: [test(("", "", ENDS_LATE), sets_up=True), test(("", FAILS_UNLESS_SET_UP))],
    )
    tests += [own for kind in kinds if chance.random() < 0.4 for own in kind()]
    if flaky:
        tests.append(test(("",), chance.choice((0.3, 1.0)), chance=0.1))
    chance.shuffle(tests)
    return World(mutants, {f"t{number:02}": own for number, own in enumerate(tests)})


class Harness:
    def launch(self, suite, cases, serial):
        return Launch(tuple(sorted(cases or suite.cases)), ".", {})

    def read(self, suite, cases, exit_code, output):
        passed, failed, running = (tuple(part.split()) for part in output.split("|"))
        return Facts(exit_code == 0, passed, failed, *running[:1] or (None,), bool(running))


@define
class Host:
    """An executor with `jobs` workers, and the queue on which the scheduler waits for them."""

    world: World
    jobs: int
    chance: random.Random
    now: float = 0.0
    launched: list = Factory(list)
    port_free_at: float = 0.0
    runs: dict = Factory(dict)
    _queued: deque = Factory(deque)
    _ending: list = Factory(list)
    _events: deque = Factory(deque)
    _numbers: itertools.count = Factory(itertools.count)

    def monotonic(self):
        return self.now

    def submit(self, trial):
        self._queued.append((trial, future := Future()))
        self._start()
        return future

    def put(self, event):
        self._events.append(event)

    def get(self, timeout):
        if not self._events and self._ending and self._ending[0][0] <= self.now + timeout:
            self.now, _, future, evidence = heapq.heappop(self._ending)
            future.set_result(evidence)
            self._start()
        elif not self._events:
            self.now += timeout
        return self.get_nowait()

    def get_nowait(self):
        if not self._events:
            raise Empty
        return self._events.popleft()

    def _start(self):
        while self._queued and len(self._ending) < self.jobs:
            trial, future = self._queued.popleft()
            self.launched.append(trial)
            evidence = self._run(trial)
            heapq.heappush(
                self._ending, (self.now + evidence.wall, next(self._numbers), future, evidence)
            )

    def _run(self, trial):
        mutant, limits = trial.activation.site if trial.activation else None, trial.limits
        is_optimised = "RUST_MIN_STACK" in trial.launch.env
        passed, failed, running, stop, state, reached = [], [], "", None, set(), set()
        cpu, wall, steps, is_taken, uses_port = (
            0.001,
            LAUNCH_SECONDS,
            0,
            self.port_free_at > self.now,
            False,
        )
        for name in trial.launch.argv:
            test = self.world.tests[name]
            does, self.runs[name] = test.reach.get(mutant), self.runs.get(name, 0) + 1
            reached.update(test.reach)
            extra = {HANGS: 1e9, FAILS_LATE: 0.05, ENDS_LATE: 0.05}.get(does, 0)
            if extra and limits.steps:
                running, stop, steps = name, Stop.STEPS, limits.steps
            elif limits.cpu and cpu + test.cpu + extra > limits.cpu:
                running, stop, cpu, wall = name, Stop.CPU, limits.cpu, wall + limits.cpu
            if stop or does == EXITS:
                running = name
                break
            cpu, wall, steps = (
                cpu + test.cpu + extra,
                wall + test.cpu + extra + test.sleep,
                steps + 1,
            )
            binds = test.port or does == TAKES_PORT
            causes = (
                does in (FAILS, FAILS_LATE, FAILS_OPTIMISED if is_optimised else TOO_SLOW),
                does == FAILS_UNLESS_SET_UP and "set up" not in state,
                test.notices and "leak" in state,
                binds and is_taken,
                self.chance.random() < test.chance,
                test.quota is not None and self.runs[name] > test.quota,
            )
            (failed if any(causes) else passed).append(name)
            uses_port |= binds
            state |= {"set up"} if test.sets_up else set()
            state |= {"leak"} if does == LEAKS else set()
        wall *= self.chance.uniform(1, 1.2)
        if uses_port and not is_taken:
            self.port_free_at = self.now + wall
        ran = (*passed, *failed, *filter(None, [running]))
        return Evidence(
            None if stop else 101 if failed and not running else 0,
            stop,
            f"{' '.join(passed)}|{' '.join(failed)}|{running}".encode(),
            activated=any(mutant in self.world.tests[name].reach for name in ran),
            steps=steps,
            reach=bytes(site in reached for site in range(trial.census)),
            wall=wall,
            usage=Usage(cpu, writes=Writes(shared=("port 80",) * uses_port)),
            left_state=tuple(sorted(state)),
            may_read_clock=any(self.world.tests[n].reach.get(mutant) == TOO_SLOW for n in ran),
        )


def campaign(world, jobs, seed=0, only=None, most_trials=0, optimised=False, postpones=True):
    """Gives `None` if the baseline is red. `only` are the mutants of a shard."""
    host, ledger = Host(world, max(jobs, most_trials), random.Random(seed)), Ledger(lambda _: None)
    tree = SimpleNamespace(is_clean=lambda: True)
    mutants, decided_at = only or range(world.mutants), {}
    with mock.patch("time.monotonic", host.monotonic):
        scheduler = Scheduler(host, jobs, ledger, tree, most_trials=most_trials)
        scheduler._events = host
        suite = Suite("p", "lib", "src/lib.rs", Launch((), ".", {}), tuple(sorted(world.tests)))
        runnables = [RunnableSuite(suite, Harness(), "simulated")]
        sampler = Sampler(scheduler, Limits(), world.mutants)
        if not (whole := sampler.run_suites(runnables))[0].passed:
            return None
        baseline = CoverageRunner(sampler, lambda _: None).baseline(whole, False, len(mutants))
        varying = [case for case in baseline.unstable if not case.sampled]

        def plan_of(name):
            at = Activation(0, int(name), 1)
            return MutantPlan(name, at, baseline.reach.get(at.site, ()), varying, "p")

        began, before = host.now, len(host.launched)
        ledger.on_verdict.append(lambda name, _: decided_at.update({int(name): host.now - began}))
        setting = TrialSetting(ledger, Budgets(5, 20), postpones_hangs=postpones)
        setting.optimised.update(
            {r.id: evolve(r, optimised="fast") for r in runnables if optimised}
        )
        list(
            Sweep(scheduler, setting, SuiteState(baseline, runnables), plan_of).run(
                map(str, mutants)
            )
        )
    return SimpleNamespace(
        outcomes={m: ledger.verdicts[str(m)].outcome for m in mutants},
        ledger=ledger,
        seconds=host.now - began,
        decided_at=decided_at,
        trials=host.launched[before:],
    )
