"""The kernel's side: what stays on this host, and the thread that talks to the cluster."""

import asyncio
import contextlib
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from gamma_dask import Options
from gamma_dask.cluster import connect
from gamma_dask.fleet import Fleet
from gamma_dask.mailbag import Mailbag, Parcel
from gamma_framework.api import Evidence, Runner, Shipment, Trial, counted

T = TypeVar("T")

# For each thread: a batch that runs, one that travels, and one that is being filled.
_BATCHES = 3


class DaskExecutor:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._fleet: Fleet | None = None
        self._kept = 0

    def start(self, runner: Runner, jobs: int) -> int:
        self._runner, self._jobs = runner, jobs
        self._here = ThreadPoolExecutor(jobs, thread_name_prefix="trial")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._held = contextlib.AsyncExitStack()
        self._bag = Mailbag(self._loop, self._options.batch, self._options.retries)
        try:
            # A wrong address is better found before the build.
            self._client = self._connect() if self._options.scheduler else None
        except BaseException:
            self.close()
            raise
        return jobs

    def _connect(self) -> Any:
        return self._await(self._held.enter_async_context(connect(self._options, self._jobs)))

    def ship(self, shipment: Shipment) -> None:
        client = self._client or self._connect()
        fleet = Fleet(client, shipment, self._bag, self._options.patience, self._keep)
        self._held.push_async_callback(fleet.disband)
        self._await(fleet.muster())
        self._fleet = fleet

    @property
    def jobs(self) -> int:
        return self._fleet.most_threads if self._fleet else self._jobs

    @property
    def capacity(self) -> int:
        if self._fleet is None:
            return self._jobs
        return max(1, self._fleet.threads) * self._options.batch * _BATCHES

    @property
    def notes(self) -> Sequence[str]:
        kept = f"{counted(self._kept, 'trial')} ran on this host, as their tests fail on a worker"
        return [*(self._fleet.notes if self._fleet else ()), *[kept] * bool(self._kept)]

    def submit(self, trial: Trial) -> Future[Evidence]:
        if self._fleet is None or trial.activation is None:
            return self._here.submit(self._runner.run, trial)
        parcel = Parcel(trial)
        self._bag.post(parcel)
        return parcel.future

    def close(self) -> None:
        self._here.shutdown(wait=False, cancel_futures=True)
        self._await(self._held.aclose())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._bag.fail_all()
        self._here.shutdown()

    def _keep(self, parcel: Parcel) -> None:
        def relay(done: Future[Evidence]) -> None:
            if done.cancelled():
                parcel.future.cancel()
            elif error := done.exception():
                parcel.future.set_exception(error)
            else:
                parcel.future.set_result(done.result())

        self._kept += 1
        self._here.submit(self._runner.run, parcel.trial).add_done_callback(relay)

    def _await(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()
