"""Spreads work over the cores."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_MOST_WORKERS = 8
_tasks: Sequence[Callable[[], Any]] = ()


def cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def in_background(task: Callable[..., T], *arguments: object) -> Future[T]:
    """For a task that mostly waits, or that runs while this thread does."""
    thread = ThreadPoolExecutor(1)
    future = thread.submit(task, *arguments)
    thread.shutdown(wait=False)
    return future


def spread(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """The results, which must pickle, in order.

    The tasks need not pickle, and syntax trees do not: workers inherit them by forking. Where
    that is not safe, they run here.
    """
    workers = min(len(tasks), cores(), _MOST_WORKERS)
    if workers < 2 or sys.platform != "linux":
        return [task() for task in tasks]
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, initializer=_adopt, initargs=(tasks,))
    try:
        return list(pool.map(_run, range(len(tasks))))
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(tasks: Sequence[Callable[[], Any]]) -> None:
    import multiprocessing
    import signal
    import threading

    global _tasks  # noqa: PLW0603
    _tasks = tasks
    # The parent handles Ctrl-C. If it is killed instead, this worker must not hold its locks.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def _run(index: int) -> Any:
    return _tasks[index]()
