"""Edits that only add code. Guarding the addition saves repeating a whole `match` or body."""

import re

from attrs import frozen

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.syntax.tokens import one_line
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.functions import Body
from gamma_framework.rust.instrument.temporaries import may_have_destructor

_SHADOW = re.compile(r"( let (?:mut )?((?:r#)?\w+): ([^=;]+) = )([^;]+);")


@frozen
class Addition:
    """`before`, a value and `after`. With the value `neutral`, it changes nothing."""

    before: str
    neutral: str
    mutated: str
    after: str = ""


def addition_of(mutant: Mutant, node: Node, body: Body) -> Addition | None:
    if not mutant.replacement.startswith(mutant.original):
        return None
    added = one_line(mutant.replacement.removeprefix(mutant.original))
    if added.startswith(" if ") and _is_unguarded_pattern(node):
        return Addition(" if ", "true", added.removeprefix(" if "))
    found = _SHADOW.fullmatch(added) if mutant.span.start == body.prologue else None
    if not found or mutant.original or found[2] not in body.parameters:
        return None
    # The neutral form moves the parameter into a local, which is dropped earlier.
    return None if may_have_destructor(found[3]) else Addition(found[1], found[2], found[4], ";")


def _is_unguarded_pattern(node: Node) -> bool:
    same = (n for n in (node, *node.ancestors()) if n.span == node.span)
    return any(n.type == "match_pattern" and n.get("condition") is None for n in same)
