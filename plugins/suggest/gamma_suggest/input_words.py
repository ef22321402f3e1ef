"""Words for what is special about the arguments of a test's calls."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence, Sized

from gamma_suggest.operations import Access, Operation, Role
from gamma_suggest.rust_types import snake_case
from gamma_suggest.sequences import Calls, Literal, Step, needed_for, new_step
from gamma_suggest.words import as_name, sign_name, words_of


class InputWords:
    def __init__(self, inputs: Sequence[bytes]) -> None:
        """`inputs` are those of the existing tests."""
        self._count = len(inputs)
        self._usual = Counter(
            own for text in inputs for own in _features(text.decode(errors="ignore"))
        )

    def _of_text(self, text: str, parameter: str) -> str:
        """By what sets it apart from the inputs of the existing tests, if anything does."""
        if not text:
            return f"empty_{parameter or 'input'}"
        if re.fullmatch(r"--?[a-zA-Z][\w-]*(=-?\w{0,12})?", text):
            given = "_".join(words_of(text.replace("=-", " minus "))[:5])
            return f"empty_{given}" if text.endswith("=") else given
        if len(text) == 1 and sign_name(text):
            return f"lone_{sign_name(text)}"
        features = sorted(_features(text), key=lambda own: (self._usual[own], " " not in own, own))
        is_rare = features and self._usual[features[0]] <= self._count / 8
        if not is_rare:
            return ""
        # A sign that is rare anywhere needs no place.
        plain = features[0].partition(" ")[2]
        is_rare_anywhere = (
            plain and self._usual[plain] == self._usual[features[0]] and len(text) > 4
        )
        return as_name(plain if is_rare_anywhere else features[0])

    def _of_literal(self, value: Literal, kind: str, parameter: str) -> list[str]:
        if isinstance(value, tuple):
            texts = [self._of_text(own, "argument") for own in value if isinstance(own, str)]
            return texts if value else [f"no_{parameter or 'items'}"]
        if isinstance(value, bytes):
            if not value.isascii():
                return [f"byte_{max(value):02x}"]
            return [self._of_text(value.decode(), parameter)] if value else []
        if isinstance(value, str) or kind == "char":
            return [self._of_text(value if isinstance(value, str) else chr(int(value)), parameter)]
        if kind == "bool":
            return [as_name("" if value else "no", parameter)] if parameter else []
        if value >= 1 << 31:
            return [f"huge_{parameter or 'value'}"]
        return [as_name(parameter, f"{value:g}".replace("-", "minus_"))] if parameter else []

    def of_inputs(self, step: Step, calls: Calls, given_as: str = "") -> Iterator[str]:
        steps, names = {own.label: own for own in calls}, step.operation.parameter_names
        for number, own in enumerate(steps[label] for label in step.arguments):
            operation, name = own.operation, names[number] if names else given_as
            name = name if len(name) > 2 and name != "self" else ""
            if own.literal is not None:
                yield from self._of_literal(own.literal, operation.result.type.name, name)
            elif operation.form in ("None", ".."):
                yield f"no_{name or 'value'}" if operation.form == "None" else "full_range"
            elif operation.role is Role.STANDARD and ".." in operation.form and not operation.looks:
                ends = (steps[label] for label in own.arguments)
                texts = (
                    str(end.operation.name if end.literal is None else end.literal) for end in ends
                )
                side = "to" if operation.form.startswith("..") else "from"
                yield as_name("range", side, "_to_".join(texts))
            elif operation.role is Role.STANDARD and operation.name:
                yield operation.name
            elif operation.role is Role.STANDARD:
                yield from self.of_inputs(own, calls, name)


def of_setting(step: Step, calls: Calls) -> Iterator[str]:
    """For a call that chooses a variant, or turns something on or off."""
    for own in (own for own in calls if own.label in step.arguments):
        if own.operation.result.type.name == "bool" and own.literal is not None:
            name = re.sub("^(with|set|show|enable)_", "", step.operation.name)
            yield name if own.literal else f"no_{name}"
        elif own.operation.name and not own.arguments and own.operation.role is Role.STANDARD:
            yield own.operation.name


def of_objects(step: Step, calls: Calls) -> str:
    """For arguments that are as a constructor made them, or for how a pair of them is related."""
    given = [own for label in step.arguments for own in calls if own.label == label]
    if not given or len({own.operation.result.type for own in given}) > 1:
        return ""
    noun = snake_case(given[0].operation.result.type.short_name).rpartition("_")[2]
    nouns = f"{noun}s" if len(given) > 1 and noun.isalpha() else noun
    histories = [_history(own, calls[: calls.index(step)]) for own in given]
    names = {own.operation.name for own in given}
    is_made = all(own.operation.role is Role.LIBRARY and not own.arguments for own in given)
    if is_made and len(names) == 1 and all(len(own) == 1 for own in histories):
        return as_name(*names, nouns)
    if len(given) != 2:
        return ""
    first, second = (own.literal for own in given)
    if histories[0] == histories[1]:
        return f"equal_{nouns if first is None else 'inputs'}"
    lengths = [len(own) if isinstance(own, Sized) else 0 for own in (first, second)]
    if 0 in lengths or lengths[0] == lengths[1]:
        return ""
    return f"longer_{'first' if lengths[0] > lengths[1] else 'second'}_input"


def _history(step: Step, before: Calls) -> list[Hashable]:
    """What made the value and changed it. Unwrapping and cloning are left out."""
    result = step.operation.result
    use = Operation("", "", (result._replace(access=Access.SHARED),), result)
    own = needed_for((*before, new_step(use, [step.label])), len(before))[:-1]
    kept = (s for s in own if s.operation.name not in ("clone", "unwrap"))
    return [(s.operation, s.literal) for s in kept]


def _features(text: str) -> set[str]:
    """Its signs, and where they stand."""
    found = {sign_name(own) for own in text}
    found |= {f"repeated {sign_name(own)}" for own in {*text} if sign_name(own) and own * 2 in text}
    for place, own in (("leading", text[:1]), ("trailing", text[-1:])):
        # The name of a bracket says where it stands.
        if own and sign_name(own) and own not in "()[]{}":
            found.add(f"{place} {sign_name(own)}")
    return found - {""}
