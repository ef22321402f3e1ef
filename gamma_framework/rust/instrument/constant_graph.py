"""Decides which constants are computed again at run time, from what uses what. It does no I/O."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from functools import cached_property

from attrs import Factory, evolve, frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.rust.instrument.constant_items import ConstItem, ItemKind
from gamma_framework.rust.instrument.constant_uses import Form, Use

_Edges = Mapping[int, Collection[int]]


@frozen(slots=False)
class ConstantGraph:
    """Items are given by id."""

    items: Mapping[int, ConstItem] = Factory(dict)
    uses: Sequence[Use] = ()
    mutated: frozenset[int] = frozenset()
    named_elsewhere: frozenset[int] = frozenset()
    """The items that code which Gamma does not rewrite, such as a doctest, may evaluate."""

    @cached_property
    def _users(self) -> _Edges:
        return _edges((use.item, use.owner) for use in self._owned)

    @cached_property
    def _used(self) -> _Edges:
        return _edges((use.owner, use.item) for use in self._owned)

    @property
    def _owned(self) -> Iterable[Use]:
        return (use for use in self.uses if use.form is not Form.FIXED)

    @cached_property
    def recomputed(self) -> frozenset[int]:
        """The constants and statics whose values a mutant can change."""
        return frozenset(n for n in _reach(self.mutated, self._users) if self.items[n].is_value)

    @cached_property
    def evaluated(self) -> frozenset[int]:
        """The functions and macros that those use. In the compiler, their guards do nothing."""
        return frozenset(n for n in self.behind(self.recomputed) if not self.items[n].is_value)

    @cached_property
    def fixed(self) -> frozenset[int]:
        """The items whose results the compiler needs, as for a type or a pattern."""
        return self._with_callees(use.item for use in self.uses if use.form is Form.FIXED)

    @cached_property
    def exposed(self) -> frozenset[int]:
        """The items whose original results some tests may see, whatever the mutant."""
        return self._with_callees(self.named_elsewhere)

    @cached_property
    def compared(self) -> frozenset[int]:
        """The constants for which it matters whether a mutant changes them."""
        return self.recomputed & (self.fixed | self.exposed)

    @cached_property
    def needing_evaluation(self) -> frozenset[int]:
        """The items in which a mutant may make a constant fail, or change one that is compared."""
        computed = {n for n in self.recomputed if not self.items[n].is_data}
        return frozenset(self.behind(computed | self.compared))

    @cached_property
    def rewritten(self) -> Mapping[str, Sequence[Use]]:
        """By file, the uses that ask for the value under the mutant."""
        by_file: dict[str, list[Use]] = {}
        for use in self.uses:
            if use.item in self.recomputed and use.form is not Form.FIXED and use.file:
                by_file.setdefault(use.file, []).append(use)
        return by_file

    def is_used(self, item: ConstItem) -> bool:
        return item.id in self._in_use

    @cached_property
    def _in_use(self) -> frozenset[int]:
        return self.named_elsewhere | {use.item for use in self.uses}

    def calls_in(self, item: ConstItem) -> Sequence[Span]:
        """Where its code uses a function or a macro."""
        return self._calls.get(item.id, ())

    @cached_property
    def _calls(self) -> Mapping[int | None, Sequence[Span]]:
        calls: dict[int | None, list[Span]] = {}
        for use in self._owned:
            if not self.items[use.item].is_value:
                calls.setdefault(use.owner, []).append(use.span)
        return calls

    def behind(self, items: Iterable[int]) -> set[int]:
        """These items, and all that they use."""
        return _reach(items, self._used)

    def _with_callees(self, items: Iterable[int]) -> frozenset[int]:
        """It stops at a constant, whose own value shows whether what it uses has mattered."""
        calls = {n: used for n, used in self._used.items() if not self.items[n].is_value}
        return frozenset(_reach(items, calls))

    def without(self, items: Set[int]) -> "ConstantGraph":
        """These constants are left to the compiler alone."""
        uses = (
            evolve(use.fixed(), owner=None) if use.owner in items else use
            for use in self.uses
            if use.item not in items
        )
        return ConstantGraph(
            {number: item for number, item in self.items.items() if number not in items},
            tuple(uses),
            self.mutated - items,
            self.named_elsewhere - items,
        )

    def without_cycles(self) -> "ConstantGraph":
        """A static may point to itself, and computing it would then never end."""
        statics = (n for n, item in self.items.items() if item.kind is ItemKind.STATIC)
        return self.without({n for n in statics if n in self.behind(self._used.get(n, ()))})

    def with_uses(self, replaced: Mapping[Use, Use]) -> "ConstantGraph":
        return evolve(self, uses=tuple(replaced.get(use, use) for use in self.uses))


def _edges(pairs: Iterable[tuple[int | None, int | None]]) -> _Edges:
    edges: dict[int, set[int]] = {}
    for start, end in pairs:
        if start is not None and end is not None:
            edges.setdefault(start, set()).add(end)
    return edges


def _reach(starts: Iterable[int], edges: _Edges) -> set[int]:
    waiting = list(reached := set(starts))
    while waiting:
        new = set(edges.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached
