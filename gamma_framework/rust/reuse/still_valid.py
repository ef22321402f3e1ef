"""Brings stored verdicts up to date, by dropping each trial that a change may have reached."""

import functools
from array import array
from collections.abc import Set

from attrs import evolve

from gamma_framework.rust.reuse.stored import PastTrial, PastVerdict, StoredVerdicts


def still_valid(
    stored: StoredVerdicts, functions: Set[int], keys: Set[str]
) -> dict[str, PastVerdict]:
    """`functions` and `keys` are those that have changed."""

    @functools.cache
    def holds(ran: bytes | None, read: frozenset[str]) -> bool:
        is_same_code = not functions if ran is None else functions.isdisjoint(array("H", ran))
        return is_same_code and keys.isdisjoint(read)

    def valid(past: PastVerdict) -> PastVerdict:
        trials: tuple[PastTrial, ...] = tuple(t for t in past.trials if holds(t.functions, t.keys))
        intact = past.intact and len(trials) == len(past.trials)
        return evolve(past, trials=trials, intact=intact, state=past.state if is_as_tested else "")

    is_as_tested = keys.isdisjoint(stored.of_baseline)
    if not keys.isdisjoint(stored.of_build):
        return {}
    return {name: valid(past) for name, past in stored.verdicts.items()}
