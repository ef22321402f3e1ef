"""Where each mutant is in the schema, after what the compiler has rejected so far."""

from collections.abc import Collection, Iterable, Mapping

from attrs import Factory, frozen

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.constant_graph import ConstantGraph
from gamma_framework.rust.instrument.guard_plan import Function


@frozen
class Placement:
    """Mutants are given by id."""

    removed: Collection[str] = frozenset()
    isolated: Mapping[str, Node] = Factory(dict)
    """Moved from their guards into copies of these pieces of their functions."""
    unprobed: Collection[int] = frozenset()
    """The numbers of the functions in which a probe may have caused an error."""
    constants: ConstantGraph = Factory(ConstantGraph)

    def live(self, mutants: Iterable[Mutant]) -> list[Mutant]:
        return [mutant for mutant in mutants if mutant.id not in self.removed]

    def piece_of(self, mutant: Mutant, function: Function) -> Node | None:
        return self.isolated.get(mutant.id) or function.isolated.get(mutant.id)

    def is_written(self, function: Function) -> bool:
        if function.constant:
            return function.constant.id in self.constants.recomputed
        return any(mutant.id not in self.removed for mutant in function.mutants)

    def runs_in_compiler(self, function: Function) -> bool:
        """Whether the compiler takes its original arms, since they run again at run time."""
        item = function.item
        return item is not None and (item.is_value or item.id in self.constants.evaluated)

    def call(self, function: Function, name: str, number: int) -> str:
        """The code that calls the runtime from `function`."""
        runtime = function.body.runtime
        if self.runs_in_compiler(function):
            return f"{runtime.crate}::recompute::{name}({number})"
        return runtime.call(name, number)
