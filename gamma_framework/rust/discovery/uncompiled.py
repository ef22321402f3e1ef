"""The code that a package ships in other builds, and that this one leaves out."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from gamma_framework.ground.model.mutant import SkippedCode
from gamma_framework.ground.model.project import Package
from gamma_framework.ground.model.text import Span, line_ranges
from gamma_framework.ground.model.verdict import CFG_IS_FALSE
from gamma_framework.ground.syntax.cfg import ANY_BUILD, Cfg
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.rust.discovery.conditions import first_false, is_shipped
from gamma_framework.rust.discovery.modules import ModuleFinder
from gamma_framework.rust.discovery.walk import walk


def left_out_of(
    file: str, source: bytes, spans: Iterable[Span], tests: Iterable[Span] = ()
) -> SkippedCode:
    """Blank lines and comments do not count."""
    index, texts = Lines(source), source.split(b"\n")
    lines = {n for span in spans for n in index.covered(span)}
    lines -= {n for span in tests for n in index.covered(span)}
    code = (n for n in lines if texts[n - 1].strip()[:2] not in (b"", b"//"))
    return SkippedCode(file, line_ranges(code), CFG_IS_FALSE)


def uncompiled_files(
    root: Path, package: Package, cfg: Cfg, compiled: Collection[str]
) -> Iterator[SkippedCode]:
    for file in ModuleFinder(root, None).files(package, ANY_BUILD):
        is_left_out = file.path not in compiled and first_false(file.conditions, cfg)
        if is_left_out and is_shipped(file.conditions):
            found = walk(file.root, (), cfg, ())
            tests = set(found.inactive) - set(found.uncompiled)
            yield left_out_of(file.path, file.root.source, [file.root.span], tests)
