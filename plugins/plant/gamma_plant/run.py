"""One run of a spec: the copies, the baseline, the control, and then the mutations."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import psutil
from attrs import frozen

from gamma_framework.api import CommandContext, Evidence, GammaError, Limits, counted
from gamma_plant.spec import Mutation, Spec
from gamma_plant.verdicts import PlantOutcome, PlantResult, derived_limits, judge
from gamma_plant.worker import PlantWorker

T = TypeVar("T")

_BASELINE_SECONDS = 3600.0
_BASELINE_MEMORY_SHARE = 0.75
_SHOWN_LINES = 40
_SHOWN_BYTES = 1 << 14


class DiscardedError(GammaError):
    """The baseline failed or the control was not caught, so no verdict could be trusted."""

    status = 2  # As for a gate that fails.


@frozen
class PlantOptions:
    jobs: int
    timeout: float | None
    memory: int | None


@contextlib.contextmanager
def run_spec(
    spec: Spec, options: PlantOptions, say: Callable[[str], None], context: CommandContext
) -> Iterator[Iterator[PlantResult]]:
    """Gives the results in the spec's order. On leaving, no process and no copy is left."""
    count = max(1, min(options.jobs, len(spec.mutations)))
    with (
        context.copy_folder(Path(spec.root), count, "plant") as copies,
        contextlib.ExitStack() as stack,
    ):
        pool, cancelled = ThreadPoolExecutor(count), threading.Event()
        stack.callback(_finish, lambda: pool.shutdown(cancel_futures=True))
        stack.callback(cancelled.set)
        go_cache = copies[0].folder / "go"
        workers = [PlantWorker(spec, copy, go_cache, cancelled) for copy in copies]

        # The baselines run at once, so tests that interfere fail here and not on a mutation.
        share = int(psutil.virtual_memory().total * _BASELINE_MEMORY_SHARE / count)
        first = Limits(wall=options.timeout or _BASELINE_SECONDS, memory=options.memory or share)
        started = [pool.submit(worker.test, first) for worker in workers]
        baselines = [_require_passing(_result_of(future), count) for future in started]
        limits = derived_limits(baselines, options.timeout, options.memory)
        say(f"Baseline passed on {counted(count, 'worker')}; a run may take {limits.wall:.1f} s")
        _check_control(spec, *_result_of(pool.submit(workers[0].attempt, spec.control, limits)))
        say("Control caught")

        idle: queue.SimpleQueue[PlantWorker] = queue.SimpleQueue()
        for worker in workers:
            idle.put(worker)

        def attempt(mutation: Mutation) -> PlantResult:
            worker = idle.get()
            try:
                return worker.attempt(mutation, limits)[0]
            finally:
                idle.put(worker)

        yield map(_result_of, [pool.submit(attempt, mutation) for mutation in spec.mutations])


def _require_passing(baseline: Evidence, workers: int) -> Evidence:
    result = judge(baseline)
    if result.verdict is PlantOutcome.NOT_CAUGHT:
        return baseline
    if result.verdict is PlantOutcome.TIMEOUT:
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


def _check_control(spec: Spec, result: PlantResult, output: bytes) -> None:
    if result.verdict is not PlantOutcome.CAUGHT:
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


def _result_of(future: Future[T]) -> T:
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
