"""The `$name` and `$( ... )*` of a `macro_rules!` body, which the grammar cannot read as code."""

from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from gamma_framework.ground.syntax.tokens import scan, tokens

_OPENERS, _CLOSERS = frozenset("([{"), frozenset(")]}")
_REPEATS = frozenset("*+?")
_JOINING = frozenset({"&&", "||", "|", "&", "^", "-", "/"})
_FOLLOW_A_VALUE = frozenset({"as", "else", "in", "if", "for", "where"})
_KEYWORDS = frozenset(
    "fn struct enum impl trait type mod const static let mut return if match while in as".split()
)
_STAND_INS = {"vis": "", "item": "", "block": "{}", "lifetime": "'a"}


@frozen
class Metavariable:
    kind: str
    """Such as `expr`."""
    depth: int
    """The number of repetitions around it in the matcher."""


def declared(matcher: str) -> dict[str, Metavariable]:
    words = tokens(matcher)
    return {
        words[at + 1]: Metavariable(words[at + 3], len(repetitions))
        for at, repetitions in _dollars(words)
        if words[at + 2 : at + 3] == (":",)
    }


def _dollars(words: Sequence[str]) -> Iterator[tuple[int, list[int]]]:
    """The index of each `$`, with those of the repetitions around it."""
    opened: list[int] = []
    for at, word in enumerate(words):
        if word == "$":
            yield at, [start - 1 for start in opened if start and words[start - 1] == "$"]
        elif word in _OPENERS:
            opened.append(at)
        elif word in _CLOSERS and opened:
            opened.pop()


def as_plain_rust(body: str, variables: Mapping[str, Metavariable]) -> str:
    """Text of the same length in bytes, with each repetition once and a name for each `$name`."""
    found = list(scan(body))
    words = [*(token[0] for token in found), "", ""]
    new = _without_repetitions(words)
    remaining = [at for at in range(len(words)) if new.get(at) != ""]
    for place, at in enumerate(remaining):
        if words[at] == "$" and _is_word(words[at + 1]):
            kind = variables[words[at + 1]].kind if words[at + 1] in variables else ""
            before = words[remaining[place - 1]] if place else ""
            text = _stand_in(kind, before, words[remaining[place + 2]])
            new[at], new[at + 1] = ("_", words[at + 1]) if text is None else (text[:1], text[1:])
    parts, end = [], 0
    for at, text in sorted(new.items()):
        if at < len(found):
            parts += [body[end : found[at].start()], text.ljust(len(words[at]))]
            parts.append(" " * (len(words[at].encode()) - len(parts[-1].encode())))
            end = found[at].end()
    return "".join(parts) + body[end:]


def _without_repetitions(words: Sequence[str]) -> dict[int, str]:
    """By index, what replaces each word that opens or closes a repetition."""
    new: dict[int, str] = {}
    repeating: list[bool] = []
    for at, word in enumerate(words):
        if word in _OPENERS:
            repeating.append(word == "(" and words[at - 1] == "$")
            new |= {at - 1: "", at: ""} if repeating[-1] else {}
        elif word in _CLOSERS and repeating and repeating.pop():
            end = next((n for n in range(at, len(words))[:4] if words[n] in _REPEATS), at)
            new |= dict.fromkeys(range(at, end + 1), "")
            if end == at + 2 and words[at + 1] in _JOINING:
                # The operator stays, so that what is repeated is seen to be an operand.
                new |= {at + 1: words[at + 1], end: "x"}
    return new


def _stand_in(kind: str, before: str, after: str) -> str | None:
    """`None` is a name."""
    if kind != "tt":
        return _STAND_INS.get(kind)
    starts_value = after in ("$", "#") or (_is_word(after) and after not in _FOLLOW_A_VALUE)
    if before in (")", "]") or (_is_word(before) and before not in _KEYWORDS):
        return "|" if starts_value and after != "#" else None
    return "" if starts_value and before in ("{", "}", ";", "") else None


def _is_word(word: str) -> bool:
    return word[-1:].isalnum() or word[-1:] == "_"


def _brackets(code: str) -> list[str]:
    return [word for word in tokens(code) if word in _OPENERS or word in _CLOSERS]


def is_balanced(code: str) -> bool:
    """False for code that starts or ends halfway through a repetition."""
    depth = 0
    for bracket in _brackets(code):
        if (depth := depth + (1 if bracket in _OPENERS else -1)) < 0:
            return False
    return depth == 0


def keeps_repetitions(
    before: str, old: str, new: str, after: str, variables: Mapping[str, Metavariable]
) -> bool:
    """Whether a body still expands with `new` for `old`.

    Each repetition must stay whole, and keep a variable that says how often it repeats.
    """
    if not is_balanced(old) and _brackets(old) != _brackets(new):
        return False
    dropped = {*tokens(old)} - {*tokens(new)} if "$" in old else set()
    if not any(variables[name].depth for name in dropped & variables.keys()):
        return True
    words = tokens(before + new + after)
    lacking = set()
    for at, repetitions in _dollars(words):
        if words[at + 1] == "(":
            lacking.add(at)
        elif variable := variables.get(words[at + 1]):
            lacking -= {*repetitions[: variable.depth]}
    return not lacking
