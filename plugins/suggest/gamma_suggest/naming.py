"""Names a test for what it calls, what it gives that, and what it expects."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

from gamma_framework.api import Mutant
from gamma_suggest.literals import unescaped
from gamma_suggest.operations import Access, Role
from gamma_suggest.rust_types import snake_case
from gamma_suggest.sequences import Calls, Literal, Step

_SIGNS = dict(
    zip(
        " \n\r\t\0\x1b!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
        "space newline carriage_return tab nul escape bang quote hash dollar percent ampersand "
        "apostrophe parenthesis parenthesis star plus comma hyphen dot slash colon semicolon "
        "less_than equals greater_than question_mark at_sign bracket backslash bracket caret "
        "underscore backtick brace pipe brace tilde".split(),
        strict=True,
    )
)
_SAYS_LITTLE = frozenset({"new", "parse", "from", "default", "from_str", "try_from", "from_iter"})
_ONLY_SHOWS = frozenset(
    {"to_string", "as_str", "collect", "text", "as_ref", "unwrap", "deref", "as_slice"}
)
_ANY_FUNCTION = _SAYS_LITTLE | {"fmt", "next", "run", "main", "drop", "eq", "cmp", "get"}
_OF_ANY_TYPE = _ANY_FUNCTION | {"next_back", "count", "size_hint", "clone", "partial_cmp", "len"}
_FILLERS = frozenset("a an the of in is to be for at on must while error".split())
_LONGEST = 76


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z\d]+", re.sub(r"\\u\{\w+\}|\\.", " ", text).lower())


def _sign(character: str) -> str:
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, "" if character.isalnum() else "control_char")
    return "wide_char" if unicodedata.east_asian_width(character) in "WF" else "non_ascii"


class Namer:
    def __init__(self, inputs: Sequence[bytes]) -> None:
        """`inputs` are those of the existing tests."""
        self._count = len(inputs)
        self._usual = Counter(own for text in inputs for own in set(text.decode(errors="ignore")))

    def _of_text(self, text: str) -> str:
        """By what sets it apart from the inputs of the existing tests."""
        if not text:
            return "empty_string"
        if text.isascii() and text.isalnum():
            return text.lower() if len(text) <= 10 else f"{len(text)}_chars"
        if re.fullmatch(r"--?[a-zA-Z][\w-]*(=-?\w{1,12})?|\d+(\.\d+){1,3}", text):
            return "_".join(_words(text.replace("=-", " minus "))[:5])
        signs = sorted({own for own in text if _sign(own)}, key=lambda own: (self._usual[own], own))
        rarest, position = signs[0], ""
        if self._usual[rarest] > self._count / 4 and (words := _words(text)):
            return "_".join(words[-4:])
        if text == rarest or rarest * 2 in text:
            position = "lone_" if text == rarest else "repeated_"
        elif text.count(rarest) == 1 and rarest in (text[0], text[-1]):
            position = "leading_" if text[0] == rarest else "trailing_"
        return position + _sign(rarest)

    def _of_literal(self, value: Literal, kind: str) -> list[str]:
        if isinstance(value, tuple):
            texts = [self._of_text(item) for item in value if isinstance(item, str)]
            return texts or [
                f"{len(value)}_item{'s' * (len(value) > 1)}" if value else "empty_list"
            ]
        if isinstance(value, bytes):
            is_text = all(chr(byte) in _SIGNS or 32 <= byte < 127 for byte in value)
            return [self._of_text(value.decode()) if is_text else f"byte_{max(value):02x}"] * bool(
                value
            )
        if isinstance(value, str) or kind == "char":
            return [self._of_text(value if isinstance(value, str) else chr(int(value)))]
        if kind == "bool":
            return ["true" if value else "false"]
        return ["huge_value" if value >= 1 << 31 else f"{value:g}".replace("-", "minus_")]

    def _of_inputs(self, step: Step, calls: Calls) -> list[str]:
        steps, found = {own.label: own for own in calls}, []
        for own in (steps[label] for label in step.arguments):
            operation = own.operation
            if own.literal is not None:
                found += self._of_literal(own.literal, operation.result.type.name)
            elif operation.form in ("None", ".."):
                found.append("none" if operation.form == "None" else "full_range")
            elif ".." in operation.form and not operation.looks:
                ends = "_to_".join(self._of_inputs(own, calls))
                side = (
                    "to_"
                    if operation.form.startswith("..")
                    else "from_" * (own.arguments[1:] == ())
                )
                found.append(f"range_{side}{ends}")
            elif operation.role is Role.STANDARD:
                found += [operation.name] if operation.name else self._of_inputs(own, calls)
        return found

    def names(self, calls: Calls, shown: str | None, mutant: Mutant) -> list[str]:
        """The best comes first. `shown` is what the last step showed, unless it panicked."""
        library = [step for step in calls if step.operation.role is Role.LIBRARY]
        acting = [step for step in library if not step.operation.looks] or library
        # A test may only make a value by hand, and display it.
        acting = acting or [next(step for step in calls if step.literal is None)]
        changing = [
            s
            for s in acting
            if s.operation.parameters[:1] and s.operation.parameters[0].access is Access.EXCLUSIVE
        ]
        main = (
            changing[-1] if changing and acting[-1].operation.name in _SAYS_LITTLE else acting[-1]
        )
        name, owner = main.operation.name, main.operation.owner
        subject = f"{owner}_{name}" if name in _OF_ANY_TYPE and owner else name
        described = [own for step in reversed(acting) if (own := self._of_inputs(step, calls))]
        seen_by = [step.operation.name for step in calls[calls.index(main) + 1 :]]
        outcome = _outcome(shown, seen_by, [step.literal for step in calls])
        topic = topic_of(mutant, calls)
        if topic and (name in _SAYS_LITTLE or not (owner or main.operation.helper)):
            is_enough = name in topic or ("_" in topic and owner)
            subject = topic if is_enough else f"{subject}_{topic}"
        settings = [
            word for step in acting if step is not main for word in _of_setting(step, calls)
        ]
        given = (
            word
            for own in described
            for word in own
            if word not in ("true", "false") or not settings
        )
        inputs = list(dict.fromkeys((*settings, *given)))
        first = len(settings) + (len(described[0]) if described else 0)
        found = dict.fromkeys(
            _joined(subject, outcome, inputs[:count]) for count in (min(2, first), 3, 4, 1, 0)
        )
        spelled = _words(" ".join(str(step.literal) for step in calls if step.literal is not None))
        longer = (
            _joined(subject, outcome, ["_".join(spelled[-count:])]) for count in (4, 8) if spelled
        )
        return [own for own in (*found, *longer) if len(own) <= _LONGEST] or [
            _joined(subject, "", [])
        ]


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


def _joined(subject: str, outcome: str, inputs: Sequence[str]) -> str:
    given = f"for_{'_and_'.join(inputs)}" if inputs else ""
    return re.sub(r"[^a-z0-9]+", "_", f"{subject}_{outcome}_{given}".lower()).strip("_")


def _outcome(shown: str | None, seen_by: Sequence[str], literals: Sequence[Literal | None]) -> str:
    """`seen_by` names the steps from the last call to the check."""
    if shown is None:
        return "panics"
    what = next((name for name in reversed(seen_by) if name and name not in _ONLY_SHOWS), "")
    if what == "is_ok" or shown in ("Ok(())", "Err(())"):
        return "succeeds" if shown in ("true", "Ok(())") else "fails"
    if what == "is_some":
        return "gives_some" if shown == "true" else "gives_none"
    if "unwrap_err" in seen_by or shown.startswith("Err(") or what == "stderr":
        words = [
            own for own in _words(snake_case(shown.removeprefix("Err("))) if own not in _FILLERS
        ]
        return "_".join(["reports", *words[:3]]) if words else "prints_no_error"
    if what == "status":
        return "succeeds" if shown == "Some(0)" else "fails"
    if what == "stdout":
        return "prints_nothing" if shown == '""' else "output"
    if shown in ("true", "false"):
        if what.startswith("is_"):
            return f"is_{'not_' * (shown == 'false')}{snake_case(what[3:])}"
        return f"{what}_is_{shown}"
    return "_".join(_of_value(re.sub(r"^(Some|Ok)\((.*)\)$", r"\2", shown), what, literals))


def _of_value(shown: str, what: str, literals: Sequence[Literal | None]) -> Iterator[str]:
    if shown.startswith('"') and unescaped(shown) in literals and shown != '""':
        yield f"keeps_{what or 'input'}"
    elif shown in ('""', "[]"):
        yield f"leaves_{what}_empty" if what else "is_empty"
    elif simple := re.match(r"-?\d{1,6}(?=(\.0)?$)|[A-Z]\w+", shown):
        yield from (what, "is", snake_case(simple[0]).replace("-", "minus_"))
    else:
        is_number, is_list = re.fullmatch(r"-?[\d.e-]+", shown), shown[0] in "[("
        yield what or ("value" if is_number else "items" if is_list else "output")
