"""The kit rejects wrong executors, each for its own fault."""

import time
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from gamma_framework.api import Evidence, Plugin
from gamma_framework.testing import check_executor
from gamma_local import LocalExecutor as Local


def wrong(**methods):
    return type("Wrong", (Local,), methods)


def running(run):
    def start(self, runner, jobs):
        return Local.start(self, SimpleNamespace(run=lambda trial: run(runner.run, trial)), jobs)

    return wrong(start=start)


def swallow(run, trial):
    try:
        return run(trial)
    except RuntimeError:
        return Evidence(1)


def detached(self, trial):
    """A future that never hears of a cancellation."""
    outer = Future()

    def relay(inner):
        if not inner.cancelled():
            error = inner.exception()
            outer.set_exception(error) if error else outer.set_result(inner.result())

    Local.submit(self, trial).add_done_callback(relay)
    return outer


EXECUTORS = {
    "`start` raised": wrong(start=lambda *_: 1 / 0),
    "`start` gives None": wrong(start=lambda *given: Local.start(*given) and None),
    "promises 4 trials at once, and 3 run": wrong(start=lambda *given: Local.start(*given) + 1),
    "promises 2 trials at once, and 3 run": wrong(start=lambda *given: Local.start(*given) - 1),
    "`submit` blocks": wrong(submit=lambda *given: Local.submit(*given).exception()),
    "gives no `concurrent": wrong(submit=lambda *_: None),
    "never ends": wrong(submit=lambda *given: Local.submit(*given) and Future()),
    "does not fail its future": running(swallow),
    "a sound trial raised": running(lambda run, trial: run(trial) and 1 / 0),
    "not its own evidence": running(lambda run, trial: run(trial) and Evidence(1)),
    "more than once": running(lambda run, trial: run(trial) and run(trial)),
    "returns while trials run": wrong(close=lambda self: self._threads.shutdown(False, cancel_futures=True)),
    "had not started": wrong(close=lambda self: self._threads.shutdown()),
    "`close` blocks": wrong(close=lambda self: time.sleep(2)),
    "leaves a future open": wrong(submit=detached),
}  # fmt: skip


@pytest.mark.parametrize("fault", EXECUTORS)
def test_a_wrong_executor_is_rejected(fault, monkeypatch):
    if any(word in fault for word in ("promises 4", "blocks", "never")):
        monkeypatch.setattr("gamma_framework.testing.rules.PATIENCE", 1.0)
    with pytest.raises(AssertionError, match=fault):
        check_executor(Plugin(EXECUTORS[fault], api=1, summary="A test"))
