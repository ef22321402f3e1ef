"""Writes a sequence of calls as the statements of a test."""

import re
from collections import Counter
from typing import NamedTuple

from gamma_suggest.assertions import Assertion, assertion, operand
from gamma_suggest.engine import Observed
from gamma_suggest.literals import written
from gamma_suggest.operations import PLACEHOLDER, Access, Passed, Role
from gamma_suggest.rust_types import (
    BYTE,
    PATH,
    UNIT,
    of,
    snake_case,
)
from gamma_suggest.rustdoc import Library
from gamma_suggest.sequences import Calls, Step, changed_by, last_uses, lenders_of, passed

_LONGEST_INLINE = 30
_KEYWORDS = frozenset(
    "mut in for as box fn impl let match mod move ref self struct type use loop".split()
)


class _Code(NamedTuple):
    text: str
    access: Access
    """That of the expression. A field or an unwrapped value counts as owned."""


class CallWriter:
    def __init__(self, calls: Calls, library: Library | None) -> None:
        self._calls, self._library, self._lenders = calls, library, lenders_of(calls)
        self._steps = {step.label: step for step in calls}
        self._uses = Counter(label for step in calls for label in step.arguments)
        self._variables = self._choose_variables()
        self._codes: dict[int, _Code] = {}
        self.last_assertion = Assertion("")

    def _choose_variables(self) -> set[int]:
        """Any other value is written where it is used."""
        calls, uses = self._calls, self._uses
        found = {label for label, count in uses.items() if count > 1}
        for step in calls:
            lent = [label for label, access in passed(step) if access is not Access.OWNED]
            # An iterator is used up in place, and other things are changed by a statement.
            is_statement = not uses[step.label] and step.operation.role is not Role.CHECK
            is_call = step.operation.role is Role.LIBRARY
            for label in filter(self._is_object, lent):
                own = self._steps[label].operation
                is_changed = is_statement or (is_call and (label, Access.EXCLUSIVE) in passed(step))
                is_long = is_call and self._length(label) > _LONGEST_INLINE
                is_named = "::" in own.result.type.name and not self._lenders[label]
                if own.is_program or (is_named and (is_changed or is_long)):
                    found.add(label)
        while True:
            more = {own for label in found for own in self._lenders[label] if self._is_object(own)}
            more |= self._out_of_order(found | more)
            if more <= found:
                return found
            found |= more

    def _is_object(self, label: int) -> bool:
        """Whether it would be a temporary that does not last."""
        step = self._steps[label]
        is_list = step.literal is not None and step.operation.result.type.name == "Vec"
        return step.operation.result.access is Access.OWNED and not is_list

    def _length(self, label: int) -> int:
        step = self._steps[label]
        own = len(in_short(step.operation.form))
        return own + len(repr(step.literal or "")) + sum(map(self._length, step.arguments))

    def _out_of_order(self, variables: set[int]) -> set[int]:
        """The values that would be computed on the other side of a change to what they use."""
        calls, places = self._calls, {step.label: place for place, step in enumerate(self._calls)}
        users = {label: step.label for step in calls for label in step.arguments}

        def statement(label: int) -> int:
            is_own = label in variables or label not in users
            return places[label] if is_own else statement(users[label])

        def touched(step: Step) -> set[int]:
            return {
                own for label in step.arguments for own in (label, *self._lenders[label])
            } & variables

        found = set()
        for step in calls:
            for other in calls[places[step.label] + 1 : statement(step.label) + 1]:
                changed = changed_by(step, self._lenders) | changed_by(other, self._lenders)
                is_apart = statement(other.label) != statement(step.label)
                if is_apart and changed & touched(step) & touched(other):
                    found.add(step.label)
        return found

    def _expression(self, step: Step) -> _Code:
        operation = step.operation
        if step.literal is not None:
            return _Code(written(operation.result.type, step.literal), Access.OWNED)

        def argument(found: re.Match[str]) -> str:
            code, wanted = (
                self._codes[step.arguments[int(found[2])]],
                operation.parameters[int(found[2])],
            )
            before, after = found.string[: found.start()], found.string[found.end() :]
            if after.startswith((".", "[")) and not after.startswith(".."):
                return operand(code.text)
            if found[1] == "#":
                is_compared = code.access is not Access.OWNED and "format!" not in before
                return f"*{code.text}" if is_compared else code.text
            if code.access is Access.OWNED and wanted.access is not Access.OWNED:
                borrowed = wanted.access.value + operand(code.text)
                return re.sub(
                    r"^&(vec!(?=\[)|Vec::<.*>::new\(\)$)",
                    lambda f: "&" + "[]" * (f[1] != "vec!"),
                    borrowed,
                )
            return code.text

        text = PLACEHOLDER.sub(argument, operation.form)
        if operation.is_program:
            # `assert_cmd` takes these by value, and cannot infer the type of an empty list.
            text = re.sub(r'\.args\(&\[\]\)|\.write_stdin\(b""\)', "", text)
            text = re.sub(r'(?<=\.write_stdin\()b("(?:\\[^x]|[^"\\])*")', r"\1", text)
            text = text.replace(".args(&[", ".args([")
        if text.startswith("&") and operation.name in ("index", "deref"):
            is_unsized = operation.result.access is Access.OWNED
            return _Code(text if is_unsized else text[1:], Access.OWNED)
        is_part = operation.looks and operation.role is not Role.LIBRARY
        source = self._steps[step.arguments[0]].operation.result.type if is_part else UNIT
        is_reference = any(
            Passed.of(own) != Passed(own) and own.inner == operation.result.type
            for own in source.arguments
        )
        return _Code(
            text, Access.OWNED if is_part and not is_reference else operation.result.access
        )

    def _asserted(self, place: int, code: _Code, run: Observed, mutated: Observed | None) -> str:
        shown, other = run.shown[place], mutated.shown.get(place) if mutated else None
        has_succeeded = shown == "Ok(())" or (shown == "true" and code.text.endswith(".is_ok()"))
        if has_succeeded and place + 1 < len(self._calls):
            return f"{operand(code.text.removesuffix('.is_ok()'))}.unwrap();"
        kind, is_reference = (
            self._calls[place].operation.parameters[0].type,
            code.access is not Access.OWNED,
        )
        self.last_assertion = assertion(code.text, kind, is_reference, shown, other, self._library)
        return self.last_assertion.code

    def _name(self, step: Step, taken: set[str]) -> str:
        kind = step.operation.result.type
        word = snake_case(kind.short_name).removesuffix("_mut").rpartition("_")[2]
        is_plain = not word.isalpha() or word in _KEYWORDS or "::" not in kind.name or kind.is_text
        is_called = any(
            own.operation.name == word and not own.operation.owner for own in self._calls
        )
        word = "buffer" if kind == of("Vec", BYTE) else "result" if is_plain or is_called else word
        names = (word, "other", *(f"{word}_{number}" for number in range(2, 99)))
        return next(name for name in names if name not in taken)

    def statements(self, run: Observed | None = None, mutated: Observed | None = None) -> list[str]:
        """With `run`, each check asserts what it showed there, and `last_assertion` is set."""
        lines, taken, calls = [], set[str](), self._calls
        last = last_uses(calls, self._lenders)
        changed = {n for step in calls for n, access in passed(step) if access is Access.EXCLUSIVE}
        for place, step in enumerate(calls):
            if step.operation.role is Role.CHECK:
                code = self._codes[step.arguments[0]]
                lines.append(self._asserted(place, code, run, mutated) if run else code.text)
            elif step.label in self._variables:
                taken.add(name := self._name(step, taken))
                code = self._expression(step)
                is_changed = step.label in changed and code.access is Access.OWNED
                lines.append(f"let {'mut ' * is_changed}{name} = {code.text};")
                self._codes[step.label] = code._replace(text=name)
            else:
                self._codes[step.label] = code = self._expression(step)
                if not self._uses[step.label]:
                    result, is_last = step.operation.result, step is calls[-1] and not run
                    is_quiet = result.type == UNIT or result.access is Access.EXCLUSIVE
                    lines.append(
                        code.text if is_last else f"{'let _ = ' * (not is_quiet)}{code.text};"
                    )
            for label in (n for n in self._variables if last[n] == place and step is not calls[-1]):
                kind = self._steps[label].operation.result.type
                is_moved = any((label, Access.OWNED) in passed(own) for own in calls)
                has_drop = self._library and self._library.implementation(kind, "Drop")
                if self._lenders[label] and has_drop and not is_moved:
                    lines.append(f"drop({self._codes[label].text});")
        return lines


def in_short(code: str) -> str:
    """With each path as a test writes it once it is imported."""
    return PATH.sub(lambda found: found[1].rpartition("::")[2], code)
