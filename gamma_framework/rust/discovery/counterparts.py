"""Pairs the mutants of changed code with those of the code that it replaced or was moved from."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Mapping, Sequence, Set

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.text import differing
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.rust.workspace.change import EditedFile

_FEW_TOKENS = 3


def touches_old_side(mutant: Mutant, file: EditedFile) -> bool:
    """Whether the change removes one of its lines, or puts new ones between them."""
    lines = range(mutant.start.line, mutant.end.line + 1)
    if not all(line in file.kept for line in lines):
        return True
    return file.kept[lines[-1]] - file.kept[lines[0]] >= len(lines)


def counterparts(now: Sequence[Mutant], before: Sequence[Mutant]) -> dict[str, Mutant]:
    """By id. Each old mutant stands for one new one at most, and the closest pairs go first."""
    found: dict[str, Mutant] = {}
    keys: tuple[Callable[[Mutant], Hashable], ...] = (
        lambda m: m.id,
        lambda m: (m.mutator, tokens(m.original), tokens(m.replacement)),
        lambda m: (m.item_path.rpartition("::")[2], _shape(m)),
        _shape,
    )
    for key in keys:
        taken, free = (
            {old.id for old in found.values()},
            defaultdict[Hashable, deque[Mutant]](deque),
        )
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


def _shape(mutant: Mutant) -> Hashable:
    """What the edit does, with no names or values."""
    _, old, new = differing(tokens(mutant.original), tokens(mutant.replacement))
    sides = (own if len(own) <= _FEW_TOKENS else ("...",) for own in (old, new))
    masked = (tuple("_" if w[-1].isalnum() or w[-1] in "_\"'" else w for w in own) for own in sides)
    return mutant.mutator, *masked
