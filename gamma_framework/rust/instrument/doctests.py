"""Finds the code in documentation. The compiler's survey does not see it, so this goes by names."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import evolve, frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.tokens import tokens
from gamma_framework.ground.syntax.tree import Node, parse
from gamma_framework.rust.instrument.constant_items import ConstItem, impl_of
from gamma_framework.rust.instrument.constant_uses import Form, Use, UseReader

_FENCED = re.compile(rb'(?:^|(?<=\n)|//[/!]|\*|")[ \t]*(`{3,}|~{3,})([^\n]*)(.*?)\1', re.DOTALL)
_INDENTED = re.compile(rb"//[/!] {5,}(.*)")
_NOT_RUST = re.compile(rb" *(text|ignore|toml|sh|bash|console|json|notrust)\b")
_MARKS = re.compile(rb"^[ \t]*(//[/!]|\*)?[ \t]*(#(?=\s))?", re.MULTILINE)
_OTHER_LINE = re.compile(rb"\n(?![ \t]*//[/!])")
_WORD = re.compile(r"\w+")
_CAPTURED = re.compile(r"(?<=\{)\w+")
_COMPILE_TIME_CODE = re.compile(r"(?<![\w'*])(?:const|static)\b[^;]*|;[^;\[\]]*\]")
_FOREIGN = re.compile(r"\b(std|core|alloc|char|[iuf](\d+|size))\b")
_OPENING = b"fn f() {"

Public = Mapping[str, Sequence[tuple[ConstItem, Node]]]
"""By name."""


@frozen
class DoctestCode:
    code: bytes
    """With spaces for the marks of its comment, so that no byte moves."""
    must_fail: bool = False
    file: str = ""
    """Given, with `start`, if it is in line comments, where Gamma can rewrite it."""
    start: int = 0

    @property
    def text(self) -> str:
        return self.code.decode(errors="replace")


def doctests(sources: Mapping[str, bytes]) -> Iterator[DoctestCode]:
    """Those that are written out in Rust files. After the build, rustdoc gives the rest."""
    for file, text in sources.items():
        for block in (block for block in _FENCED.finditer(text) if not _NOT_RUST.match(block[2])):
            code = _MARKS.sub(lambda marks: b" " * len(marks[0]), block[3])
            place = "" if _OTHER_LINE.search(block[3]) else file
            yield DoctestCode(code, b"compile_fail" in block[2], place, block.start(3))
        yield from map(DoctestCode, _INDENTED.findall(_FENCED.sub(b"", text)))


def words_of(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}


def words_reached(texts: Iterable[str], definitions: Sequence[tuple[str, str]]) -> set[str]:
    """The words of `texts`, and of each definition, given by name and text, that those lead to."""
    words = words_of(texts)
    while more := words_of(text for name, text in definitions if name in words) - words:
        words |= more
    return words


def named_in(doctest: DoctestCode, public: Public) -> Iterator[tuple[ConstItem, Node]]:
    """The constants that it names, and the functions and macros that its own constants do."""
    code = " ".join(
        " ".join(_CAPTURED.findall(token)) if token.endswith(('"', '"#')) else token
        for token in tokens(doctest.text)
    )
    anywhere = words_of([code])
    evaluated = anywhere if doctest.must_fail else words_of(_COMPILE_TIME_CODE.findall(code))
    for item, node in (
        found for name in sorted(anywhere & public.keys()) for found in public[name]
    ):
        impl, parameters = impl_of(node), node.get("parameters")
        is_method = parameters is not None and parameters.has("self_parameter")
        needs_type = impl and not is_method and anywhere.isdisjoint(tokens(impl["type"].text))
        if (item.is_value or item.name in evaluated) and not needs_type:
            yield item, node


def uses_in(
    doctest: DoctestCode, item: ConstItem, node: Node, reader: UseReader
) -> list[Use] | None:
    """The uses of a constant, unless one may mean another constant or cannot be rewritten."""
    root, impl = parse(_OPENING + doctest.code + b"\n}"), impl_of(node)
    if doctest.must_fail or not (doctest.file and item.is_value) or root.raw.has_error:
        return None
    uses = []
    for name in re.finditer(rb"\b%b\b" % re.escape(item.name.encode()), root.source):
        found = root.innermost(span := Span(*name.span()))
        if found.span != span and not root.source.endswith(b"{", 0, span.start):
            # It is in a comment or a string.
            continue
        if (use := reader.read(item, "", root, span)) is None:
            imports = (above for above in found.ancestors() if above.type == "use_declaration")
            if any(" as " in above.text or _FOREIGN.search(above.text) for above in imports):
                return None
            continue
        path = root.source[use.span.start : span.start].decode()
        is_other = not path.endswith(f"{impl['type'].text}::") if impl else path != path.lower()
        if is_other or _FOREIGN.search(path) or use.form not in (Form.VALUE, Form.PLACE):
            return None
        shift = doctest.start - len(_OPENING)
        moved = Span(use.span.start + shift, use.span.end + shift)
        uses.append(evolve(use, file=doctest.file, span=moved))
    return uses
