import asyncio

from gamma_dask.trial_queue import LostWorkerError, RemoteTrial, TrialQueue
from gamma_framework.api import Expected, Launch, Limits, Trial


def queued(seconds=0.001, steps=1):
    expected = Expected(0, seconds, seconds, 0)
    return RemoteTrial(Trial(Launch(("t",), ".", {}), Limits(steps=steps), expected=expected))


def sizes(trials, threads=1, losses=0):
    async def drain():
        queue = TrialQueue(asyncio.get_running_loop(), size=4, retries=1)
        for each in trials:
            queue.put(each)
        found = []
        while sum(found) < sum(not each.future.done() for each in trials):
            batch = await queue.take(threads)
            if batch[0].losses < losses:
                queue.requeue(batch)
            else:
                found.append(len(batch))
        return found

    return asyncio.run(drain())


def test_quick_trials_share_a_batch_and_slow_or_unbounded_ones_do_not():
    assert sizes([queued() for _ in range(6)]) == [4, 2]
    assert sizes([queued(), queued(), queued(1.0), queued(steps=None), queued()]) == [2, 1, 1, 1]


def test_the_last_trials_are_divided_among_the_threads():
    assert sizes([queued() for _ in range(3)], threads=3) == [1, 1, 1]


def test_a_lost_batch_is_sent_again_singly_and_then_fails():
    assert sizes([queued() for _ in range(3)], losses=1) == [1, 1, 1]
    trials = [queued(), queued()]
    assert sizes(trials, losses=2) == []
    assert all(isinstance(each.future.exception(), LostWorkerError) for each in trials)
