"""A sequence of calls: whether Rust would accept it, and which steps a check needs."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gamma_suggest.catalogue import Look, OperationIndex
from gamma_suggest.operations import Access, Operation, Role

Literal = int | float | str | bytes | tuple["Literal", ...]
"""A `char` and a `bool` are numbers."""
_labels = itertools.count()


class Step(NamedTuple):
    label: int
    operation: Operation
    arguments: tuple[int, ...] = ()
    """The labels of earlier steps."""
    literal: Literal | None = None


Calls = tuple[Step, ...]
Lenders = dict[int, dict[int, bool]]
"""By label, the values that one borrows from, each with whether it may change that."""


def new_step(
    operation: Operation, arguments: Iterable[int] = (), literal: Literal | None = None
) -> Step:
    return Step(next(_labels), operation, tuple(arguments), literal)


def passed(step: Step) -> Iterator[tuple[int, Access]]:
    return zip(step.arguments, (own.access for own in step.operation.parameters), strict=True)


def lenders_of(calls: Sequence[Step]) -> Lenders:
    found: Lenders = {}
    for step in calls:
        own = found[step.label] = {}
        for label, access in passed(step) if step.operation.borrows else ():
            own |= found.get(label, {})
            if access is not Access.OWNED:
                own[label] = access is Access.EXCLUSIVE
    return found


def usable_after(calls: Sequence[Step]) -> dict[int, Step] | None:
    """The values that a next step may use, or `None` if the calls break a rule of borrowing."""
    usable, lenders = dict[int, Step](), lenders_of(calls)
    for step in calls:
        for (label, access), parameter in zip(passed(step), step.operation.parameters, strict=True):
            if label not in usable or not usable[label].operation.result.serves(parameter):
                return None
            if step.arguments.count(label) > 1:
                return None
            for other in [own for own in usable if label in lenders[own]]:
                if access is not Access.SHARED or lenders[other][label]:
                    del usable[other]
        if not all(label in usable for label in step.arguments):
            return None
        for label in (label for label, access in passed(step) if access is Access.OWNED):
            del usable[label]
        usable[step.label] = step
    return usable


def changed_by(step: Step, lenders: Lenders) -> set[int]:
    found = set()
    for label, access in passed(step):
        if access is not Access.SHARED:
            found |= {own for own, may_change in lenders[label].items() if may_change}
            found |= {label} if access is Access.EXCLUSIVE else set()
    return found


def last_uses(calls: Sequence[Step], lenders: Lenders) -> dict[int, int]:
    """By label, the place of the last step that uses it, or something that borrows from it."""
    last: dict[int, int] = {}
    for place, step in enumerate(calls):
        for label in (step.label, *step.arguments):
            last |= dict.fromkeys((label, *lenders[label]), place)
    return last


def needed_for(calls: Sequence[Step], place: int) -> Calls:
    """The step at `place`, and the earlier ones that can affect it."""
    lenders, needed, kept = lenders_of(calls), {calls[place].label}, []
    for step in calls[place::-1]:
        if step.label in needed or not needed.isdisjoint(changed_by(step, lenders)):
            needed.update(step.arguments)
            kept.append(step)
    return tuple(reversed(kept))


def without(calls: Calls, label: int, stand_in: int | None = None) -> Calls:
    """Leaves out a step, and what uses it unless there is a `stand_in`."""
    gone, kept = {label}, []
    for step in calls:
        if stand_in is not None and step.label != label:
            kept.append(step._replace(arguments=renamed(step.arguments, label, stand_in)))
        elif step.label in gone or not gone.isdisjoint(step.arguments):
            gone.add(step.label)
        else:
            kept.append(step)
    return tuple(kept)


def renamed(labels: tuple[int, ...], old: int, new: int) -> tuple[int, ...]:
    return tuple(new if label == old else label for label in labels)


def with_literals(calls: Calls, literals: Iterable[Literal]) -> Calls:
    own = iter(literals)
    return tuple(
        step if step.literal is None else step._replace(literal=next(own)) for step in calls
    )


def looking_at(label: int, looks: Iterable[Look]) -> Iterator[Step]:
    for operation, further in looks:
        yield (step := new_step(operation, [label]))
        yield from looking_at(step.label, further)


def with_checks(calls: Calls, catalogue: OperationIndex) -> Calls:
    """Adds every look at each result that nothing uses, and at each value that was changed."""
    lenders = lenders_of(calls)
    last, used = last_uses(calls, lenders), {label for step in calls for label in step.arguments}
    changed = {label for step in calls for label in changed_by(step, lenders)}
    moved = {label for step in calls for label, access in passed(step) if access is Access.OWNED}
    results = {step.label: step.operation.result for step in calls}
    shown = [
        label
        for label, result in reversed(results.items())
        if label not in moved and (label not in used or label in changed)
        # A method that gives back its own receiver shows nothing more.
        if result.access is Access.OWNED
        or all(results[own].type != result.type for own in lenders[label])
    ]
    found: list[Step] = []
    for place, step in enumerate(calls):
        if step.operation.role is Role.UNWRAP and not step.operation.looks:
            looks = catalogue.looks(results[step.arguments[0]])
            found += looking_at(
                step.arguments[0], (a for a in looks if a.operation.name != "unwrap")
            )
        found.append(step)
        for label in (label for label in shown if last[label] == place):
            found += looking_at(label, catalogue.looks(results[label]))
    return tuple(found)
