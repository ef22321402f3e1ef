"""Makes sequences of calls, from existing tests and by changing those that did something new."""

import contextlib
import random
from collections.abc import Iterator, Sequence

from gamma_suggest.catalogue import OperationIndex
from gamma_suggest.examples import Examples, WrittenCall
from gamma_suggest.making import is_literal
from gamma_suggest.operations import Access, Operation, Passed, Role
from gamma_suggest.rust_types import BYTES, INTEGERS, TEXT, RustType
from gamma_suggest.sequences import Calls, Literal, Step, new_step, renamed, usable_after, without

MOST_STEPS = 28
_CHANCE_TO_SHARE = 0.7


class _NoFitError(Exception):
    """This try has led to calls that Rust would not accept."""


class Variation:
    def __init__(
        self, catalogue: OperationIndex, examples: Examples, chance: random.Random
    ) -> None:
        self._catalogue, self._examples, self._chance = catalogue, examples, chance
        self._given: list[bytes | int] | None = None
        """While a test is copied, the literals of its call that are yet to be used."""

    def _literal(self, kind: RustType, function: str) -> Literal:
        chance, is_text = self._chance, kind in (TEXT, BYTES) or kind.name == "char"
        fitting = [own for own in self._given or () if isinstance(own, bytes) == is_text]
        if kind.name == "Vec":
            given = [g for g in self._given or () if isinstance(g, bytes) == (kind.inner == TEXT)]
            count = len(given) if self._given else chance.randrange(4)
            return tuple(self._literal(kind.inner, function) for _ in range(count))
        if self._given and fitting:
            self._given.remove(value := fitting[0])
        elif is_text:
            own = self._examples.by_function.get(function) if kind != BYTES else None
            pool = own or self._examples.inputs or [b"a"]
            value = chance.choice(pool)
        else:
            value = int(chance.expovariate(1 / chance.choice((3, 10, 60))))
        if isinstance(value, bytes):
            text = value.decode(errors="ignore")
            return value if kind == BYTES else text if kind == TEXT else ord(text[:1] or "a")
        return value % (INTEGERS.get(kind.name, (0, 1 if kind.name == "bool" else 999))[1] + 1)

    def _supply(
        self, steps: list[Step], parameter: Passed, taker: str, spare: int, taken: list[int]
    ) -> int:
        """The label of an earlier value, or of a new one."""
        chance = self._chance
        if not is_literal(parameter.type) and (
            self._given is not None or chance.random() < _CHANCE_TO_SHARE
        ):
            usable = usable_after(steps) or {}
            fitting = [n for n, own in usable.items() if own.operation.result.serves(parameter)]
            fitting = [label for label in fitting if label not in taken]
            if fitting:
                return fitting[-1] if self._given is not None else chance.choice(fitting)
        makers = self._catalogue.makers(parameter, spare if self._given is None else 0)
        if self._given and parameter.type.name == "Option":
            makers = self._catalogue.makers(parameter, 9)[1:2]
        if not makers or len(steps) > MOST_STEPS:
            raise _NoFitError
        first, *unwraps = chance.choice(makers)
        label = self._add(steps, first, first.name or taker, max(0, spare - 1))
        for unwrap in unwraps:
            steps.append(new_step(unwrap, [label]))
            label = steps[-1].label
        return label

    def _add(
        self,
        steps: list[Step],
        operation: Operation,
        taker: str,
        spare: int,
        on: Step | None = None,
    ) -> int:
        """`on` is a value that it has to take."""
        arguments: list[int] = []
        fitting = [
            n for n, p in enumerate(operation.parameters) if on and on.operation.result.serves(p)
        ]
        place = self._chance.choice([*fitting, *fitting[:1]]) if fitting else None
        for number, parameter in enumerate(operation.parameters):
            if on and number == place:
                arguments.append(on.label)
            else:
                taken = [*arguments, *([on.label] if on else ())]
                arguments.append(self._supply(steps, parameter, taker, spare, taken))
        is_literal = operation.role is Role.LITERAL
        literal = self._literal(operation.result.type, taker) if is_literal else None
        steps.append(new_step(operation, arguments, literal))
        return steps[-1].label

    def _inserted(
        self, calls: Calls, place: int, operation: Operation, on: Step | None = None
    ) -> Calls:
        steps, rest = list(calls[:place]), calls[place:]
        self._add(steps, operation, operation.name, self._chance.choice((0, 1, 1, 2, 3)), on)
        call, unwraps = steps[-1], self._catalogue.unwraps
        while (last := steps[-1]).operation.result.type in unwraps and self._chance.random() < 0.8:
            steps.append(new_step(unwraps[last.operation.result.type], [last.label]))
        # A builder's method takes its value, and gives one back.
        result = last.operation.result
        if operation.parameters[:1] == (result,) and result.access is Access.OWNED:
            old = call.arguments[0]
            rest = tuple(s._replace(arguments=renamed(s.arguments, old, last.label)) for s in rest)
        return (*steps, *rest)

    def _extended(self, calls: Calls, wanted: Sequence[Operation]) -> Calls:
        chance, users = self._chance, self._catalogue.users
        place = chance.choice((len(calls), chance.randint(0, len(calls))))
        usable = [
            s
            for s in (usable_after(calls[:place]) or {}).values()
            if users.get(s.operation.result.type)
        ]
        if not usable:
            # A builder is moved at once, so it can only be met just after it is made.
            places = [n for n, step in enumerate(calls) if users.get(step.operation.result.type)]
            if not places:
                return self._inserted(calls, len(calls), chance.choice(self._catalogue.functions))
            place = chance.choice(places) + 1
            usable = [calls[place - 1]]
        on = chance.choice([*usable, usable[-1]])
        choices = users[on.operation.result.type]
        preferred = [own for own in choices if own in wanted] if chance.random() < 0.3 else []
        repeated = (
            [s.operation for s in calls if s.operation in choices] if chance.random() < 0.3 else []
        )
        return self._inserted(calls, place, chance.choice(preferred or repeated or choices), on)

    def _with_other_argument(self, calls: Calls) -> Calls:
        places = [place for place, step in enumerate(calls) if step.arguments]
        if not places:
            raise _NoFitError
        step = calls[place := self._chance.choice(places)]
        number, steps = self._chance.randrange(len(step.arguments)), list(calls[:place])
        parameter, arguments = step.operation.parameters[number], list(step.arguments)
        arguments[number] = self._supply(steps, parameter, step.operation.name, 2, [*arguments])
        return _without_idle(
            (*steps, step._replace(arguments=tuple(arguments)), *calls[place + 1 :]), calls
        )

    def varied(
        self, calls: Calls, wanted: Sequence[Operation], call: Operation | None = None
    ) -> Calls:
        """With `call`, it gains that one. If no change fits, it stays as it is."""
        chance = self._chance
        for _ in range(1 + int(chance.expovariate(0.7))):
            kind, new = chance.random(), calls
            with contextlib.suppress(_NoFitError):
                if call:
                    new = self._inserted(calls, len(calls), call)
                elif kind < 0.65:
                    new = self._extended(calls, wanted)
                elif kind < 0.85:
                    new = self._with_other_argument(calls)
                elif calls:
                    new = _without_idle(without(calls, chance.choice(calls).label), calls)
            if new is not calls and 0 < len(new) <= MOST_STEPS and usable_after(new) is not None:
                calls, call = new, None
        return calls

    def as_in_tests(self) -> Iterator[tuple[str, Calls]]:
        """The calls of each existing test, as far as they can be told from its text."""
        for name, written in self._examples.tests:
            calls: Calls = ()
            for call in written:
                longer = self._copied(calls, call)
                if longer is None or len(longer) > MOST_STEPS:
                    yield from (
                        [(name, calls)] if calls and (fresh := self._copied((), call)) else ()
                    )
                    longer = fresh if calls and fresh else calls or longer
                calls = longer or calls
            yield from [(name, calls)] if calls else ()

    def _copied(self, calls: Calls, call: WrittenCall) -> Calls | None:
        usable = {step.operation.result.type for step in (usable_after(calls) or {}).values()}
        named = [own for own in self._catalogue.functions if own.name == call.name]
        self._chance.shuffle(named)
        named.sort(key=lambda own: not (own.parameters and own.parameters[0].type in usable))
        try:
            for operation in named:
                self._given = list(call.literals)
                with contextlib.suppress(_NoFitError):
                    if (
                        usable_after(longer := self._inserted(calls, len(calls), operation))
                        is not None
                    ):
                        return longer
        finally:
            self._given = None
        return None

    def taking_one_text(self) -> Iterator[Calls]:
        for function in self._catalogue.functions:
            if function.parameters in ((Passed(TEXT),), (Passed(BYTES),)):
                yield self._inserted((), 0, function)


def _without_idle(calls: Calls, before: Calls) -> Calls:
    """Leaves out what was only there to make an argument that is no longer used."""
    was_used, kept, used = {label for step in before for label in step.arguments}, [], set[int]()
    for step in reversed(calls):
        is_idle = step.label in was_used and step.label not in used
        if not (is_idle and step.operation.role in (Role.LITERAL, Role.STANDARD)):
            kept.append(step)
            used.update(step.arguments)
    return tuple(reversed(kept))
