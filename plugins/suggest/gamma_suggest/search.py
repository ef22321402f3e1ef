"""Looks for calls that tell mutants from the original, and keeps those that get further."""

import itertools
import random
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from gamma_framework.api import Mutant
from gamma_suggest.catalogue import OperationIndex
from gamma_suggest.engine import Engine, EngineJob, Observed, as_answered, text_of
from gamma_suggest.examples import Examples
from gamma_suggest.operations import Operation, Role
from gamma_suggest.sequences import Calls, needed_for, with_checks, with_literals
from gamma_suggest.variation import Variation

# A mutant that keeps ending the process, or whose differences never become a test, is given up.
_MOST_SETBACKS = 6
_SEEN = 4
"""The furthest that a change can get, as in the engine's `Effect`."""
_CHECKS_COMPARED = 30
# As in `gamma_rt/search`.
_INPUTS_IN_A_JOB = 200


class Closest(NamedTuple):
    effect: int
    calls: Calls
    test: str
    """The existing test whose calls these are, if they were not varied."""


class _Planned(NamedTuple):
    calls: Calls
    checked: Calls
    test: str
    text: str


class Searcher:
    """Of one library or program. Mutants are given by their place in `mutants`."""

    def __init__(
        self,
        engine: Engine,
        catalogue: OperationIndex,
        examples: Examples,
        mutants: Sequence[Mutant],
        seed: int,
    ) -> None:
        self.engine, self.catalogue, self.examples, self.mutants = (
            engine,
            catalogue,
            examples,
            mutants,
        )
        self._chance, self._lock = random.Random(seed), threading.Lock()
        self._variation = Variation(catalogue, examples, self._chance)
        self.open = set(range(len(mutants)))
        self.had_long_test: set[int] = set()
        self.witnesses: dict[int, Calls] = {}
        """The calls whose last step tells a mutant apart, until they are made into a test."""
        self.closest: dict[int, Closest] = {}
        self.counts = [[0, 0] for _ in mutants]
        """How many inputs ran each, and in how many it changed a value."""
        self.panics: dict[str, Calls] = {}
        """By their place, the original's."""
        self.inputs = 0
        self._effort, self._setbacks, self._seen = [0] * len(mutants), [0] * len(mutants), 0
        self._corpus: list[Calls] = []
        self._leads: list[defaultdict[int, list[Calls]]] = [defaultdict(list) for _ in range(3)]
        """By mutant: calls that enter its function, that reach it, and in which it acts."""
        self._functions = [[f for f in catalogue.functions if _holds(f, m)] for m in mutants]
        self._first, self._unstarted = self._first_jobs(), list[_Planned]()
        self._jobs_a_second, self._runs = 20.0, 10.0

    def _planned(
        self, calls: Calls, runs: int, favoured: Sequence[int] = (), test: str = ""
    ) -> _Planned:
        checked = with_checks(calls, self.catalogue)
        return _Planned(
            calls, checked, test, self.engine.encoded(EngineJob("search", checked, favoured, runs))
        )

    def _first_jobs(self) -> Iterator[_Planned]:
        for test, calls in self._variation.as_in_tests():
            yield self._planned(calls, 1, test=test)
        for function in self.catalogue.functions:
            if calls := self._variation.varied((), (), function):
                yield self._planned(calls, 10)
        for calls in self._variation.taking_one_text():
            checked = with_checks(calls, self.catalogue)
            for start in range(0, len(self.examples.inputs), _INPUTS_IN_A_JOB):
                job = EngineJob("each", checked, (), start)
                yield _Planned(calls, checked, "", self.engine.encoded(job))

    def _next_jobs(self, count: int) -> Iterator[_Planned]:
        chance, targets = self._chance, sorted(self.open - self.witnesses.keys())
        for _ in range(count if targets else 0):
            target = chance.choice(targets)
            leads = [own[target] for own in self._leads if own[target]]
            leads = leads[-1:] * 2 + leads if leads and chance.random() < 0.7 else [self._corpus]
            entries, own = chance.choice(leads) or [()], self._functions[target]
            calls = min((chance.choice(entries) for _ in range(2)), key=len)
            runs = 2 + int(chance.expovariate(1 / self._runs))
            if not calls or (own and chance.random() < (0.15 if self._leads[0][target] else 0.8)):
                start = calls if chance.random() < 0.5 else ()
                calls = self._variation.varied(
                    start, own, chance.choice(own or self.catalogue.functions)
                )
            elif chance.random() < 0.55:
                calls = self._variation.varied(calls, own)
            else:
                runs *= 3
            yield from [self._planned(calls, runs, [target])] if calls else ()

    def advance(self, seconds: float) -> None:
        """Several threads may call this at once."""
        with self._lock:
            count = 4 + int(1.3 * seconds * self._jobs_a_second)
            planned, self._unstarted = self._unstarted[:count], self._unstarted[count:]
            planned += itertools.islice(self._first, count - len(planned))
            planned += self._next_jobs(count - len(planned))
            wanted = self.open - self.witnesses.keys()
            effort = [own if n in wanted else -1 for n, own in enumerate(self._effort)]
            seed, seen = self._chance.getrandbits(63), self._seen
        bits = seen.to_bytes((seen.bit_length() + 7) // 8, "little")
        answers = self.engine.launch([job.text for job in planned], seconds, effort, seed, bits)
        with self._lock:
            for kind, number, *details in answers.events:
                if kind == "end":
                    self._add_totals(effort, *details)
                elif kind != "done":
                    self._note(kind, planned[number], details)
            self._seen |= int.from_bytes(answers.seen, "little")
            self._unstarted += planned[answers.done + (not answers.has_ended) :]
            if answers.culprit is not None:
                self.note_setback(answers.culprit)
            elif answers.has_ended:
                self._adapt(answers.done, len(planned), answers.events[-1][2], seconds)

    def _adapt(self, done: int, given: int, inputs: int, seconds: float) -> None:
        """Making a job takes Python about a millisecond, so one should run for several."""
        self._jobs_a_second = done / seconds * (2 if done == given else 1)
        if self._jobs_a_second > 150 or inputs < done * 3:
            self._runs = min(300, self._runs * 1.3)
        elif self._jobs_a_second < 50:
            self._runs = max(6, self._runs / 1.3)

    def note_setback(self, mutant: int) -> None:
        self._setbacks[mutant] += 1
        self._effort[mutant] += 50 << self._setbacks[mutant]
        if self._setbacks[mutant] >= _MOST_SETBACKS:
            self.open.discard(mutant)

    def _add_totals(self, before: Sequence[int], inputs: int, counts: Any, effort: Any) -> None:
        self.inputs += inputs
        for number, (runs, changes) in enumerate(counts):
            self.counts[number][0] += runs
            self.counts[number][1] += changes
            self._effort[number] += max(0, effort[number] - before[number])

    def _note(self, kind: str, job: _Planned, details: list[Any]) -> None:
        calls = as_answered(job.calls, details[0])
        if kind == "new":
            self._corpus.append(calls)
            for leads, mutants in zip(self._leads, details[1:], strict=False):
                for mutant in mutants:
                    leads[mutant].append(calls)
            return
        checked = with_literals(job.checked, (s.literal for s in calls if s.literal is not None))
        if kind == "panic":
            place = text_of(details[2]).partition("\n")[0]
            self.panics.setdefault(place, needed_for(checked, details[1]))
            return
        mutant, test = details[1], "" if details[2] else job.test
        if kind == "effect":
            effect = details[3]
            self._leads[2][mutant] += [calls] if effect > 1 else []
        else:
            effect, (original, mutated) = _SEEN, map(Observed.read, details[4:])
            if witness := clearest(checked, details[3], original, mutated):
                calls = self.witnesses.setdefault(mutant, witness)
        # What an existing test does says more to the reader, unless another call got further.
        old = self.closest.get(mutant)
        if not old or (effect, bool(test), -len(calls)) > (
            old.effect,
            bool(old.test),
            -len(old.calls),
        ):
            self.closest[mutant] = Closest(effect, calls, test)

    def was_seen(self, mutant: int) -> bool:
        return mutant in self.closest and self.closest[mutant].effect == _SEEN


def clearest(
    calls: Calls, differing: Sequence[int], original: Observed, mutated: Observed
) -> Calls | None:
    """Of the checks that differ, the one that makes the plainest test."""
    found = []
    for place in differing[:_CHECKS_COMPARED]:
        own, text = needed_for(calls, place), original.shown.get(place, "")
        if mutated.panic and mutated.panic[0] < place and calls[mutated.panic[0]] not in own:
            continue
        calls_made = sum(step.operation.role is Role.LIBRARY for step in own)
        says_little = calls[place - 1].operation.name in ("len", "is_ok", "is_some", "status")
        is_weak = text in ("true", "false", "None", '""', "[]", "Ok(())", "0")
        looks = sum(step.operation.looks for step in own)
        # Of several lines, a test can take one.
        size = min(1.5, len(text) / 60) if "\\n" in text else len(text) / 60
        found.append((calls_made + looks / 2 + 4 * says_little + 2 * is_weak + size, own))
    return min(found, key=lambda entry: entry[0])[1] if found else None


def _holds(function: Operation, mutant: Mutant) -> bool:
    file, first, last = function.place or ("", 0, 0)
    return file.endswith(mutant.file) and first <= mutant.start.line <= last
