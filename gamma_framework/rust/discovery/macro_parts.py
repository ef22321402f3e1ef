"""The code in a macro's tokens that is to be mutated, and the tokens that cannot be read."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from gamma_framework.api import MacroPart, MacroSyntax
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.macro_code import likely_code
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node

_ASSERTS_OR_LOGS = re.compile(
    r"(debug_|prop_|const_)?assert\w*|panic|unreachable|unimplemented|todo|eprint(ln)?|dbg"
    r"|log|trace|debug|info|warn|error|event|(\w+_)?span"
)
# An arm for each mutant repeats the whole call.
_LARGEST_REPEATED_CALL = 1000
_CONSTANT_WORDS = frozenset(
    {"as", "true", "false", "usize", "isize", "f32", "f64", "char"}
    | {f"{sign}{bits}" for sign in "iu" for bits in (8, 16, 32, 64, 128)}
)


def macro_name(call: Node) -> str:
    return call["macro"].text.rpartition(":")[2].strip()


def asserts_or_logs(call: Node) -> bool:
    return bool(_ASSERTS_OR_LOGS.fullmatch(macro_name(call)))


def parts_of(tree: Node, name: str, syntaxes: Mapping[str, MacroSyntax]) -> list[MacroPart]:
    """`tree` holds the tokens of a call of the macro `name`."""
    if (read := syntaxes[name].parts if name in syntaxes else None) is None:
        return list(map(MacroPart, likely_code(tree)))
    try:
        parts = list(read(tree))
        if not all(tree.start < part.span.start < part.span.end < tree.end for part in parts):
            raise ValueError("a part lies outside the call's brackets")
    except Exception as error:
        raise CampaignError(
            f"the plugin that reads `{name}!` failed",
            detail=f"{type(error).__name__}: {error}",
            help="tell its author, and uninstall it",
        ) from error
    return parts


def needs_plain_tokens(tree: Node, syntax: MacroSyntax | None) -> bool:
    """Whether guards are to go around the call, so that the macro sees each edit as written.

    In a long call they go inside. If the macro then fails, or a test sees them, they move out.
    """
    passes_through = syntax is not None and syntax.passes_through
    return not passes_through and tree.end - tree.start <= _LARGEST_REPEATED_CALL


def looks_constant(code: Node) -> bool:
    """Whether it has only literals, operators, types and upper-case names."""
    words = (*tokens(code.text), "")
    return not any(
        word == "$" or (word.isidentifier() and word[0].islower() and word not in _CONSTANT_WORDS)
        for word, after in pairwise(words)
        if after != ":"
    )


def follows_const(code: Node) -> bool:
    """Whether it is the value in `const NAME = ...` or `static NAME: T = ...`."""
    line = code.source[code.source.rfind(b"\n", 0, code.start) + 1 : code.start]
    return bool(re.search(rb"\b(const|static) (?!ref\b)[^;]*=\s*$", line[-200:]))


def between(whole: Span, parts: Iterable[Span]) -> Iterator[Span]:
    """What is left of `whole` without `parts`."""
    at = whole.start
    for part in (*sorted(parts), Span(whole.end, whole.end)):
        if part.start > at:
            yield Span(at, part.start)
        at = max(at, part.end)
