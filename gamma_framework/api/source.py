"""Rust source, for commands that read or edit whole files."""

import difflib
import re

from attrs import frozen

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.tree import Node, parse


@frozen
class SourceDirective:
    """A directive such as `gamma::skip`, in a comment or an attribute."""

    path: str
    """Such as `gamma::skip`."""
    span: Span
    """Of the whole comment or attribute."""
    alone: bool
    """Whether that comment or attribute holds nothing else."""


def parse_source(source: bytes) -> Node:
    """The root of a file's syntax tree."""
    return parse(source)


def find_directives(source: bytes) -> list[SourceDirective]:
    """A file's directives, in order. Their names and arguments are not checked."""
    from gamma_framework.ground.syntax.directives import written_directives

    return [SourceDirective(d.path, d.span, d.alone) for d in written_directives(parse(source))]


def unified_diff(file: str, before: bytes | None, after: bytes) -> str:
    """A diff that `git apply` takes. A new file has no `before`."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text.decode()) for text in (before or b"", after))
    lines = difflib.unified_diff(
        old, new, "/dev/null" if before is None else f"a/{file}", f"b/{file}"
    )
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
