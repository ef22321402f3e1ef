"""A Dask worker that is stuck, but still connected, does not hold up a campaign."""

import contextlib
from pathlib import Path

import psutil
import pytest
from crates import SECONDS, eventually
from obstacles import RemoteBuild, trial

from bench.cluster import cluster
from gamma_dask import DaskOptions, pool
from gamma_dask.executor import DaskExecutor
from gamma_dask.trial_queue import LostWorkerError
from gamma_framework.api import CampaignError

OVERDUE = "a worker failed: TimeoutError: it held a batch far past its limits"


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    env = {"PYTHONPATH": str(Path(__file__).parent)}
    with cluster(tmp_path_factory.mktemp("dask") / "cluster", workers=2, env=env) as dask:
        # The workers' imports must not count against a short patience.
        with shipped(dask, patience=SECONDS) as executor:
            eventually(lambda: executor.jobs == 2)
        yield dask


@pytest.fixture
def dask(started, monkeypatch):
    monkeypatch.setattr(pool, "_FINISH_SECONDS", 0.5)
    yield started
    for worker in workers(started):
        worker.resume()


def workers(dask):
    return [psutil.Process(worker.pid) for worker in dask.processes[1:]]


@contextlib.contextmanager
def shipped(dask, patience=3, **options):
    executor = DaskExecutor(DaskOptions(dask.address, patience=patience, **options))
    executor.start(runner=None, jobs=1)
    with contextlib.closing(executor):
        executor.ship(RemoteBuild())
        yield executor


def test_the_batch_of_a_frozen_worker_goes_to_another(dask, tmp_path):
    with shipped(dask) as executor:
        eventually(lambda: executor.jobs == 2)
        evidence = executor.submit(trial("freeze", tmp_path / "first")).result(SECONDS)
        assert evidence.output != (tmp_path / "first").read_bytes()
        assert eventually(lambda: executor.notes) == [OVERDUE]


def test_a_trial_that_stays_stuck_gets_no_evidence_and_its_worker_serves_again(dask):
    with shipped(dask, retries=0) as executor:
        eventually(lambda: executor.jobs == 2)
        capacity = executor.capacity
        assert isinstance(executor.submit(trial("block")).exception(SECONDS), LostWorkerError)
        eventually(lambda: OVERDUE in executor.notes and executor.capacity == capacity)
        after = [executor.submit(trial("pass")) for _ in range(8)]
        assert [future.result(SECONDS).exit_code for future in after] == [0] * 8


def test_with_every_worker_frozen_trials_fail_and_the_executor_closes(dask):
    with shipped(dask, retries=9) as executor:
        for worker in workers(dask):
            worker.suspend()
        assert isinstance(executor.submit(trial("pass")).exception(SECONDS), LostWorkerError)


def test_workers_that_freeze_before_they_get_the_build_end_the_run(dask):
    for worker in workers(dask):
        worker.suspend()
    with pytest.raises(CampaignError, match="no Dask worker was ready"), shipped(dask):
        pass
