"""The kit rejects wrong containment backends, each for its own fault."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import psutil
import pytest
from attrs import evolve, frozen
from host import need

from gamma_framework.api import Plugin, Support, Usage
from gamma_framework.testing import check_containment, rules, trees
from gamma_pgroup import ProcessGroups

posix = pytest.mark.skipif(os.name != "posix", reason="the wrong backend uses process groups")
USABLE = Support(available=True, detail="a test")


@frozen
class Naive:
    """A process group that nothing ends if its owner dies, with one more `flaw`."""

    flaw: str = ""
    support: object = USABLE

    def probe(self):
        return self.support or 1 / 0

    def spawn(self, launch, output, inherit, memory):
        if self.flaw == "shell":
            launch = evolve(launch, argv=("/bin/sh", "-c", '"$@"; exit $?', "sh", *launch.argv))
        process = subprocess.Popen(
            launch.argv,
            cwd=launch.cwd,
            env={**os.environ, **launch.env} if self.flaw == "env" else launch.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if self.flaw == "mute" else output,
            stderr=output,
            pass_fds=() if self.flaw == "inherit" else inherit,
            process_group=0,
        )
        return Group(process, self.flaw)

    def close(self):
        assert self.flaw != "close"


class Group:
    open = []  # noqa: RUF012

    def __init__(self, process, flaw):
        self.process, self.flaw = process, flaw
        self.open.append(self)

    def wait(self, seconds):
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)
        code = self.process.returncode
        return {"never": None, "soon": code or 0, "one": code and 1}.get(self.flaw, code)

    def members(self):
        return [self.process.pid] if self.flaw == "members" else []

    def usage(self):
        cpu = memory = 0
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self.process.pid).children():
                cpu, memory = sum(child.cpu_times()[:2]), child.memory_info().rss
        return Usage(cpu * (self.flaw != "cpu"), memory * (self.flaw != "memory"))

    def close(self):
        total = self.usage()
        for group in itertools.chain([self], self.open * (self.flaw == "all")):
            if group.process.poll() is None:
                (os.kill if self.flaw == "first" else os.killpg)(group.process.pid, signal.SIGKILL)
                group.process.wait()
        self.open.remove(self)
        wrong = {"none": None, "total": Usage(), "exhausted": evolve(total, exhausted=True)}
        return wrong.get(self.flaw, total)


def plugin(backend):
    return Plugin(lambda: backend, api=1, summary="A test")


ELSEWHERE = Support(available=False, detail="not here")
BACKENDS = {
    "`probe` raised": Naive(support=None),
    "`probe` gives True": Naive(support=True),
    "no detail": Naive(support=Support(available=False, detail="")),
    "pickling the backend": Naive(threading.Lock()),
    "`close` raised": Naive("close", ELSEWHERE),
}


@pytest.mark.parametrize("fault", BACKENDS)
def test_a_wrong_backend_is_rejected(fault):
    with pytest.raises(AssertionError, match=fault):
        check_containment(plugin(BACKENDS[fault]))


def test_the_caller_learns_that_an_unavailable_backend_was_not_run():
    assert check_containment(plugin(Naive(support=ELSEWHERE))) == ELSEWHERE


@pytest.fixture
def impatient(monkeypatch):
    """Only waiting for what never comes is cut short, so a slow host changes nothing."""

    def eventually(holds, seconds=None):
        return rules.eventually(holds, None if holds.__name__ == "said" else 0.5)

    monkeypatch.setattr(trees, "eventually", eventually)


@posix
@pytest.mark.parametrize(
    ("flaw", "step", "fault"),
    [
        ("env", "plain", "whether it has PATH"),
        ("one", "plain", "gives 1 for exit code 7"),
        ("never", "plain", "never gives an exit code"),
        ("none", "plain", "`Tree.close` gives None"),
        ("shell", "missing", "raises no `OSError`"),
        ("one", "threads", "threads get the exit codes"),
        ("inherit", "inherited", "is lost"),
        ("shell", "signal", "gives 137 for signal 9"),
        ("soon", "descendants", "too soon"),
        ("cpu", "descendants", "`usage` misses .* CPU"),
        ("memory", "descendants", "`usage` misses .* memory"),
        ("members", "descendants", "`members` lists"),
        ("first", "descendants", "leaves a descendant alive"),
        ("total", "descendants", "`close` misses"),
        ("exhausted", "descendants", "no ceiling is `exhausted`"),
        ("all", "descendants", "ends another tree"),
    ],
)
def test_a_wrong_tree_is_rejected(flaw, step, fault, tmp_path, request):
    if flaw in ("never", "cpu", "memory", "first"):
        request.getfixturevalue("impatient")
    with pytest.raises(AssertionError, match=fault):
        getattr(trees.Yard.at(tmp_path, Naive(flaw), USABLE), f"_{step}")()


@frozen
class Misreporting:
    """A backend that protects files, and spoils the policy or the report."""

    real: object
    policy: dict
    writes: dict

    def spawn(self, launch, *rest):
        policy = launch.policy and evolve(launch.policy, **self.policy)
        tree = self.real.spawn(evolve(launch, policy=policy), *rest)

        def close():
            total = tree.close()
            return evolve(total, writes=evolve(total.writes, **self.writes))

        return SimpleNamespace(wait=tree.wait, close=close)


@posix
@pytest.mark.parametrize(
    ("policy", "writes", "fault"),
    [
        ({"trees": ()}, {}, "a write in `trees` is lost"),
        ({"enforced": True}, {}, "not `enforced`, changes give"),
        ({"known_folders": ()}, {}, "the known paths, changes give"),
        ({}, {"refused": ()}, "changes outside the policy, `close` reports"),
        ({}, {"created": ()}, "not `enforced`, `close` reports"),
    ],
)
def test_a_wrong_use_of_a_write_policy_is_rejected(policy, writes, fault, tmp_path):
    with contextlib.closing(ProcessGroups()) as real:
        need("seccomp", "seccomp" in real.probe().files)
        with pytest.raises(AssertionError, match=fault):
            trees.Yard.at(tmp_path, Misreporting(real, policy, writes), USABLE)._policies()


@posix
def test_a_descendant_that_is_never_heard_from_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(rules, "PATIENCE", 0.2)
    with pytest.raises(AssertionError, match="does not start"):
        trees.Yard.at(tmp_path, Naive("mute"), USABLE)._descendants()


@posix
@pytest.mark.parametrize(
    ("claim", "fault"),
    [
        ({"sealed": True}, "claims to be `sealed`"),
        ({"memory": "kernel"}, "is not `exhausted`"),
        ({"files": "a test"}, "changes files outside its policy"),
        ({}, "outlives the process that spawned it"),
    ],
)
def test_a_promise_that_is_not_kept_is_rejected(claim, fault, monkeypatch, request):
    monkeypatch.setattr("gamma_framework.testing.trees._ENDING", 0.5)
    monkeypatch.setattr(sys, "path", [str(request.config.rootpath), *sys.path])
    with pytest.raises(AssertionError, match=fault):
        check_containment(plugin(Naive(support=evolve(USABLE, **claim))))
