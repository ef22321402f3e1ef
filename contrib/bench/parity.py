"""Which of cargo-gamma's mutants have a counterpart of Gamma's."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from bench.corpus import Copy
from bench.limits import Limits
from bench.listings import GAMMA_COMMAND, Listed, Lister
from bench.viability import viable

MATCHED, PROVED, MERGED = "matched", "removed by a prover", "deduplicated"
OPTIMISTIC, MISSED = "only outside @default", "missed"
UNVIABLE = "unviable or not compiled"
_COVERED = (MATCHED, PROVED, MERGED)
_MISSES = (OPTIMISTIC, MISSED)


def compare(copy: Copy, peer: str, limits: Limits, *, exact: bool) -> dict[Listed, str]:
    """The kind of each of the peer's default mutants."""
    gamma = Lister(GAMMA_COMMAND, copy, limits)
    theirs = Lister([peer], copy, limits).mutants()
    ours, proved = gamma.mutants(), gamma.mutants("--proved")
    keys = {mutant.key for mutant in ours}
    doubtful = [mutant for mutant in theirs if exact or mutant.key not in keys]
    unviable = set(doubtful) - viable(doubtful, copy, limits)
    keys |= {mutant.key for mutant in proved}
    wanting = {m.mutator for m in theirs if m not in unviable and m.key not in keys}
    known = {mutator["name"] for mutator in gamma.records("mutators")}
    # Selected alone, a mutator loses no edit to a namesake.
    alone = [m for name in sorted(wanting & known) for m in gamma.mutants("--mutators", name)]
    kinds = counterparts(ours, proved, alone)
    return {m: UNVIABLE if m in unviable else kinds.get(m.key, MISSED) for m in theirs}


def counterparts(
    ours: Sequence[Listed], proved: Sequence[Listed], alone: Sequence[Listed]
) -> dict[tuple[str, int, str], str]:
    """The best that Gamma has for each file, line and mutator."""
    changes = {mutant.change for mutant in (*ours, *proved)}
    return (
        {mutant.key: OPTIMISTIC for mutant in alone}
        | {mutant.key: MERGED for mutant in alone if mutant.change in changes}
        | {mutant.key: PROVED for mutant in proved}
        | {mutant.key: MATCHED for mutant in ours}
    )


def headline(name: str, counts: Counter[str]) -> str:
    total = counts.total() - counts[UNVIABLE]
    covered = sum(counts[kind] for kind in _COVERED)
    share = f" ({covered / total:.1%})" if total else ""
    kinds = ", ".join(f"{counts[kind]} {kind}" for kind in (*_COVERED, *_MISSES, UNVIABLE))
    return f"{name}: {covered} of {total} viable mutants have a counterpart{share}\n    {kinds}"


def misses(crates: Mapping[str, Mapping[Listed, str]], samples: int) -> list[str]:
    grouped = defaultdict(list)
    for crate, kinds in crates.items():
        for mutant, kind in kinds.items():
            if kind in _MISSES:
                grouped[mutant.mutator, kind].append(f"    {crate} {mutant}")
    lines = []
    for (mutator, kind), found in sorted(grouped.items(), key=lambda item: -len(item[1])):
        # A stride spreads the samples over the crates.
        shown = found[:: max(1, len(found) // samples)][:samples]
        lines += [f"{mutator}: {len(found)} {kind}", *shown]
    return lines
