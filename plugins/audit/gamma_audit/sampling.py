"""Which verdicts an audit checks, and which outcomes of a plain edit confirm each one."""

import random
from collections.abc import Sequence

from gamma_framework.api import Outcome, Result

_OVER_A_LIMIT = (Outcome.TIMEOUT, Outcome.OUTOFMEM)
# The other outcomes claim nothing about what the tests do with the edit.
CONFIRMED_BY = {
    Outcome.KILLED: (Outcome.KILLED,),
    Outcome.SURVIVED: (Outcome.SURVIVED,),
    Outcome.UNCOVERED: (Outcome.SURVIVED,),
    Outcome.TIMEOUT: _OVER_A_LIMIT,
    Outcome.OUTOFMEM: _OVER_A_LIMIT,
    Outcome.UNVIABLE: (Outcome.UNVIABLE,),
}


def choose_sample(results: Sequence[Result], size: int, seed: int) -> list[Result]:
    """One of each outcome, then one of each family, and then any, as far as `size` allows."""
    pool = sorted(
        (r for r in results if r.verdict.outcome in CONFIRMED_BY), key=lambda r: r.mutant.id
    )
    random.Random(seed).shuffle(pool)
    outcomes = {r.verdict.outcome: r for r in reversed(pool)}
    families = {r.mutant.mutator.partition(".")[0]: r for r in reversed(pool)}
    ordered = {r.mutant.id: r for r in (*outcomes.values(), *families.values(), *pool)}
    return list(ordered.values())[:size]
