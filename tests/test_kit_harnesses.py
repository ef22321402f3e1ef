"""The kit rejects wrong harnesses, each for its own fault. They share one build."""

import pytest
from attrs import evolve

from gamma_framework.api import Facts
from gamma_framework.testing.harnesses import FILES, check_against
from gamma_framework.testing.project import sample_project
from gamma_libtest import Libtest


@pytest.fixture(scope="module")
def build():
    with sample_project(FILES) as project:
        yield project.build()


def spoiled(method, spoil):
    """libtest, with the result of one method passed through `spoil` with the arguments."""

    def wrong(self, *arguments):
        return spoil(getattr(Libtest, method)(self, *arguments), *arguments)

    return type("Wrong", (Libtest,), {method: wrong})


def finding(**changes):
    return spoiled("suites", lambda suites, _: [evolve(suites[0], **changes)])


def launching(words):
    return spoiled("launch", lambda right, suite, cases, _: words(right, suite.launch, cases))


def reading(spoil):
    return spoiled("read", lambda facts, suite, cases, code, output: spoil(facts, code, output))


class Remembers(Libtest):
    seen = "no"

    def suites(self, build):
        self.seen = "yes"
        return super().suites(build)

    def launch(self, *arguments):
        return super().launch(*arguments).with_env(SEEN=self.seen)


class AlwaysFirst(Libtest):
    def launch(self, suite, cases, serial):
        return super().launch(suite, ["first"], serial)

    def read(self, suite, cases, exit_code, output):
        return Facts(ok=exit_code == 0)


HARNESSES = {
    "`suites` raised": spoiled("suites", lambda *_: 1 / 0),
    "finds no suite": spoiled("suites", lambda *_: []),
    "share a name": spoiled("suites", lambda suites, _: suites * 2),
    "no path from the root": finding(file="/src/lib.rs"),
    "passing tests broken": finding(broken={"first": ""}),
    "pickling the suite": finding(details={"given": lambda: ()}),
    "and its cases alone run": finding(cases=("first",)),
    r"runs \[\], not one test": finding(cases=("ignored",)),
    "`launch` of .* raised KeyError": finding(details={}),
    "a new instance launches": Remembers,
    "gives no `Launch`": launching(lambda right, *_: right.argv),
    "running .* raised": launching(lambda right, *_: evolve(right, argv=("no-such-program",))),
    "'first_too'.*, not one test": launching(lambda _, bare, cases: bare.extended(*cases)),
    "run the same test": AlwaysFirst,
    "runs an ignored test": launching(lambda right, _, cases: right if cases else right.extended("--include-ignored")),
    "`read` gives True": reading(lambda facts, *_: facts.ok),
    "`read` of .* raised IndexError": reading(lambda facts, _, output: output[0] and facts),
    "a passing run": reading(lambda *_: Facts(ok=False)),
    "a stopped run": reading(lambda _, code, output: Facts(ok=not code)),
    "a failing run": reading(lambda _, code, output: Facts(ok=code is not None)),
    "only `first` fails": reading(lambda facts, code, _: evolve(facts, failed=("x",)) if code else facts),
}  # fmt: skip


@pytest.mark.parametrize("fault", HARNESSES)
def test_a_wrong_harness_is_rejected(build, fault):
    with pytest.raises(AssertionError, match=fault):
        check_against(build, HARNESSES[fault](), HARNESSES[fault]())
