"""All the operations for one library or program, and which of them fit together."""

import functools
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from gamma_suggest.making import makers_of, setters_of
from gamma_suggest.operations import Access, Operation, Passed, Role
from gamma_suggest.rust_types import RustType
from gamma_suggest.rustdoc import Library
from gamma_suggest.using import can_be_written, uses_of

_MOST_TYPES = 600
_MOST_LOOKS = 110
_DEEPEST_GETTER = 2
_UNMAKEABLE = 99


class Look(NamedTuple):
    """A way to look at a value, and the ways to look at what that gives."""

    operation: Operation
    further: list["Look"]


def with_standard(functions: Iterable[Operation], library: Library | None) -> list[Operation]:
    """`functions`, and all that makes their arguments and shows their results."""
    found, made, used = list(functions), set[RustType](), set[RustType]()
    for operation in found:
        if operation.role is Role.CHECK or len(used) > _MOST_TYPES:
            continue
        changed = [own.type for own in operation.parameters if own.access is Access.EXCLUSIVE]
        is_input = operation.role is Role.LITERAL
        for kind in [*changed, *([] if is_input else [operation.result.type])]:
            found += () if kind in used else uses_of(kind, library)
            used.add(kind)
        is_use = operation.parameters and operation.role is not Role.LIBRARY
        skipped = 1 if is_use and (operation.looks or operation.role is Role.UNWRAP) else 0
        for kind in (own.type for own in operation.parameters[skipped:]):
            if kind not in made:
                found += makers_of(kind, library)
                found += setters_of(kind, library) if library else ()
            made.add(kind)
    return found


class OperationIndex:
    def __init__(self, operations: Collection[Operation], library: Library | None) -> None:
        self.library = library
        self.unwraps = {
            own.parameters[0].type: own
            for own in operations
            if own.role is Role.UNWRAP and not own.looks
        }
        self._looking: defaultdict[RustType, list[Operation]] = defaultdict(list)
        self._makers: defaultdict[RustType, list[tuple[Operation, ...]]] = defaultdict(list)
        for own in operations:
            if own.looks:
                self._looking[own.parameters[0].type].append(own)
            self._add_maker(own)
        for chains in self._makers.values():
            # A struct's fields may have to agree, which its own functions see to.
            if any(chain[0].role is Role.LIBRARY and not chain[0].looks for chain in chains):
                chains[:] = [chain for chain in chains if "» { " not in chain[0].form]
        self._depths = self._find_depths()
        possible = [own for own in operations if self._depth_of(own) < _UNMAKEABLE]
        self.functions = [own for own in possible if own.role is Role.LIBRARY]
        self.giving: defaultdict[Passed, list[Operation]] = defaultdict(list)
        for own in (own for own in possible if own.role in (Role.LIBRARY, Role.STANDARD)):
            self.giving[own.result].append(own)
        self.users: defaultdict[RustType, list[Operation]] = defaultdict(list)
        """By type, the operations that do something with it which no look does."""
        for own in possible:
            is_plain_getter = own.looks and can_be_written(own.result.type, library)
            if own.name and not is_plain_getter and own.role is not Role.UNWRAP:
                for kind in {parameter.type for parameter in own.parameters}:
                    self.users[kind] += [] if can_be_written(kind, None) else [own]
        self.looks = functools.cache(self._looks)

    def _add_maker(self, operation: Operation) -> None:
        """A plain value, such as a number, is only ever written out."""
        chain, result = (operation,), operation.result
        while operation.role not in (Role.UNWRAP, Role.CHECK):
            is_written = (
                not operation.name and not operation.looks and not self._converts(operation)
            )
            if is_written or not can_be_written(result.type, None):
                self._makers[result.type].append(chain)
            if result.access is not Access.OWNED or result.type not in self.unwraps:
                return
            chain = (*chain, self.unwraps[result.type])  # type: ignore[assignment]
            result = chain[-1].result
            if operation.role is not Role.LIBRARY:
                return

    @staticmethod
    def _converts(operation: Operation) -> bool:
        return operation.form == "@0" and operation.result.type.is_text

    def _depth_of(self, operation: Operation) -> int:
        depths = (self._depths.get(own.type, _UNMAKEABLE) for own in operation.parameters)
        return 1 + max(depths, default=0)

    def _find_depths(self) -> dict[RustType, int]:
        """By type, the fewest nested calls that make one."""
        self._depths = {}
        while True:
            depths = {
                kind: min(self._depth_of(chain[0]) for chain in chains)
                for kind, chains in self._makers.items()
            }
            if (known := {k: d for k, d in depths.items() if d < _UNMAKEABLE}) == self._depths:
                return known
            self._depths = known

    def makers(self, parameter: Passed, spare: int) -> Sequence[tuple[Operation, ...]]:
        """Those that take at most `spare` more nested calls than the shortest."""
        most = self._depths.get(parameter.type, 0) + spare
        chains = self._makers.get(parameter.type, ())
        return [
            c for c in chains if self._depth_of(c[0]) <= most and c[-1].result.serves(parameter)
        ]

    def _looks(self, value: Passed) -> list[Look]:
        """Breadth first, so that the limit cuts off the most roundabout ones."""
        top: list[Look] = []
        waiting, count = deque([(value, top, [value.type], 0)]), 0
        while waiting:
            own, looks, outer, getters = waiting.popleft()
            for operation in self._looking[own.type]:
                result, depth = operation.result, getters + (operation.role is Role.LIBRARY)
                if not own.serves(operation.parameters[0]) or depth > _DEEPEST_GETTER:
                    continue
                is_last = operation.role is Role.CHECK
                if is_last or (count < _MOST_LOOKS and result.type not in outer):
                    looks.append(look := Look(operation, []))
                    count += not is_last
                    # A part of a value that the test owns is the test's too.
                    is_part = operation.role is Role.UNWRAP and own.access is not Access.SHARED
                    seen = Passed(result.type, Access.EXCLUSIVE) if is_part else result
                    waiting += (
                        [] if is_last else [(seen, look.further, [*outer, result.type], depth)]
                    )
        return _ending_in_checks(top)


def _ending_in_checks(looks: list[Look]) -> list[Look]:
    """One that uses its value up comes last."""
    own = (Look(look.operation, _ending_in_checks(look.further)) for look in looks)
    kept = [look for look in own if look.further or look.operation.role is Role.CHECK]
    return sorted(kept, key=lambda look: look.operation.parameters[0].access is Access.EXCLUSIVE)
