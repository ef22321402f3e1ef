"""The order in which trials start, with an executor that answers at once."""

from concurrent.futures import Future
from types import SimpleNamespace

from gamma_framework.ground.model.suite import Suite
from gamma_framework.ground.model.trial import Activation, Evidence, Launch, Limits
from gamma_framework.judging.needs import IsolationPolicy
from gamma_framework.judging.requests import Concurrency, Request, RunnableSuite
from gamma_framework.judging.scheduler import Dispatcher
from gamma_libtest import Libtest


def answer(trial):
    future = Future()
    future.set_result(Evidence(0))
    return future


def set_up(names):
    details = {"given": (), "choices": (), "options": ()}
    launch = Launch(("tests",), ".", {})
    suite = Suite("subject", "lib", "src/lib.rs", launch, (*set(names),), details=details)
    runnable = RunnableSuite(suite, Libtest(), "libtest")

    tree = SimpleNamespace(is_clean=lambda: True)
    return runnable, Dispatcher(SimpleNamespace(submit=answer), 2, IsolationPolicy(print, {}), tree)


def observed(names):
    runnable, dispatcher = set_up(names)

    def sequence(name):
        return (yield Request(runnable, (name,), Limits(), activation=Activation(0, 0, 1)))

    seen = list(dispatcher.run(map(sequence, names)))
    assert sorted(each.cases[0].name for each in seen) == sorted(names)
    return seen


def test_a_trial_steps_aside_rather_than_meet_a_copy_of_its_test():
    seen = observed("aabbcc")
    assert [each.beside_same_test for each in seen] == [False] * 6
    assert all(each.in_parallel for each in seen)


def test_no_job_is_left_idle_for_that():
    assert all(each.beside_same_test for each in observed("a" * 20))


def test_second_tries_that_still_wait_when_their_test_earns_trust_are_not_run():
    runnable, dispatcher = set_up("a")
    kill = Request(runnable, ("a",), Limits()).observe(Evidence(101))

    def sequence():
        seen = yield Request(
            runnable, ("a",), Limits(), concurrency=Concurrency.NONE, doubted_kill=kill
        )
        dispatcher.isolation.count_repeated_kill(runnable.case("a"))
        return seen

    answers = list(dispatcher.run(sequence() for _ in range(100)))
    assert dispatcher.launches == 32
    assert sum(seen is kill for seen in answers) == 68
