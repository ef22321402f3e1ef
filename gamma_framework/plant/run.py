"""One run of a spec: the copies, the baseline, the control, and then the mutations."""

import contextlib
import queue
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import psutil
from attrs import frozen

from gamma_framework.model.errors import Exit, GammaError
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Evidence, Limits
from gamma_framework.plant.spec import Mutation, Spec
from gamma_framework.plant.verdicts import Result, Verdict, derived_limits, judge
from gamma_framework.plant.worker import Worker
from gamma_framework.registry.plugins import Registry
from gamma_framework.trials.containment import choose_containment
from gamma_framework.workspace.files import remove

T = TypeVar("T")

_BASELINE_SECONDS = 3600.0
_BASELINE_MEMORY_SHARE = 0.75
_SHOWN_LINES = 40
_SHOWN_BYTES = 1 << 14


class DiscardedError(GammaError):
    """The tests cannot tell a broken tree from a sound one, so no verdict would mean anything."""

    status = Exit.GATE


@frozen
class Options:
    jobs: int
    timeout: float | None
    memory: int | None


@contextlib.contextmanager
def run_spec(
    spec: Spec, options: Options, say: Callable[[str], None]
) -> Iterator[Iterator[Result]]:
    """Gives the results in the spec's order. On leaving, no process and no copy is left."""
    count = max(1, min(options.jobs, len(spec.mutations)))
    containment = choose_containment(Registry({}), None)[1]
    cancelled = threading.Event()
    with contextlib.ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="gamma-plant-")).resolve()
        stack.callback(_finish, lambda: remove(folder))
        stack.callback(containment.close)
        pool = ThreadPoolExecutor(count)
        stack.callback(_finish, lambda: pool.shutdown(cancel_futures=True))
        stack.callback(cancelled.set)
        workers = [Worker(spec, folder / str(n), containment, cancelled) for n in range(count)]

        # All at once, so that tests which collide turn the baseline red and catch nothing.
        share = int(psutil.virtual_memory().total * _BASELINE_MEMORY_SHARE / count)
        first = Limits(wall=options.timeout or _BASELINE_SECONDS, memory=options.memory or share)
        started = [pool.submit(worker.test, first) for worker in workers]
        baselines = [_green(_outcome(future), count) for future in started]
        limits = derived_limits(baselines, options.timeout, options.memory)
        say(f"Baseline passed on {counted(count, 'worker')}; a run may take {limits.wall:.1f} s")
        _check_control(spec, *_outcome(pool.submit(workers[0].attempt, spec.control, limits)))
        say("Control caught")

        idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in workers:
            idle.put(worker)

        def attempt(mutation: Mutation) -> Result:
            worker = idle.get()
            try:
                return worker.attempt(mutation, limits)[0]
            finally:
                idle.put(worker)

        yield map(_outcome, [pool.submit(attempt, mutation) for mutation in spec.mutations])


def _green(baseline: Evidence, workers: int) -> Evidence:
    result = judge(baseline)
    if result.verdict is Verdict.NOT_CAUGHT:
        return baseline
    if result.verdict is Verdict.TIMEOUT:
        help = "raise `--timeout` or `--memory-limit`"
    else:
        help = "make the test command pass in a copy of the root"
        help += ", or pass `-j 1` if its runs cannot overlap" if workers > 1 else ""
    raise DiscardedError(
        f"the baseline is red ({result.reason or f'exit {baseline.exit_code}'}), "
        "so the run is discarded",
        detail=_tail(baseline.output),
        help=help,
    )


def _check_control(spec: Spec, result: Result, output: bytes) -> None:
    if result.verdict is not Verdict.CAUGHT:
        reason = f" ({result.reason})" if result.reason else ""
        raise DiscardedError(
            f"the control `{spec.control.name}` was {result.verdict}{reason}, "
            "so the run is discarded",
            detail=_tail(output),
            help="pick an edit that must fail a test, and have `test` use relative paths",
        )


def _tail(output: bytes) -> str:
    lines = output[-_SHOWN_BYTES:].decode(errors="replace").splitlines()
    return "\n".join(lines[-_SHOWN_LINES:])


def _outcome(future: Future[T]) -> T:
    # On Windows, Ctrl-C does not end a wait that has no limit.
    while not future.done():
        wait([future], timeout=0.2)
    return future.result()


def _finish(step: Callable[[], None]) -> None:
    """A signal that comes during the clean-up must not leave it half done."""
    try:
        step()
    except KeyboardInterrupt:
        _finish(step)
        raise
