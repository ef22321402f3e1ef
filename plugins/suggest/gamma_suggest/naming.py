"""Names a test for what it calls, what it gives that, and what it expects."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from gamma_suggest.literals import unescaped
from gamma_suggest.operations import Access, Role
from gamma_suggest.rust_types import BYTES, TEXT, snake_case
from gamma_suggest.sequences import Calls, Step

_SIGNS = dict(
    zip(
        " \n\r\t\0!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
        "space newline carriage_return tab nul bang quote hash dollar percent ampersand apostrophe "
        "parenthesis parenthesis star plus comma hyphen dot slash colon semicolon less_than equals "
        "greater_than question_mark at_sign bracket backslash bracket caret underscore backtick "
        "brace pipe brace tilde".split(),
        strict=True,
    )
)
_SAYS_LITTLE = frozenset({"new", "parse", "from", "default", "from_str", "try_from", "from_iter"})
_ONLY_SHOWS = frozenset({"to_string", "as_str", "collect", "text", "as_ref", "unwrap", "deref"})
_LONGEST = 72


def _words(text: str, most: int) -> list[str]:
    return re.findall(r"[a-z]+\d*|\d+", snake_case(re.sub(r"\\u\{\w+\}|\\.", " ", text)))[:most]


def _sign(character: str) -> str:
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, "" if character.isalnum() else "control_char")
    is_wide = unicodedata.east_asian_width(character) in "WF"
    return "wide_char" if is_wide else "non_ascii"


def _of_text(text: str, usual: Counter[str]) -> str:
    """By what sets it apart from the inputs of the existing tests."""
    if not text:
        return "empty_input"
    if text.isascii() and text.isalnum():
        return text.lower() if len(text) <= 8 else f"{len(text)}_chars"
    if option := re.fullmatch(r"--?([a-zA-Z][\w-]+)(=-?\w{1,12})?", text):
        return "_".join(_words(option[0].replace("=-", " minus "), 5))
    signs = sorted({own for own in text if _sign(own)}, key=lambda own: (usual[own], own))
    rarest, words = signs[0], [own.lower() for own in re.findall("[A-Za-z]{3,9}", text)]
    position = "trailing_" if text.find(rarest) == len(text) - 1 > 0 else ""
    position = "leading_" if text.rfind(rarest) == 0 and text[1:] else position
    position = "double_" if rarest * 2 in text else "lone_" if text == rarest else position
    return "_".join([*[own for own in words if len(set(own)) > 2][:1], position + _sign(rarest)])


def _of_inputs(step: Step, calls: Calls, usual: Counter[str]) -> list[str]:
    steps, found = {own.label: own for own in calls}, []
    for own in (steps[label] for label in step.arguments):
        kind, value = own.operation.result.type, own.literal
        if isinstance(value, tuple):
            texts = [_of_text(item, usual) for item in value if isinstance(item, str)]
            found += texts[:3] or [
                f"{len(value)}_items"
                if value
                else "no_arguments"
                if kind.inner == TEXT
                else "no_items"
            ]
        elif isinstance(value, str | bytes):
            is_binary = kind == BYTES and isinstance(value, bytes) and not value.isascii()
            text = value if isinstance(value, str) else value.decode("latin-1")
            found.append(f"byte_{max(map(ord, text)):02x}" if is_binary else _of_text(text, usual))
        elif kind.name == "char" and isinstance(value, int):
            found.append(_of_text(chr(value), usual).removeprefix("lone_"))
        elif kind.name == "bool" and value is not None:
            found.append("true" if value else "false")
        elif value is not None:
            found.append(
                "max" if value >= 1 << 31 else f"{value:g}".replace("-", "minus_").replace(".", "_")
            )
        elif own.operation.form == "None":
            found.append("none")
        elif own.operation.role is not Role.LIBRARY and own.operation.role is not Role.UNWRAP:
            found += [own.operation.name] if own.operation.name else _of_inputs(own, calls, usual)
    return found


def _outcome(shown: str | None, seen_by: Sequence[str], inputs: Iterable[object]) -> str:
    """`seen_by` names the steps from the last call to the check."""
    if shown is None:
        return "panics"
    what = next((name for name in reversed(seen_by) if name and name not in _ONLY_SHOWS), "")
    if what in ("is_ok", "is_some"):
        return {"is_ok": ("fails", "succeeds"), "is_some": ("gives_none", "gives_a_value")}[what][
            shown == "true"
        ]
    if "unwrap_err" in seen_by or shown.startswith("Err(") or what == "stderr":
        words = _words(
            shown.removeprefix("Err(").removeprefix('"Error:').removeprefix('"error:'), 4
        )
        return "_".join(["reports", *words]) if words else "prints_no_error"
    if what == "status":
        return "exits_with_" + "".join(_words(shown, 2)[1:])
    if what == "stdout":
        return "prints_nothing" if shown == '""' else "prints_expected_output"
    if shown in ("true", "false"):
        subject = what.removeprefix("is_") if what.startswith("is_") else ""
        return (
            f"is_{'not_' * (shown == 'false')}{snake_case(subject)}"
            if subject
            else f"{what}_is_{shown}".strip("_")
        )
    inner = re.sub(r"^(Some|Ok)\((.*)\)$", r"\2", shown)
    if inner in ("None", '""', "[]") or re.fullmatch(r"-?\d+(\.0)?|[A-Z]\w+", inner):
        value = "empty" if inner in ('""', "[]") else snake_case(inner).replace("-", "minus_")
        value = value.removesuffix(".0") if len(value) < 8 or not value.isdecimal() else "large"
        return f"has_{what}_{value}" if what else f"gives_{value}"
    if inner.startswith('"') and unescaped(inner) in inputs:
        return f"keeps_{what or 'text'}"
    if variant := re.match(r"[A-Z]\w+", inner):
        return f"gives_{snake_case(variant[0])}"
    kind = (
        "score" if re.fullmatch(r"-?[\d.e-]+", inner) else "items" if inner[0] in "[(" else "text"
    )
    return f"gives_expected_{what or kind}"


def name_of(calls: Calls, shown: str | None, usual: Counter[str]) -> str:
    """`shown` is what the last step showed, unless it panicked. `usual` counts the characters of the existing tests' inputs."""
    library = [step for step in calls if step.operation.role is Role.LIBRARY]
    acting = [step for step in library if not step.operation.looks] or library
    main = acting[-1]
    name, owner = main.operation.name, main.operation.owner
    subject = f"{owner}_{name}" if name in _SAYS_LITTLE and owner else name
    described = [(step, _of_inputs(step, calls, usual)) for step in reversed(acting)]
    inputs = next((own for _, own in described if own), [])
    changing = (
        s
        for s in acting[:-1]
        if s.operation.parameters[:1]
        and s.operation.parameters[0].access is not Access.SHARED
        and s.operation.name not in _SAYS_LITTLE
        and s.operation.result.type != TEXT
    )
    earlier = [
        step.operation.name
        for step in changing
        if step.operation.name != name and step.operation.owner
    ][-1:]
    seen_by = [step.operation.name for step in calls[calls.index(main) + 1 :]]
    outcome = _outcome(shown, seen_by, [step.literal for step in calls])
    for count in (3, 2, 1, 0):
        given = "_and_".join(dict.fromkeys(inputs[:count]))
        parts = [
            subject,
            *(["with", given] if given else []),
            *(["after", *earlier] if earlier and count else []),
            outcome,
        ]
        if len(found := re.sub(r"[^a-z0-9]+", "_", "_".join(parts).lower()).strip("_")) <= _LONGEST:
            break
    return found
