"""The order in which trials start, with an executor that answers at once."""

from concurrent.futures import Future
from types import SimpleNamespace

from gamma_framework.model.suite import Suite
from gamma_framework.model.trial import Activation, Evidence, Launch, Limits
from gamma_framework.schedule.dispatch import Dispatcher
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schedule.oracle import Group, Request
from gamma_libtest import Libtest


def answer(trial):
    future = Future()
    future.set_result(Evidence(0))
    return future


def observed(names):
    details = {"given": (), "choices": (), "options": ()}
    launch = Launch(("tests",), ".", {})
    suite = Suite("subject", "lib", "src/lib.rs", launch, (*set(names),), details=details)
    group = Group(suite, Libtest(), "libtest")

    def inquiry(name):
        return (yield Request(group, (name,), Limits(), activation=Activation(0, 0, 1)))

    tree = SimpleNamespace(is_clean=lambda: True)
    dispatcher = Dispatcher(SimpleNamespace(submit=answer), 2, Neighbours(print, {}), tree)
    seen = list(dispatcher.run(map(inquiry, names)))
    assert sorted(each.cases[0].name for each in seen) == sorted(names)
    return seen


def test_a_trial_steps_aside_rather_than_meet_a_copy_of_its_test():
    seen = observed("aabbcc")
    assert [each.beside_copy for each in seen] == [False] * 6
    assert all(each.in_company for each in seen)


def test_no_job_is_left_idle_for_that():
    assert all(each.beside_copy for each in observed("a" * 20))
