"""Tracks the workers as they join and leave, sends each the build, and then sends it trials."""

import asyncio
import contextlib
import pickle
import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any

from gamma_dask import worker
from gamma_dask.trial_queue import RemoteTrial, TrialQueue
from gamma_framework.api import CampaignError, RemoteBuild

_POLL_SECONDS = 0.25
_MESSAGE_BYTES = 8 << 20
_MOST_FAILURES = 3
_FINISH_SECONDS = 10
_SEND_BUILD_SECONDS = 300


class WorkerPool:
    """Each batch is pinned to a worker, so that Gamma and not Dask decides what is run again."""

    def __init__(
        self,
        client: Any,
        build: RemoteBuild,
        queue: TrialQueue,
        patience: float,
        run_locally: Callable[[RemoteTrial], None],
    ) -> None:
        """`run_locally` gets each trial that a worker cannot run."""
        self._client = client
        self._build = build
        self._queue = queue
        self._patience = patience
        self._run_locally = run_locally
        self._campaign = uuid.uuid4().hex
        self._served: dict[str, asyncio.Task[None]] = {}
        self._failures: Counter[str] = Counter()
        self._ready = asyncio.Event()
        self._last_ready = time.monotonic()
        self._most_messages = 0
        self.threads = self.most_threads = 0
        self.notes: dict[str, None] = {}

    async def start(self) -> None:
        self._polling = asyncio.create_task(self._poll_workers())
        await self._ready.wait()
        if self._queue.refusing:
            raise CampaignError(
                f"no Dask worker was ready within {self._patience:g} s",
                detail="\n".join(self.notes),
                help="start workers with this version of Gamma, then pass `--resume-testing`",
            )

    async def close(self) -> None:
        tasks = [self._polling, *self._served.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        with contextlib.suppress(Exception):
            finishing = self._client.run(worker.finish, self._campaign, on_error="ignore")
            await asyncio.wait_for(finishing, _FINISH_SECONDS)

    async def _poll_workers(self) -> None:
        while True:
            try:
                present = await asyncio.wait_for(self._client.nthreads(), self._patience)
            except Exception:
                present = {}
            for address, task in list(self._served.items()):
                if address not in present:
                    task.cancel()
                    self.notes["a worker was lost, and its trials were sent again"] = None
                if address not in present or task.done():
                    del self._served[address]
            for address in present.keys() - self._served.keys():
                if self._failures[address] < _MOST_FAILURES:
                    serving = self._serve(address, present[address])
                    self._served[address] = asyncio.create_task(serving)
            if self.threads:
                self._last_ready = time.monotonic()
            self._queue.refusing = time.monotonic() - self._last_ready > self._patience
            if self._queue.refusing:
                self._queue.fail_all()
                self._ready.set()
            await asyncio.sleep(_POLL_SECONDS)

    async def _serve(self, address: str, threads: int) -> None:
        try:
            await self._send_build(address)
            self.threads += threads
            self.most_threads = max(self.most_threads, self.threads)
            self._ready.set()
            try:
                async with asyncio.TaskGroup() as senders:
                    # Two tasks for each thread, so that one batch is sent while another runs.
                    for _ in range(2 * threads):
                        senders.create_task(self._send_batches(address))
            finally:
                self.threads -= threads
        except Exception as error:
            self._failures[address] += 1
            cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
            self.notes[f"a worker failed: {type(cause).__name__}: {cause}"] = None

    async def _send_build(self, address: str) -> None:
        async def call(function: Callable[..., object], *arguments: object) -> Any:
            async with _deadline(self._patience + _SEND_BUILD_SECONDS, "it did not take the build"):
                return (await self._client.run(function, *arguments, workers=[address]))[address]

        build = pickle.dumps(self._build)
        missing = await call(worker.begin, self._campaign, worker.gamma_version(), build)
        for number, message in enumerate(_messages(self._build, missing), 1):
            await call(worker.receive, pickle.dumps(message))
            # Keep waiting for a slow transfer, but not for one that keeps starting again.
            if number > self._most_messages:
                self._most_messages, self._last_ready = number, time.monotonic()
        if weakness := await call(worker.unpack, self._campaign):
            self.notes[f"a worker's containment is best effort: {weakness}"] = None

    async def _send_batches(self, address: str) -> None:
        while True:
            batch = await self._queue.take(self.threads)
            try:
                trials = pickle.dumps([queued.trial for queued in batch])
                seconds = self._patience + self._queue.longest
                async with _deadline(seconds, "it held a batch far past its limits"):
                    found = pickle.loads(await self._task(address, trials))
            except BaseException:
                self._queue.requeue(batch)
                raise
            for queued, evidence in zip(batch, found, strict=True):
                if evidence is None:
                    self._run_locally(queued)
                else:
                    queued.future.set_result(evidence)

    async def _task(self, address: str, trials: bytes) -> bytes:
        key = f"gamma-{uuid.uuid4().hex}"
        task = self._client.submit(
            worker.run_trials, self._campaign, trials, key=key, workers=[address]
        )
        try:
            return bytes(await task)
        except asyncio.CancelledError:
            # Dask also raises this when its own task was cancelled, and ours was not.
            if (sender := asyncio.current_task()) and not sender.cancelling():
                raise ConnectionError("the scheduler dropped a batch") from None
            raise
        finally:
            task.release()


@contextlib.asynccontextmanager
async def _deadline(seconds: float, message: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise TimeoutError(message) from None


def _messages(build: RemoteBuild, digests: Iterable[str]) -> Iterator[list[worker.Piece]]:
    """Packs the files into messages: small files share one, and large ones are split."""
    message: list[worker.Piece] = []
    room = _MESSAGE_BYTES
    for digest in digests:
        with build.source(digest).open("rb") as file:
            last = False
            while not last:
                offset, content = file.tell(), file.read(room)
                last, room = len(content) < room, room - len(content)
                message.append((digest, offset, content))
                if not room:
                    yield message
                    message, room = [], _MESSAGE_BYTES
    if message:
        yield message
