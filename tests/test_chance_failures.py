"""Whole sweeps against a simulated test that fails one run in ten, whatever the mutant."""

import random
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from gamma_framework.ground.model.suite import Facts, Suite
from gamma_framework.ground.model.trial import Activation, Evidence, Launch
from gamma_framework.ground.model.verdict import Outcome
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.cases import Case, RunnableSuite
from gamma_framework.judging.needs import IsolationPolicy
from gamma_framework.judging.scheduler import Dispatcher
from gamma_framework.judging.sweep import GuardedMutant, Sweep

LAUNCH = Launch((), ".", {})
HARNESS = SimpleNamespace(
    launch=lambda *_: LAUNCH,
    read=lambda suite, names, code, output: (
        Facts(False, (), ("t",)) if code else Facts(True, ("t",), ())
    ),
)
SWEEPS = 40


def false_kills(seed, jobs, mutants, seconds, uses_io):
    chance = random.Random(seed)

    def submit(trial):
        future, code = Future(), 101 * (chance.random() < 0.1)
        future.set_result(Evidence(code, activated=bool(trial.activation), steps=1, wall=seconds))
        return future

    runnable = RunnableSuite(Suite("p", "lib", "src/lib.rs", LAUNCH, ("t",)), HARNESS, "", uses_io)
    test = Case(runnable.case("t"), runnable, 1, seconds, seconds, 0)
    isolation, tree = IsolationPolicy(lambda _: None, {}), SimpleNamespace(is_clean=lambda: True)
    dispatcher = Dispatcher(SimpleNamespace(submit=submit), jobs, isolation, tree)
    guarded = [GuardedMutant(n, Activation(0, n, 1), [test]) for n in range(mutants)]
    verdicts = {r.key: r.verdict for r in Sweep(dispatcher, Budgets(5, 20), []).run(guarded)}
    assert len(verdicts) == mutants
    return sum(verdict.outcome is Outcome.KILLED for verdict in verdicts.values())


@pytest.mark.parametrize("uses_io", [False, True])
@pytest.mark.parametrize("seconds", [0.002, 0.3])
@pytest.mark.parametrize("jobs", [1, 2, 8])
def test_a_false_kill_is_rare_however_many_jobs_run(jobs, seconds, uses_io):
    assert not any(false_kills(seed, jobs, 90, seconds, uses_io) for seed in range(SWEEPS))
