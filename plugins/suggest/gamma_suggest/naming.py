"""Names a test for what it calls, what that does, and in which case."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from gamma_framework.api import Mutant
from gamma_suggest.literals import unescaped
from gamma_suggest.operations import Access, Role
from gamma_suggest.rust_types import snake_case
from gamma_suggest.sequences import Calls, Literal, Step
from gamma_suggest.words import as_name, sign_name, words_of

_MAKES_A_VALUE = frozenset({"new", "parse", "from", "default", "from_str", "try_from", "from_iter"})
_ONLY_SHOWS = frozenset(
    {"to_string", "as_str", "collect", "text", "as_ref", "unwrap", "deref", "as_slice", "stdout"}
)
_ANY_FUNCTION = _MAKES_A_VALUE | {"fmt", "next", "run", "main", "drop", "eq", "cmp", "get"}
_OF_ANY_TYPE = _ANY_FUNCTION | {"next_back", "count", "size_hint", "clone", "partial_cmp", "len"}
_FILLERS = frozenset("a an the is to be must error".split())
_ORDERS = {"Less": "orders_before", "Greater": "orders_after", "Equal": "orders_equal_values_alike"}
_OF_ANY = ("handles", "reports", "rejects", "panics")
_LONGEST = 76


class NameChooser:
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

    def _of_inputs(self, step: Step, calls: Calls, given_as: str = "") -> Iterator[str]:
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
                yield from self._of_inputs(own, calls, name)

    def names(self, calls: Calls, shown: str | None, mutant: Mutant, situation: str) -> list[str]:
        """The best comes first. `shown` is what the last step showed, unless it panicked."""
        acting, main = _acting(calls)
        name, owner = main.operation.name, main.operation.owner
        if name.endswith("_format"):
            owner = snake_case(main.operation.parameters[0].type.short_name)
        is_vague = name in _OF_ANY_TYPE or name.endswith("_format")
        called = as_name(owner, name) if is_vague else name
        topic = topic_of(mutant, calls)
        is_general = name in _MAKES_A_VALUE or not (owner or main.operation.is_program)
        seen_by = [step.operation.name for step in calls[calls.index(main) + 1 :]]
        outcome = _outcome(shown, seen_by, main, [step.literal for step in calls])
        # A private function may be the subject, unless the name would credit it with the result.
        is_inner = "_" in topic and mutant.item_path.endswith(topic) and outcome.startswith(_OF_ANY)
        subject = topic if is_general and is_inner else called
        settings = [own for step in acting if step is not main for own in _of_setting(step, calls)]
        inputs = [own for step in reversed(acting) for own in self._of_inputs(step, calls) if own]
        given = list(dict.fromkeys((*settings, *inputs)))
        described = ["_and_".join(given[:count]) for count in (2 if settings else 1, 2, 3)]
        # What a user passes to a program says more than the code does.
        cases = (
            [*described, situation]
            if settings or main.operation.is_program
            else [situation, *described]
        )
        if topic and topic != subject:
            cases += [f"{own}_in_{topic}" for own in cases[:1] if own] + [f"in_{topic}"]
        first = next((step.literal for step in calls if isinstance(step.literal, str)), "")
        if start := re.match(r"[a-z]{3,10}(?=\W)", first):
            cases.append(f"{start[0]}_input")
        found = (_sentence(subject, outcome, case) for case in (*filter(None, cases), ""))
        return [own for own in dict.fromkeys(found) if len(own) <= _LONGEST] or [as_name(subject)]


def _acting(calls: Calls) -> tuple[list[Step], Step]:
    """The calls that do something, and the one that the test is about."""
    library = [step for step in calls if step.operation.role is Role.LIBRARY]
    acting = [step for step in library if not step.operation.looks] or library
    # A test may only make a value by hand, and display it.
    acting = acting or [next(step for step in calls if step.literal is None)]
    changing = [
        step
        for step in acting
        if any(own.access is Access.EXCLUSIVE for own in step.operation.parameters[:1])
    ]
    is_made_last = acting[-1].operation.name in _MAKES_A_VALUE
    return acting, changing[-1] if changing and is_made_last else acting[-1]


def _of_setting(step: Step, calls: Calls) -> Iterator[str]:
    """For a call that chooses a variant, or turns something on or off."""
    for own in (own for own in calls if own.label in step.arguments):
        if own.operation.result.type.name == "bool" and own.literal is not None:
            name = re.sub("^(with|set|show|enable)_", "", step.operation.name)
            yield name if own.literal else f"no_{name}"
        elif own.operation.name and not own.arguments and own.operation.role is Role.STANDARD:
            yield own.operation.name


def topic_of(mutant: Mutant, calls: Calls) -> str:
    """The function that it is in, if that says more than the calls do."""
    name = mutant.item_path.rpartition("::")[2]
    is_called = any(step.operation.name == name for step in calls)
    return "" if is_called or name in _ANY_FUNCTION or not name.isidentifier() else name.lower()


def _sentence(subject: str, outcome: str, case: str) -> str:
    """`outcome` has `{}` where a case can be its object."""
    is_object = bool(case) and not case.startswith(("when_", "on_", "in_"))
    if outcome.endswith("_after"):
        return as_name(outcome, subject, "with" if is_object else "", case)
    if "{}" not in outcome:
        return as_name(subject, outcome, "for" if is_object else "", case)
    if is_object:
        return as_name(subject, outcome.format(case))
    if outcome == "handles_{}":
        return as_name(subject, "output", case)
    return as_name(subject, outcome.format("" if outcome.startswith("round") else "input"), case)


def _features(text: str) -> set[str]:
    """Its signs, and where they stand."""
    found = {sign_name(own) for own in text}
    found |= {f"repeated {sign_name(own)}" for own in {*text} if sign_name(own) and own * 2 in text}
    for place, own in (("leading", text[:1]), ("trailing", text[-1:])):
        if own and sign_name(own):
            found.add(f"{place} {sign_name(own)}")
    return found - {""}


def _outcome(
    shown: str | None, seen_by: Sequence[str], main: Step, literals: Sequence[Literal | None]
) -> str:
    """`seen_by` names the steps from the last call to the check."""
    if shown is None:
        return "panics"
    what = next((name for name in reversed(seen_by) if name and name not in _ONLY_SHOWS), "")
    if what in ("is_ok", "status") or shown in ("Ok(())", "Err(())"):
        return "accepts_{}" if shown in ("true", "Ok(())", "Some(0)") else "rejects_{}"
    if what == "is_some":
        return "returns_some" if shown == "true" else "returns_none"
    if what == "stderr":
        return "accepts_{}" if shown == '""' else "rejects_{}"
    if "unwrap_err" in seen_by or shown.startswith("Err("):
        message = re.split(
            r"""[`':(]|\\"| (?:while|after|in|at|for) """, shown.removeprefix("Err(")
        )[0]
        words = [own for own in words_of(snake_case(message)) if own not in _FILLERS]
        return as_name("reports", *words[:4]) if words else "rejects_{}"
    value = re.sub(r"^(Some|Ok)\((.*)\)$", r"\2", shown)
    if what.startswith("is_") and value in ("true", "false"):
        return as_name("gives", "" if value == "true" else "non", what[3:], "result")
    if main.operation.name == "eq" and not what:
        return "holds" if value == "true" else "tells_apart_{}"
    if value in _ORDERS and not what:
        return _ORDERS[value] + ("" if value == "Equal" else "_the_other")
    return _of_value(value, what, main, literals)


def _of_value(shown: str, what: str, main: Step, literals: Sequence[Literal | None]) -> str:
    is_parsed = main.operation.name in _MAKES_A_VALUE and not what
    if shown in ('""', "[]"):
        return f"gives_empty_{what or 'result'}"
    if shown.startswith('"') and unescaped(shown) in literals:
        if what:
            return f"keeps_{what}"
        if unescaped(shown) == next(own for own in literals if isinstance(own, str)):
            return "round_trips_{}" if is_parsed else "leaves_{}_unchanged"
    if shown.startswith('"') and is_parsed and any(isinstance(own, str) for own in literals):
        return "normalizes_{}"
    if simple := re.match(r"-?\d{1,6}(?=(\.0)?$)|[A-Z]\w+|true$|false$", shown):
        value = snake_case(simple[0]).replace("-", "minus_")
        return as_name("gives", what, value) if what else f"returns_{value}"
    return f"{what}_after" if what else "handles_{}"
