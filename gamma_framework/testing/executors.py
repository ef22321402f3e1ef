"""The conformance check of `gamma.executors`."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TypeVar

from gamma_framework.api import Evidence, Executor, Launch, Plugin, RemoteExecutor, Trial
from gamma_framework.testing.rules import eventually, factory, require, unfailing

T = TypeVar("T")

_JOBS = 3
# How long something that must not happen is given to happen.
_GRACE = 0.3


def check_executor(plugin: Plugin[Executor], *, options: object = None) -> None:
    """Checks a `gamma.executors` plugin, and raises `AssertionError` at the first broken rule.

    With a stand-in `Runner` that starts no process:

    - `submit` does not block, and just as many trials run at once as `start` said;
    - each trial runs once, and its future gives its own evidence;
    - an exception from the runner fails that future and no other;
    - `close` cancels or fails the trials that have not started, and waits for the others.

    A `RemoteExecutor` is checked only before `ship`, when it must give every trial to the runner.

    `options` is an instance of the plugin's options class, or its `[plugins.NAME]` table.
    """
    create = factory(plugin, Executor, options)
    for check in (_check_results, _check_close):
        executor, runner = create(), _GatedRunner()
        with unfailing("`start`"):
            capacity = executor.start(runner, _JOBS)
        with _saturated(executor, runner, capacity) as futures:
            check(executor, runner, futures)


class _GatedRunner:
    """Holds every trial until the gate opens. Trial 0 then raises."""

    def __init__(self) -> None:
        self.gate = threading.Event()
        self.started: list[int] = []

    def run(self, trial: Trial) -> Evidence:
        number = int(trial.launch.argv[-1])
        self.started.append(number)
        self.gate.wait()
        if number == 0:
            raise RuntimeError("the check fails this trial on purpose")
        return _evidence(number)


def _evidence(number: int) -> Evidence:
    return Evidence(number, output=b"trial %d" % number)


def _aside(call: Callable[[], T]) -> Future[T]:
    """On a thread that cannot keep the interpreter alive, since the call may never return."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _returned(future: Future[T], what: str, remedy: str) -> T:
    require(eventually(future.done), f"{what} blocks", remedy)
    with unfailing(what):
        return future.result()


@contextlib.contextmanager
def _saturated(
    executor: Executor, runner: _GatedRunner, capacity: int
) -> Iterator[list[Future[Evidence]]]:
    """With `capacity` trials held in the runner, and more waiting."""
    try:
        require(
            isinstance(capacity, int) and capacity > 0,
            f"`start` gives {capacity!r}",
            "return how many trials can run at once",
        )
        trials = [Trial(Launch(("kit", str(n)), ".", {})) for n in range(2 * capacity + 2)]
        submitting = _aside(lambda: [executor.submit(trial) for trial in trials])
        futures = _returned(submitting, "`submit`", "queue the trial, and return at once")
        require(
            all(isinstance(future, Future) for future in futures),
            "`submit` gives no `concurrent.futures.Future`",
            "wrap any other kind of future in one",
        )
        # Workers have nothing to run until `ship`.
        least = min(capacity, _JOBS) if isinstance(executor, RemoteExecutor) else capacity
        eventually(lambda: len(runner.started) >= least)
        time.sleep(_GRACE)
        require(
            least <= len(runner.started) <= capacity,
            f"`start` promises {capacity} trials at once, and {len(runner.started)} run",
            "give that many to the runner, each on a thread of its own",
        )
        yield futures
    except BaseException:
        runner.gate.set()
        eventually(_aside(executor.close).done)
        raise


def _check_results(
    executor: Executor, runner: _GatedRunner, futures: list[Future[Evidence]]
) -> None:
    runner.gate.set()
    require(
        eventually(lambda: all(future.done() for future in futures)),
        "a future never ends",
        "catch the runner's exception, set it on that future, and go on",
    )
    require(
        not futures[0].cancelled() and futures[0].exception(),
        "the runner's exception does not fail its future",
        "pass it to `set_exception`, since made-up evidence becomes a verdict",
    )
    for number, future in enumerate(futures[1:], 1):
        with unfailing("the future of a sound trial", "fail only the future whose trial raised"):
            evidence = future.result()
        require(
            evidence == _evidence(number),
            f"trial {number} comes back with {evidence!r}, which is not its own evidence",
            "hand on what the runner returned for that trial",
        )
    require(len(runner.started) == len(futures), "a trial runs more than once", "do not retry")
    _returned(_aside(executor.close), "`close`", "end its threads")


def _check_close(executor: Executor, runner: _GatedRunner, futures: list[Future[Evidence]]) -> None:
    running = set(runner.started)
    closing = _aside(executor.close)
    time.sleep(_GRACE)
    early = closing.done()
    runner.gate.set()
    _returned(closing, "`close`", "end its threads")
    require(not early, "`close` returns while trials run", "wait, since their files go next")
    require(
        set(runner.started) == running,
        "`close` runs the trials that had not started",
        "cancel them before waiting, or an interrupt takes as long as the queue",
    )
    require(
        all(future.done() for future in futures),
        "`close` leaves a future open",
        "cancel the future of each trial that it drops",
    )
