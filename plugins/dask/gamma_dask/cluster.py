"""Joins the scheduler that the options name, or starts one that only this run can use."""

import contextlib
import logging
import tempfile
from collections.abc import AsyncIterator
from typing import Any

import dask.config
import distributed

from gamma_dask import DaskOptions
from gamma_framework.api import CampaignError

# Dask's own annotations are partial, and do not tell its asynchronous mode from the other.
Client: Any = distributed.Client
_LocalCluster: Any = distributed.LocalCluster

_LOOPBACK = "127.0.0.1"
# Its HTTP ports cannot be closed and take no certificate, so they serve nothing.
_LOCAL: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextlib.asynccontextmanager
async def connect(options: DaskOptions, jobs: int) -> AsyncIterator[Any]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    async with contextlib.AsyncExitStack() as resources:
        address = options.scheduler or await resources.enter_async_context(_local(jobs))
        try:
            client = await resources.enter_async_context(
                Client(address, asynchronous=True, set_as_default=False, timeout=options.patience)
            )
        except Exception as error:
            raise CampaignError(
                f"cannot join the Dask scheduler at {options.scheduler or _LOOPBACK}",
                detail=f"{type(error).__name__}: {error}",
                help="check `scheduler` under `[plugins.dask]`, and Dask's TLS settings",
            ) from error
        yield client


@contextlib.asynccontextmanager
async def _local(jobs: int) -> AsyncIterator[Any]:
    """Anyone who can connect to a worker can run code on it, so even loopback uses a key."""
    with dask.config.set(_LOCAL), tempfile.TemporaryDirectory(prefix="gamma-dask-") as folder:
        async with _LocalCluster(
            n_workers=jobs,
            threads_per_worker=1,
            host=_LOOPBACK,
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
            local_directory=folder,
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            asynchronous=True,
        ) as cluster:
            yield cluster
