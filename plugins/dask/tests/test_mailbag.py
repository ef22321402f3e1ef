import asyncio

from gamma_dask.mailbag import LostWorkerError, Mailbag, Parcel
from gamma_framework.api import Expected, Launch, Limits, Trial


def parcel(seconds=0.001, steps=1):
    expected = Expected(0, seconds, seconds, 0)
    return Parcel(Trial(Launch(("t",), ".", {}), Limits(steps=steps), expected=expected))


def sizes(parcels, threads=1, losses=0):
    async def drain():
        bag = Mailbag(asyncio.get_running_loop(), size=4, retries=1)
        for each in parcels:
            bag.post(each)
        found = []
        while sum(found) < sum(not each.future.done() for each in parcels):
            batch = await bag.take(threads)
            if batch[0].losses < losses:
                bag.lose(batch)
            else:
                found.append(len(batch))
        return found

    return asyncio.run(drain())


def test_quick_trials_travel_together_and_slow_or_unbounded_ones_alone():
    assert sizes([parcel() for _ in range(6)]) == [4, 2]
    assert sizes([parcel(), parcel(), parcel(1.0), parcel(steps=None), parcel()]) == [2, 1, 1, 1]


def test_the_last_trials_are_shared_out():
    assert sizes([parcel() for _ in range(3)], threads=3) == [1, 1, 1]


def test_a_lost_batch_is_sent_again_singly_and_then_fails():
    assert sizes([parcel() for _ in range(3)], losses=1) == [1, 1, 1]
    parcels = [parcel(), parcel()]
    assert sizes(parcels, losses=2) == []
    assert all(isinstance(each.future.exception(), LostWorkerError) for each in parcels)
