"""The lines of logic that got no mutant, and why.

A line of logic is one on which an expression starts. Among tokens that Gamma cannot parse, it is
one with an operator, a method call or a keyword of control flow.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Set

from gamma_framework.ground.model.mutant import Mutant, SkippedCode, lines_changed_by
from gamma_framework.ground.model.text import Span, line_ranges
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.rust.discovery.walk import Walk

NO_MUTATOR = "no selected mutator changes it"
MACRO_CONSTANT = "it is a constant that a macro defines, which `--rebuild-lane` judges"
UNSAMPLED = "it is in a large table, of which `--rebuild-lane` judges every entry"
UNREAD_TOKENS = "it is in a macro, and does not parse as Rust"

_LOGIC = re.compile(
    rb"\s(==|!=|<=|>=|<|>|&&|\|\||<<|>>|[-+*/%^&]=?)\s|\b(if|while|match|return|loop)\b|\.\w+\("
)
_TEXT = re.compile(rb'//.*|"(?:[^"\\\n]|\\.)*"|^\s*#.*', re.MULTILINE)
_EXPRESSIONS = ("_expression", "_literal", "_expr", "macro_invocation")


def logic_in(span: Span, source: bytes, lines: Lines) -> Iterator[int]:
    """The lines of logic among tokens that were not parsed."""
    texts = _TEXT.sub(b"", source[span.start : span.end]).split(b"\n")
    first = lines.position(span.start).line
    return (number for number, text in enumerate(texts, first) if _LOGIC.search(text))


def unmutated(
    file: str, source: bytes, found: Walk, mutants: Iterable[Mutant], proved: Iterable[Mutant]
) -> tuple[int, list[SkippedCode]]:
    """How many lines of logic the file has, and those of them that none of `mutants` changes."""
    reasons = _reasons(source, found, proved)
    return len(reasons), _by_reason(file, reasons, reasons.keys() - lines_changed_by(mutants))


def changed_logic(
    file: str, source: bytes, found: Walk, proved: Iterable[Mutant], changed: Set[int]
) -> list[SkippedCode]:
    """The lines of logic among `changed`, each with its reason in case it gets no mutant."""
    reasons = _reasons(source, found, proved)
    # What Gamma cannot read is listed with the other changes that it skips.
    return _by_reason(file, reasons, (n for n in reasons.keys() & changed if not reasons[n][1]))


def _reasons(source: bytes, found: Walk, proved: Iterable[Mutant]) -> dict[int, tuple[str, bool]]:
    lines, reasons = Lines(source), dict[int, tuple[str, bool]]()

    def mark(numbers: Iterable[int], reason: str, unreadable: bool = False) -> None:
        reasons.update(dict.fromkeys(numbers, (reason, unreadable)))

    starts = [
        (lines.position(node.start).line, scope.is_macro_constant)
        for node, scope in found.nodes
        if node.type.endswith(_EXPRESSIONS) and (scope.is_code or node.type != "macro_invocation")
    ]
    mark((line for line, _ in starts), NO_MUTATOR)
    mark(reasons.keys() & lines_changed_by(proved), "a prover set its mutants aside")
    mark((line for line, constant in starts if constant), MACRO_CONSTANT)
    for span, _ in found.tables:
        mark(lines.covered(span), UNSAMPLED)
    for span in found.assertions:
        mark(lines.covered(span)[:1], "it is an assertion or a log statement")
    for span, _ in found.macros:
        mark(logic_in(span, source, lines), UNREAD_TOKENS, unreadable=True)
    for span, _, why in found.unread:
        mark([*logic_in(span, source, lines)] or lines.covered(span)[:1], why, unreadable=True)
    return reasons


def _by_reason(
    file: str, reasons: Mapping[int, tuple[str, bool]], lines: Iterable[int]
) -> list[SkippedCode]:
    by_reason: dict[tuple[str, bool], list[int]] = {}
    for line in lines:
        by_reason.setdefault(reasons[line], []).append(line)
    skipped = (SkippedCode(file, line_ranges(own), *why) for why, own in by_reason.items())
    return sorted(skipped)
