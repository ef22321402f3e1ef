"""Simpler forms of a sequence of calls: with fewer steps, or more like the existing tests."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from gamma_suggest.catalogue import OperationIndex
from gamma_suggest.examples import Examples
from gamma_suggest.operations import Operation, Role
from gamma_suggest.sequences import Calls, Step, needed_for, new_step, usable_after, without

_LONGEST_START = 10


class Simplifier:
    def __init__(self, catalogue: OperationIndex, examples: Examples) -> None:
        self._catalogue = catalogue
        self._uses = Counter(call.name for _, calls in examples.tests for call in calls)
        self._starts = _usual_starts(examples.inputs)

    def cost(self, calls: Calls) -> float:
        """A function that the tests use more costs less."""
        own = (step.operation for step in calls if step.operation.role is Role.LIBRARY)
        return len(calls) + sum(0.9 / (1 + self._uses[operation.name]) for operation in own)

    def simpler(self, calls: Calls) -> list[Calls]:
        """The simplest comes first. Each ends with the same step."""
        forms = (form for place in range(len(calls) - 1) for form in self._forms(calls, place))
        ending = (
            needed_for(own, len(own) - 1)
            for own in forms
            if own and own[-1].label == calls[-1].label
        )
        cheaper = (form for form in dict.fromkeys(ending) if self.cost(form) < self.cost(calls))
        return sorted((form for form in cheaper if usable_after(form) is not None), key=self.cost)

    def _forms(self, calls: Calls, place: int) -> Iterator[Calls]:
        step = calls[place]
        yield without(calls, step.label)
        for earlier in calls[:place]:
            if (
                earlier.operation.result.type == step.operation.result.type
                and earlier.literal is None
            ):
                yield without(calls, step.label, earlier.label)
        for operation, arguments in self._replacements(calls, place):
            new = new_step(operation, arguments)._replace(label=step.label)
            yield (*calls[:place], new, *calls[place + 1 :])

    def _replacements(
        self, calls: Calls, place: int
    ) -> Iterator[tuple[Operation, tuple[int, ...]]]:
        """Other operations that give the same type, from some of what the step is made of."""
        step = calls[place]
        for gone in range(len(step.arguments)) if step.operation.shorter else ():
            assert step.operation.shorter
            yield step.operation.shorter, step.arguments[:gone] + step.arguments[gone + 1 :]
        parts: list[Step] = list(needed_for(calls, place)[:-1])
        for operation in self._catalogue.giving[step.operation.result]:
            if operation.parameters == step.operation.parameters:
                yield operation, step.arguments
            elif not operation.parameters:
                yield operation, ()
            elif len(operation.parameters) == 1:
                fitting = (
                    own for own in parts if own.operation.result.serves(operation.parameters[0])
                )
                yield from ((operation, (own.label,)) for own in fitting)

    def more_usual(self, calls: Calls) -> Iterator[Calls]:
        """Shrinking may cut into the way that most inputs start, as from `http://a` to `http:a`."""
        for place, step in enumerate(calls):
            for start in self._starts if isinstance(step.literal, str) else ():
                pattern = "".join(own if own.isalnum() else f"{re.escape(own)}?" for own in start)
                kept = re.match(pattern, text := str(step.literal))
                if kept and not text.startswith(start):
                    new = step._replace(literal=start + text[kept.end() :])
                    yield (*calls[:place], new, *calls[place + 1 :])


def _usual_starts(inputs: Sequence[bytes]) -> list[str]:
    """Those with a letter and a sign that many inputs share, and then go on from in many ways."""
    texts = [text.decode(errors="ignore") for text in inputs]
    counts = Counter(
        t[:end] for t in texts for end in range(1, min(len(t), _LONGEST_START + 1) + 1)
    )
    common = {start: count for start, count in counts.items() if count >= max(5, len(texts) / 30)}
    return [
        start
        for start, count in common.items()
        if re.search("[A-Za-z]", start) and not start.isalnum() and len(start) <= _LONGEST_START
        if all(own < 0.75 * count for longer, own in common.items() if longer[:-1] == start)
    ]
