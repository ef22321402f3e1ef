"""Puts words of the existing tests in place of the `a` and the `1` that shrinking leaves."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from gamma_suggest.examples import Examples
from gamma_suggest.operations import Role
from gamma_suggest.sequences import Calls, Literal, Step

_WORD = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:\.[a-z]{2,})*|[0-9]+")
# The first kind is a word after its length.
_FILLER = re.compile(r"(?<![0-9%])(1[abc])|(?<![\w\\%-])(?:[abce1]+)(?![A-Za-z0-9])")
_PLAIN_WORDS = ("foo", "bar", "baz", "qux", "hello", "world")
_ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789" * 2
_TRIED, _LONGEST_WORD, _LONGEST_TEXT = 5, 12, 60


def _surroundings(text: str, start: int, end: int) -> tuple[str, ...]:
    """From the most exact to the least."""
    before = re.sub(r"\w+", "w", text[:start])[-2:]
    return f"{before}|{text[end : end + 1]}", before


class Familiar:
    def __init__(self, examples: Examples) -> None:
        given = [text for own in examples.by_function.values() for text in own]
        # The other texts of the tests include messages.
        inputs = given + [own for own in examples.inputs if b" " not in own]
        self._words = defaultdict[str, Counter[str]](Counter)
        for text in (own.decode(errors="replace") for own in inputs):
            for found in _WORD.finditer(text):
                if len(found[0]) <= _LONGEST_WORD:
                    for key in _surroundings(text, *found.span()):
                        self._words[key][found[0]] += 1

    def forms(self, calls: Calls) -> Iterator[Calls]:
        """Each has one such change, to equal literals together or else to one."""
        used = " ".join(str(step.literal) for step in calls if step.literal is not None)
        for step in calls:
            equal = {
                own.label
                for own in calls
                if own.literal == step.literal and own.operation is step.operation
            }
            is_joint = len(equal) > 1 and not isinstance(step.literal, int)
            for labels in (equal, {step.label}) if is_joint else ({step.label},):
                for new in self._literals(step, calls, used):
                    yield tuple(s._replace(literal=new) if s.label in labels else s for s in calls)

    def _literals(self, step: Step, calls: Calls, used: str) -> Iterator[Literal]:
        old, taker = step.literal, next((s for s in calls if step.label in s.arguments), step)
        if isinstance(old, str):
            yield from self._texts(old, used)
        elif isinstance(old, bytes):
            # A program that is given no input shows little of what it does.
            texts = (
                self._texts(old.decode("latin-1"), used)
                if old
                else ["hello"] * taker.operation.is_program
            )
            yield from (text.encode("latin-1") for text in texts)
        elif isinstance(old, tuple):
            for at, item in enumerate(old):
                texts = self._texts(item, used) if isinstance(item, str) else []
                yield from ((*old[:at], text, *old[at + 1 :]) for text in texts)
        elif (
            old == 1
            and step.operation.result.type.name != "bool"
            and taker.operation.role is Role.LIBRARY
        ):
            others = [own.literal for own in calls if own.label in taker.arguments]
            if 1 in others[: taker.arguments.index(step.label)]:
                yield next(number for number in range(2, 99) if number not in others)

    def _texts(self, text: str, used: str) -> Iterator[str]:
        for found in _FILLER.finditer(text) if len(text) <= _LONGEST_TEXT else ():
            head, tail = text[: found.start()], text[found.end() :]
            plain = [word for word in _PLAIN_WORDS if word not in used][:1]
            if found[1]:
                words = [f"{len(word)}{word}" for word in plain]
            elif found[0] == "1":
                numbers = re.findall(r"\d+", head)
                words = [n for n in "23456789" if n not in numbers][:1] if "1" in numbers else []
                words += plain if text == "1" or head.endswith("/") else []
            else:
                words = [*self._usual(text, found, used), *plain]
                # Its length may be what matters.
                words += [_ALPHABET[: len(found[0])]] if len({*found[0]}) < len(found[0]) else []
            yield from (head + word + tail for word in words)

    def _usual(self, text: str, found: re.Match[str], used: str) -> list[str]:
        counts = (self._words[key].most_common(20) for key in _surroundings(text, *found.span()))
        words = (word for own in counts for word, count in own if count > 1 and len(word) > 2)
        is_number = found[0].isdecimal()
        fitting = (word for word in words if word.isdecimal() == is_number and word not in used)
        return list(dict.fromkeys(fitting))[:_TRIED]
