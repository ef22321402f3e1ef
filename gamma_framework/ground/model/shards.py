"""Which shard a mutant belongs to."""


def shard_of(mutant_id: str, count: int) -> int:
    """Lamping and Veach's jump hash: one more shard moves only the mutants that it takes."""
    key, shard, jump = int(mutant_id, 16), 0, 0
    while jump < count:
        shard = jump
        key = (key * 2862933555777941757 + 1) % 2**64
        jump = ((shard + 1) << 31) // ((key >> 33) + 1)
    return shard
