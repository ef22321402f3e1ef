"""The `regex` family: one piece of a pattern changes, and the pattern stays valid."""

from collections.abc import Callable, Iterator

from gamma_framework.api import Context, Edit, Mutator, Node, literal, mutator, replace
from gamma_library.family import example, family
from gamma_library.patterns import pieces, turns_unicode_off

_TYPES = frozenset({"Regex", "RegexBuilder", "RegexSet", "RegexSetBuilder"})
_WRAPPERS = frozenset({"array_expression", "reference_expression", "parenthesized_expression"})
_ESCAPES = str.maketrans(
    {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\0"}
)
_EXAMPLE = 'fn f() -> Regex { Regex::new(r"@").unwrap() }'

Change = Callable[[list[str], int], str | None]
"""Given a pattern's pieces, what the one at an index becomes."""


def _is_pattern(node: Node, ctx: Context) -> bool:
    arguments = next((above for above in node.ancestors() if above.type not in _WRAPPERS), None)
    if arguments is None or arguments.type != "arguments" or arguments.parent is None:
        return False
    callee = arguments.parent.get("function")
    if callee is None or callee.type != "scoped_identifier" or callee["name"].text != "new":
        return False
    owner = callee.get("path")
    return owner is not None and ctx.facts.resolve(owner).name in _TYPES


def _spelt(pattern: str, like: Node) -> str:
    opening = like.text[: like.text.index('"') + 1]
    if like.type == "raw_string_literal":
        closing = opening[:0:-1]
        # Dropping a piece can put a quote next to a `#`, which would end a raw string.
        if closing not in pattern:
            return f"{opening}{pattern}{closing}"
    return f'"{pattern.translate(_ESCAPES)}"'


def _regex(name: str, description: str, change: Change, before: str, after: str) -> Mutator:
    @mutator(
        f"regex.{name}",
        on=("string_literal", "raw_string_literal"),
        examples=example(_EXAMPLE, before, after),
        aliases=["EVR"],
        description=description,
    )
    def mutate(node: Node, ctx: Context) -> Iterator[Edit]:
        value = literal(node) if _is_pattern(node, ctx) else None
        parts = pieces(str(value.value)) if value and value.kind == "str" else []
        for at in range(len(parts)):
            if (new := change(parts, at)) is not None:
                yield replace(node, _spelt("".join([*parts[:at], new, *parts[at + 1 :]]), node))

    return mutate


def _is_repeated(parts: list[str], at: int) -> bool:
    return at + 1 < len(parts) and parts[at + 1][0] in "*+?{"


def _dropping(*spellings: str) -> Change:
    def change(parts: list[str], at: int) -> str | None:
        found = next((each for each in spellings if parts[at].startswith(each)), None)
        # A repetition that follows would be left with nothing, or something else, to repeat.
        return parts[at].removeprefix(found) if found and not _is_repeated(parts, at) else None

    return change


def _swapping(old: str, new: str) -> Change:
    return lambda parts, at: new + parts[at][1:] if parts[at][0] == old else None


def _negated(parts: list[str], at: int) -> str | None:
    piece = parts[at]
    if piece.startswith("[^"):
        return "[" + "\\" * piece.startswith("[^^") + piece[2:]
    # Without Unicode a negated class matches invalid UTF-8, which `Regex::new` refuses.
    if piece.startswith("[") and not any(map(turns_unicode_off, parts[:at])):
        return "[^" + piece[1:]
    return None


plugin = family(
    "Changes regular expressions",
    _regex("remove_start_anchor", r"Drop a `^` or `\A`.", _dropping("^", r"\A"), "^ab", "ab"),
    _regex("remove_end_anchor", r"Drop a `$` or `\z`.", _dropping("$", r"\z"), "ab$", "ab"),
    _regex("star_to_plus", "Require at least one repetition.", _swapping("*", "+"), "ab*", "ab+"),
    _regex("plus_to_star", "Allow no repetition at all.", _swapping("+", "*"), "ab+", "ab*"),
    _regex("optional_to_required", "Require an optional part.", _dropping("??", "?"), "ab?", "ab"),
    _regex("negate_character_class", "Match what a class excludes.", _negated, "[a-z]", "[^a-z]"),
)
