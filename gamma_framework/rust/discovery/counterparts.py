"""Pairs the mutants of changed code with those of the code that it replaced or was moved from."""

import functools
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence, Set

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.text import differing
from gamma_framework.ground.syntax.tokens import scan, tokens
from gamma_framework.rust.workspace.change import EditedFile

_FEW_TOKENS = 3
# How many tokens before an edit, and after it, must be the same. The closest match comes first.
_SURROUNDINGS = ((16, 16), (16, 0), (0, 16), (8, 0), (0, 8))


def touches_old_side(mutant: Mutant, file: EditedFile) -> bool:
    """Whether the change removes one of its lines, or puts new ones between them."""
    lines = range(mutant.start.line, mutant.end.line + 1)
    if not all(line in file.kept for line in lines):
        return True
    return file.kept[lines[-1]] - file.kept[lines[0]] >= len(lines)


def counterparts(
    now: Sequence[Mutant], before: Sequence[Mutant], sources: Mapping[str, bytes]
) -> dict[str, Mutant]:
    """By id. Each old mutant stands for one new one at most, and the closest pairs go first.

    `sources` has the text of each mutant's file, by the mutant's `digest`.
    """
    shape, scanned = functools.cache(_shape), functools.cache(lambda key: _scanned(sources[key]))

    def surrounded(earlier: int, later: int, mutant: Mutant) -> Hashable:
        starts, words = scanned(mutant.digest)
        first, end = (bisect_left(starts, at) for at in (mutant.span.start, mutant.span.end))
        return shape(mutant), words[max(first - earlier, 0) : first], words[end : end + later]

    found: dict[str, Mutant] = {}
    keys: tuple[Callable[[Mutant], Hashable], ...] = (
        *(functools.partial(surrounded, *counts) for counts in _SURROUNDINGS),
        lambda m: m.id,
        lambda m: (m.mutator, tokens(m.original), tokens(m.replacement)),
        lambda m: (m.item_path.rpartition("::")[2], shape(m)),
        shape,
        # A literal has other mutators once its type changes, as from "a" to 'a'.
        lambda m: (m.item_path, m.mutator.partition(".")[0], m.original.strip("\"'")),
    )
    for key in keys:
        taken = {old.id for old in found.values()}
        free = defaultdict[Hashable, deque[Mutant]](deque)
        for old in (old for old in before if old.id not in taken):
            free[key(old)].append(old)
        for new in (new for new in now if new.id not in found):
            if own := free[key(new)]:
                found[new.id] = own.popleft()
    return found


def inherited(now: Sequence[Mutant], pairs: Mapping[str, Mutant], undetected: Set[str]) -> set[str]:
    """`undetected` are ids from before the change.

    A new mutant around code that only has old gaps, such as a new function's body, is no new gap.
    """
    found = {name for name, old in pairs.items() if old.id in undetected}
    by_item = defaultdict[tuple[str, str], list[Mutant]](list)
    for mutant in (mutant for mutant in now if mutant.id in pairs):
        by_item[mutant.file, mutant.item_path].append(mutant)
    for new in (new for new in now if new.id not in pairs):
        inner = {m.id for m in by_item[new.file, new.item_path] if new.span.covers(m.span)}
        if inner and inner <= found:
            found.add(new.id)
    return found


def _scanned(source: bytes) -> tuple[list[int], tuple[str, ...]]:
    """Its tokens, and the byte at which each starts. Latin-1 has one character for each byte."""
    found = list(scan(source.decode("latin-1")))
    return [token.start() for token in found], tuple(token[0] for token in found)


def _shape(mutant: Mutant) -> Hashable:
    """What the edit does, with no names or values."""
    _, old, new = differing(tokens(mutant.original), tokens(mutant.replacement))
    sides = (own if len(own) <= _FEW_TOKENS else ("...",) for own in (old, new))
    masked = (tuple("_" if w[-1].isalnum() or w[-1] in "_\"'" else w for w in own) for own in sides)
    return mutant.mutator, *masked
