"""The executor. It runs some trials on this host, and has a thread that talks to the cluster."""

import asyncio
import contextlib
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from gamma_dask import DaskOptions
from gamma_dask.cluster import connect
from gamma_dask.pool import WorkerPool
from gamma_dask.trial_queue import RemoteTrial, TrialQueue
from gamma_framework.api import Evidence, RemoteBuild, Runner, Trial, counted

T = TypeVar("T")

# For each thread: one batch that runs, one that is being sent, and one that is being filled.
_BATCHES = 3


class DaskExecutor:
    def __init__(self, options: DaskOptions) -> None:
        self._options = options
        self._pool: WorkerPool | None = None
        self._local_trials = 0

    def start(self, runner: Runner, jobs: int) -> int:
        self._runner, self._jobs = runner, jobs
        self._local_threads = ThreadPoolExecutor(jobs, thread_name_prefix="trial")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._resources = contextlib.AsyncExitStack()
        self._queue = TrialQueue(self._loop, self._options.batch, self._options.retries)
        try:
            # Connect now, so that a wrong address is reported before the build.
            self._client = self._connect() if self._options.scheduler else None
        except BaseException:
            self.close()
            raise
        return jobs

    def _connect(self) -> Any:
        return self._await(self._resources.enter_async_context(connect(self._options, self._jobs)))

    def ship(self, shipment: RemoteBuild) -> None:
        client = self._client or self._connect()
        pool = WorkerPool(client, shipment, self._queue, self._options.patience, self._run_locally)
        self._resources.push_async_callback(pool.close)
        self._await(pool.start())
        self._pool = pool

    @property
    def jobs(self) -> int:
        return self._pool.most_threads if self._pool else self._jobs

    @property
    def capacity(self) -> int:
        if self._pool is None:
            return self._jobs
        return max(1, self._pool.threads) * self._options.batch * _BATCHES

    @property
    def notes(self) -> Sequence[str]:
        trials = counted(self._local_trials, "trial")
        local = f"{trials} ran on this host, as their tests fail on a worker"
        return [*(self._pool.notes if self._pool else ()), *[local] * bool(self._local_trials)]

    def submit(self, trial: Trial) -> Future[Evidence]:
        if self._pool is None or trial.activation is None:
            return self._local_threads.submit(self._runner.run, trial)
        queued = RemoteTrial(trial)
        self._queue.put(queued)
        return queued.future

    def close(self) -> None:
        self._local_threads.shutdown(wait=False, cancel_futures=True)
        self._await(self._resources.aclose())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._queue.fail_all()
        self._local_threads.shutdown()

    def _run_locally(self, queued: RemoteTrial) -> None:
        def relay(done: Future[Evidence]) -> None:
            if done.cancelled():
                queued.future.cancel()
            elif error := done.exception():
                queued.future.set_exception(error)
            else:
                queued.future.set_result(done.result())

        self._local_trials += 1
        self._local_threads.submit(self._runner.run, queued.trial).add_done_callback(relay)

    def _await(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()
