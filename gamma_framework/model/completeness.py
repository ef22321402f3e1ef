"""Why a report may not describe the whole population that was asked for."""

from collections.abc import Iterator, Sequence
from itertools import islice

from gamma_framework.model.report import Ledger, Slice

_NAMED = 10


def missing_inputs(ledger: Ledger) -> Iterator[str]:
    """Why a merged report is incomplete: missing shards, and inputs that were left out."""
    yield from _missing_shards(ledger.shards)
    yield from (f"{name} was left out of the merge" for name in ledger.excluded)


def _missing_shards(shards: Sequence[Slice]) -> Iterator[str]:
    counts = sorted({shard.count for shard in shards})
    if len(counts) > 1:
        yield f"the inputs disagree about the shard count: {', '.join(map(str, counts))}"
    elif counts:
        (count,) = counts
        # A filtered shard is only part of the slice that an unfiltered set of shards needs.
        every = {shard.index for shard in shards}
        present = {shard.index for shard in shards if not shard.filtered} or every
        if missing := count - len(present):
            named = ", ".join(islice((str(n) for n in range(count) if n not in present), _NAMED))
            named += f" and {missing - _NAMED:,} more" * (missing > _NAMED)
            why = " (a filtered shard does not count beside unfiltered ones)" * (every != present)
            if missing == 1:
                yield f"shard {named} of {count} is missing{why}"
            else:
                yield f"shards {named} of {count} are missing{why}"
