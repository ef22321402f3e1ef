"""Runs tasks in parallel, in a thread or in forked processes."""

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
    """Runs `task` in a new thread. It suits a task that mostly waits."""
    thread = ThreadPoolExecutor(1)
    future = thread.submit(task, *arguments)
    thread.shutdown(wait=False)
    return future


def run_in_processes(tasks: Sequence[Callable[[], T]]) -> list[T]:
    """Runs the tasks in forked processes, and returns their results in order.

    The results must pickle. The tasks need not (syntax trees cannot), because the workers inherit
    them. Where forking is not safe, the tasks run in this process.
    """
    workers = min(len(tasks), cores(), _MOST_WORKERS)
    if workers < 2 or sys.platform != "linux":
        return [task() for task in tasks]
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(tasks,))
    try:
        return list(pool.map(_run, range(len(tasks))))
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(tasks: Sequence[Callable[[], Any]]) -> None:
    import multiprocessing
    import signal
    import threading

    global _tasks  # noqa: PLW0603
    _tasks = tasks
    # The parent handles Ctrl-C. If it is killed instead, this worker must not hold its locks.
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _run(index: int) -> Any:
    return _tasks[index]()
