"""A mutant, and the population of them that discovery finds."""

from collections.abc import Mapping
from enum import StrEnum

from attrs import frozen

from gamma_framework.model.text import Position, Span, brief

ID_SCHEME = "gamma-blake3-1"


class Confidence(StrEnum):
    """How sure a mutator is that its edit compiles."""

    PROVEN = "proven"
    OPTIMISTIC = "optimistic"
    STATED = "stated"


@frozen
class Suppression:
    """The directive or setting that keeps a mutant from being judged."""

    channel: str
    """`attribute`, `comment` or `config`."""
    reason: str | None = None
    tag: str | None = None
    line: int | None = None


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
    """Whether the compiler may evaluate it, so that it can have no guard."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.start.line}:{self.start.column}"

    @property
    def change(self) -> str:
        old, new = brief(self.original), brief(self.replacement)
        if not old:
            return f"insert {new}"
        return f"replace {old} with {new}" if new else f"delete {old}"

    @property
    def listing(self) -> str:
        mark = f" [suppressed: {self.suppression.channel}]" if self.suppression else ""
        return f"{self.place}: {self.item_path}: {self.change} [{self.mutator}]{mark}"

    def apply(self, source: bytes) -> bytes:
        return source[: self.span.start] + self.replacement.encode() + source[self.span.end :]


@frozen
class Proved:
    """A mutant that a prover kept out of the population."""

    mutant: Mutant
    prover: str
    reason: str


@frozen(order=True)
class SkippedCode:
    """Changed lines of one file that a run on a diff did not judge."""

    file: str
    lines: tuple[tuple[int, int], ...]
    """The first and the last line of each range."""
    reason: str
    unreadable: bool = False
    """Whether Gamma failed to read them, so that no gate can pass."""

    @property
    def place(self) -> str:
        ranges = [f"{first}-{last}" if last > first else str(first) for first, last in self.lines]
        return f"{self.file}:{', '.join(ranges[:5])}" + ", ..." * (len(ranges) > 5)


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
    """Mutants that only the rebuild lane could judge."""
    tables: int = 0
    """Large constants whose mutants are left out too, and not counted."""
    with_siblings: tuple[Mutant, ...] | None = None
    """If a run picks single mutants: those, with at least all the others in their functions."""
    skipped: tuple[SkippedCode, ...] = ()
