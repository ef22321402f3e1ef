"""A mutant, and the population of them that discovery finds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import StrEnum

from attrs import Factory, evolve, frozen

from gamma_framework.ground.model.text import Position, Span, brief, differing, line_ranges

ID_SCHEME = "gamma-blake3-1"
UNDO = "change.undo"
"""In place of a mutator's name, for an edit that undoes a part of a diff."""
_FEW_LINES = 3
_SHOWN_BEFORE = 20


class MutantKind(StrEnum):
    """A report lists the kinds that its run selected, and a gate compares only those."""

    FUNCTION = "function"
    MACRO = "macro"
    """In a macro, a `const fn`, or other code that is in no ordinary function."""
    CONSTANT = "constant"
    """In the value of a constant or a static."""
    RESPELLED = "respelled"
    """It compiles only with the original code beside it. No mutant is marked as this."""


class Confidence(StrEnum):
    """How sure a mutator is that its edit compiles."""

    PROVEN = "proven"
    UNCHECKED = "unchecked"
    """Only the compiler can tell, so `@default` takes it only where a diff or an id selects it."""
    OPTIMISTIC = "optimistic"
    STATED = "stated"


@frozen
class Suppression:
    """The directive or setting that keeps a mutant from being judged."""

    channel: str
    """`attribute`, `comment`, `config` or `accepted`."""
    reason: str | None = None
    tag: str | None = None
    line: int | None = None


@frozen
class MacroCode:
    """A part of a macro's tokens that is read as Rust."""

    span: Span
    guards_around: bool = False
    """Whether the guards of its mutants go around the whole call."""


@frozen
class Mutant:
    """One edit: the bytes of `file` at `span` become `replacement`."""

    id: str
    package: str
    file: str
    """Relative to the workspace root, with forward slashes."""
    digest: str
    """Of the whole file, so that the span is never applied to other text."""
    span: Span
    start: Position
    end: Position
    mutator: str
    item_path: str
    original: str
    replacement: str
    confidence: Confidence = Confidence.PROVEN
    conditions: tuple[str, ...] = ()
    """The `cfg` predicates around it that only a build can decide."""
    suppression: Suppression | None = None
    expectation: str | None = None
    """`killed` or `survived`, if a directive expects it."""
    timeout_multiplier: float = 1.0
    in_proc_macro: bool = False
    compile_time: bool = False
    """Whether it is in the value of a constant or a static."""
    macro_code: tuple[MacroCode, ...] = ()
    """The parts of macros that hold it, outermost first. Reports leave this out."""
    kind: MutantKind = MutantKind.FUNCTION

    @property
    def place(self) -> str:
        return f"{self.file}:{self.start.line}:{self.start.column}"

    @property
    def change(self) -> str:
        old, new = brief(self.original), brief(self.replacement)
        if old == new:
            # The change lies past the cut, so both sides start shortly before it.
            old, new = (" ".join(code.split()) for code in (self.original, self.replacement))
            start = max(0, differing(old, new)[0] - _SHOWN_BEFORE)
            old, new = (brief("..." * bool(start) + code[start:]) for code in (old, new))
        if not old:
            return f"insert {new}"
        return f"replace {old} with {new}" if new else f"delete {old}"

    @property
    def listing(self) -> str:
        mark = f" [suppressed: {self.suppression.channel}]" if self.suppression else ""
        return f"{self.place}: {self.item_path}: {self.change} [{self.mutator}]{mark}"

    @property
    def is_between_items(self) -> bool:
        """Whether it undoes a change outside all functions and constants, where no guard can go."""
        return self.mutator == UNDO and not self.item_path

    def apply(self, source: bytes) -> bytes:
        return source[: self.span.start] + self.replacement.encode() + source[self.span.end :]


def lines_changed_by(mutants: Iterable[Mutant]) -> set[int]:
    """Of mutants of one file. One that replaces many lines says little about any but the first."""
    spans = (range(mutant.start.line, mutant.end.line + 1) for mutant in mutants)
    return {line for span in spans for line in (span if len(span) <= _FEW_LINES else span[:1])}


@frozen
class Proved:
    """A mutant that a prover kept out of the population."""

    mutant: Mutant
    prover: str
    reason: str


@frozen(order=True)
class SkippedCode:
    """Lines of one file that got no mutant, or that a run on a diff did not judge."""

    file: str
    lines: tuple[tuple[int, int], ...]
    """The first and the last line of each range."""
    reason: str
    unreadable: bool = False
    """Whether Gamma failed to read or build them. No gate passes on a diff that has such lines."""

    @property
    def count(self) -> int:
        return sum(last - first + 1 for first, last in self.lines)

    @property
    def numbers(self) -> set[int]:
        return {number for first, last in self.lines for number in range(first, last + 1)}

    @property
    def all_lines(self) -> str:
        return ", ".join(f"{a}-{b}" if b > a else str(a) for a, b in self.lines)

    @property
    def place(self) -> str:
        shown = evolve(self, lines=self.lines[:5]).all_lines
        return f"{self.file}:{shown}" + ", ..." * (len(self.lines) > 5)


def skipped_by_all(builds: Sequence[Iterable[SkippedCode]]) -> Iterator[SkippedCode]:
    """The lines that each of some builds of one source skipped, with the first one's reasons."""
    first, *others = builds
    elsewhere = [{(code.file, n) for code in own for n in code.numbers} for own in others]
    for code in first:
        if lines := [n for n in code.numbers if all((code.file, n) in own for own in elsewhere)]:
            yield evolve(code, lines=line_ranges(lines))


def id_in_other_build(mutant: Mutant) -> str:
    """For the second of two functions with one name, of which each build has only one."""
    return f"{mutant.id}-{mutant.start.line}"


@frozen
class Population:
    mutants: tuple[Mutant, ...]
    sources: Mapping[str, bytes]
    """Every file of the selected packages, as it was read."""
    files: tuple[str, ...]
    """Those that are selected."""
    proved: tuple[Proved, ...] = ()
    notes: tuple[str, ...] = ()
    left_out: int = 0
    """Mutants of constants that a macro defines, which only `--rebuild-lane` or a diff asks for."""
    tables: int = 0
    """How many large tables were sampled."""
    with_siblings: tuple[Mutant, ...] | None = None
    """If a run picks single mutants: those, with at least all the others in their functions."""
    skipped: tuple[SkippedCode, ...] = ()
    logic_lines: Mapping[str, int] = Factory(dict)
    """As in `Report`, like the next two."""
    unmutated: tuple[SkippedCode, ...] = ()
    uncompiled: tuple[SkippedCode, ...] = ()
    changed_logic: tuple[SkippedCode, ...] = ()
    """Each line of logic that a diff changes, with the reason that holds if it gets no verdict."""
