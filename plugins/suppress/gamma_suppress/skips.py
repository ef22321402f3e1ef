"""Adds `skip` directives to source text, and removes them. No I/O."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from gamma_framework.api import (
    Lines,
    Mutant,
    Node,
    SourceDirective,
    Span,
    find_directives,
    parse_source,
)

# Above a member of one of these, a comment governs that member and rustfmt leaves it alone.
_LISTS = frozenset(
    "source_file declaration_list macro_items block match_block field_initializer_list".split()
)
_COMMENTS = ("line_comment", "block_comment")
_BLANK = re.compile(rb"[ \t]*\r?\n")
_REST_OF_LINE = re.compile(rb"[ \t]*(\r?\n|\Z)?")


def with_skips(source: bytes, mutants: Sequence[Mutant], reasons: Mapping[str, str]) -> bytes:
    """`mutants` are all that the file can have, and `reasons` names those to skip, by id."""
    root, lines = parse_source(source), Lines(source)
    groups: dict[tuple[Span, str, str], list[Mutant]] = defaultdict(list)
    for mutant in mutants:
        if mutant.id in reasons:
            anchor = _anchor(root, lines, mutant.span)
            groups[anchor, mutant.mutator, reasons[mutant.id]].append(mutant)
    comments: dict[int, list[str]] = defaultdict(list)
    for (anchor, mutator, reason), group in groups.items():
        governed = sum(m.mutator == mutator and anchor.covers(m.span) for m in mutants)
        # Code under another `cfg` has mutants that are not in this population.
        exact = governed == len(group) and b"cfg" not in source[anchor.start : anchor.end]
        for ids in [""] if exact else [f'id = "{mutant.id}", ' for mutant in group]:
            comment = f"// gamma::skip({mutator}, {ids}reason = {_quoted(reason)})"
            comments[anchor.start].append(comment)
    for at in sorted(comments, reverse=True):
        span, text = _insertion(root, lines, at, comments[at])
        source = source[: span.start] + text + source[span.end :]
    return source


def _anchor(root: Node, lines: Lines, span: Span) -> Span:
    """The smallest statement, arm, field or item around `span` that starts a line."""
    inner = root.innermost(span)
    members = [n for n in (inner, *inner.ancestors()) if n.parent and n.parent.type in _LISTS]
    leading = (n for n in members if not _before(root.source, lines, n.start).strip())
    return next(leading, members[-1]).span


def _before(source: bytes, lines: Lines, at: int) -> bytes:
    return source[lines.start(lines.position(at).line) : at]


def _insertion(root: Node, lines: Lines, at: int, comments: Iterable[str]) -> tuple[Span, bytes]:
    source = root.source
    before = _before(source, lines, at)
    indent = before[: len(before) - len(before.lstrip())]
    end = max(source.find(b"\n", at), 0) or source.rfind(b"\n")
    newline = b"\r\n" if end > 0 and source[end - 1 : end] == b"\r" else b"\n"
    text = b"".join(indent + comment.encode() + newline for comment in comments)
    start = at - len(before)
    if before.strip():
        return Span(start + len(before.rstrip()), at), newline + text + indent
    # rustfmt would line the new comment up under one that trails the line above.
    last = max(start - len(newline) - 1, 0)
    above = root.raw.descendant_for_byte_range(last, last + 1)
    if above and above.type in _COMMENTS and _before(source, lines, above.start_byte) != indent:
        text = newline + text
    return Span(start, start), text


def _quoted(text: str) -> str:
    """A Rust string on one line. rustc rejects the marks that reorder text, even in a comment."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\u{{{ord(c):x}}}" for c in escaped) + '"'


def written_skips(source: bytes) -> Iterator[tuple[int, SourceDirective]]:
    """Each `gamma::skip` with its line. `mutants::skip` stays, since another tool reads it too."""
    lines = Lines(source)
    for written in find_directives(source):
        if written.path == "gamma::skip":
            yield lines.position(written.span.start).line, written


def without(source: bytes, spans: Collection[Span]) -> bytes:
    """Cuts out comments and attributes, with the space that only they needed."""
    lines = Lines(source)
    for span in sorted(spans, reverse=True):
        before = _before(source, lines, span.start)
        start = span.start - len(before)
        end = span.start + len(source[span.start : span.end].rstrip())
        rest = _REST_OF_LINE.match(source, end)
        assert rest
        if rest[1] is None:
            start, end = span.start, rest.end()
        elif before.strip():
            start, end = start + len(before.rstrip()), rest.start(1)
        else:
            end = rest.end()
            above = _before(source, lines, start - 1).strip() if start > lines.start(1) else b""
            if above[-1:] in (b"", b"{") and (blank := _BLANK.match(source, end)):
                end = blank.end()
        source = source[:start] + source[end:]
    return source


def unintended_changes(
    before: Mapping[str, Mutant], after: Mapping[str, Mutant], reasons: Mapping[str, str]
) -> Iterator[str]:
    """The differences between two populations, other than the skips that `reasons` asks for."""
    yield from (f"would appear: {m.listing}" for name, m in after.items() if name not in before)
    for name, old in before.items():
        if (new := after.get(name)) is None:
            yield f"would vanish: {old.listing}"
        elif name in reasons and not (new.suppression and new.suppression.reason == reasons[name]):
            yield f"would not be skipped: {old.listing}"
        elif (name not in reasons and _skip(old) != _skip(new)) or _terms(old) != _terms(new):
            yield f"would come under other directives: {old.listing}"


def _skip(mutant: Mutant) -> object:
    return (skip := mutant.suppression) and (skip.channel, skip.reason, skip.tag)


def _terms(mutant: Mutant) -> object:
    return mutant.expectation, mutant.timeout_multiplier
