"""The changed code that gets no mutant in this run, and why. Test code is not listed."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from gamma_framework.api import MacroSyntax
from gamma_framework.ground.model.mutant import SkippedCode
from gamma_framework.ground.model.text import line_ranges
from gamma_framework.ground.syntax.cfg import ANY_BUILD, Cfg
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.rust.discovery.changed_files import Owner
from gamma_framework.rust.discovery.conditions import first_false
from gamma_framework.rust.discovery.selection import Selection
from gamma_framework.rust.discovery.tables import Sampling
from gamma_framework.rust.discovery.unmutated import UNREAD_TOKENS, logic_in
from gamma_framework.rust.discovery.walk import Surroundings, items_on_lines, walk

_KINDS = {"example": "an example", "bench": "a benchmark"}


def skipped_changes(
    owners: Mapping[str, Owner],
    selection: Selection,
    cfgs: Mapping[str, Cfg],
    macros: Mapping[str, MacroSyntax],
    sources: Collection[str],
) -> Iterator[tuple[SkippedCode, tuple[str, ...]]]:
    """`cfgs` has the packages that are mutated, and `sources` their handwritten files.

    Code that only a false `cfg` keeps out comes with all the predicates around it.
    """
    for path, lines in sorted((selection.changed or {}).items()):
        if not lines:
            continue
        if owner := owners.get(path):
            cfg = cfgs.get(owner.package.name)
            reason = _reason_for_file(owner, cfg, selection.takes_file(path), path in sources)
            yield from _in_file(owner, lines, cfg, reason, macros)
        elif path.startswith("../"):
            yield SkippedCode(path, line_ranges(lines), "it is outside this workspace"), ()
        elif "tests" not in PurePosixPath(path).parts:
            why = "no target of this workspace seems to include it"
            yield SkippedCode(path, line_ranges(lines), why), ()


def _in_file(
    owner: Owner,
    changed: Collection[int],
    cfg: Cfg | None,
    whole_file: str,
    macros: Mapping[str, MacroSyntax],
) -> Iterator[tuple[SkippedCode, tuple[str, ...]]]:
    if owner.target.kind == "test":
        return
    file, index = owner.file, Lines(owner.file.root.source)
    texts = file.root.source.split(b"\n")
    code = {n for n in changed if n <= len(texts) and texts[n - 1].strip()[:2] not in (b"", b"//")}
    only = items_on_lines(file.root, file.conditions, ANY_BUILD, code)
    found = walk(file.root, file.conditions, ANY_BUILD, only, Sampling(), macros)
    reasons: dict[tuple[str, bool, tuple[str, ...]], set[int]] = {}

    def add(lines: Iterable[int], scope: Surroundings, own: str, unreadable: bool = False) -> None:
        if not (lines := code.intersection(lines)) or first_false(scope.conditions, ANY_BUILD):
            return
        false = cfg and first_false(scope.conditions, cfg)
        around = whole_file or (false and f"`cfg({false})` is false in this build")
        if reason := around or own:
            predicates = scope.conditions if false and not whole_file else ()
            reasons.setdefault((reason, unreadable and not around, predicates), set()).update(lines)

    for node, scope in found.nodes:
        add([index.position(node.start).line], scope, "")
    for span, scope in found.tables:
        add(index.covered(span), scope, "")
    for span, scope in found.macros:
        add(logic_in(span, file.root.source, index), scope, UNREAD_TOKENS)
    for span, scope, reason in found.unread:
        add(index.covered(span), scope, reason, unreadable=True)
    for (reason, unreadable, predicates), lines in reasons.items():
        yield SkippedCode(file.path, line_ranges(lines), reason, unreadable), predicates


def _reason_for_file(owner: Owner, cfg: Cfg | None, selected: bool, is_source: bool) -> str:
    if not owner.target.is_mutable:
        return f"it is {_KINDS.get(owner.target.kind, 'not in a library or a program')}"
    if cfg is None:
        return f"its package, {owner.package.name}, is not selected"
    if not selected:
        return "the options that choose files leave it out"
    return "" if is_source or first_false(owner.file.conditions, cfg) else "it is generated"
