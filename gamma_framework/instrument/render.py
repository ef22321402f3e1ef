"""Splices guards into a file. The original code keeps its lines; each arm is on one line."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence

from attrs import define, field, frozen

from gamma_framework.instrument.functions import Patch
from gamma_framework.instrument.guard_plan import Function, Site
from gamma_framework.instrument.hosts import Shape
from gamma_framework.instrument.positions import can_report_position, edited, spelled_replacement
from gamma_framework.instrument.retained import Unit
from gamma_framework.instrument.tracing import LEAVE_BODY, ResultProbe
from gamma_framework.model.infection import ProbeRule
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.text import Span
from gamma_framework.model.trial import Activation, gate_of
from gamma_framework.syntax.tokens import one_line

_PROBE_GATE = f"if __gamma_on & {1 << 63:#x}u64 != 0u64"
# The braces make it a temporary again, which a method may borrow for the rest of the statement.
_STEM = "({ __gamma_stem })"
_BRACKETS = {Shape.OPERAND: ("(", ")"), Shape.BLOCK: ("{", "}")}


@frozen
class Placement:
    """Where compile errors have moved the mutants so far. Mutants are given by id."""

    removed: Collection[str] = frozenset()
    copied: Collection[str] = frozenset()
    """Moved from their guards into copies of their function's body."""
    unprobed: Collection[int] = frozenset()
    """The numbers of the functions in which a probe may have caused an error."""


@frozen
class Arm:
    mutant: Mutant | None
    """`None` for a control: an arm with no edit, which shows whether a test sees the layout."""
    function: Function
    activation: Activation
    span: Span

    @property
    def is_copy(self) -> bool:
        return self.activation.site == self.function.entry.number


@define
class Rendered:
    """An instrumented file. All spans here are in `text`."""

    text: bytearray = field(factory=bytearray)
    arms: list[Arm] = field(factory=list)
    sites: list[tuple[Span, Site]] = field(factory=list)
    functions: list[tuple[Span, Function]] = field(factory=list)
    unselected: list[tuple[Span, Span]] = field(factory=list)
    """Each function that is kept from the last schema, and its span in the source."""
    cfg_markers: list[tuple[Span, tuple[str, ...]]] = field(factory=list)
    """Code that is compiled only if its conditions hold."""
    probe_rules: dict[str, ProbeRule] = field(factory=dict)
    """By mutant id, for each whose guard has a probe."""
    reached_at: dict[str, int] = field(factory=dict)
    """By mutant id, the site that shows its reach, where that is not the one that selects it."""

    unedited_copies: dict[str, Activation] = field(factory=dict)
    """By mutant id, the control that a test must pass for its kill to count."""
    traced: list[Function] = field(factory=list)
    """The functions whose probes are all in place."""

    def arm_at(self, span: Span) -> Arm | None:
        index = bisect_right(self.arms, span.start, key=lambda arm: arm.span.start) - 1
        return self.arms[index] if index >= 0 and self.arms[index].span.covers(span) else None

    def cfg_marker_at(self, span: Span) -> tuple[str, ...] | None:
        index = bisect_right(self.cfg_markers, span.start, key=lambda entry: entry[0].start) - 1
        found = index >= 0 and self.cfg_markers[index][0].covers(span)
        return self.cfg_markers[index][1] if found else None


_Piece = tuple[Span, Function | tuple[Function, Site] | Patch | Unit]


def render(
    source: bytes,
    functions: Iterable[Function],
    placement: Placement,
    unselected: Mapping[Span, Unit] | None = None,
    patches: Iterable[Patch] = (),
) -> Rendered:
    pieces: list[_Piece] = list((unselected or {}).items())
    pieces += [
        (p.span, p) for p in patches if not any(at.covers(p.span) for at in unselected or ())
    ]
    for function in functions:
        if _live(function.mutants, placement.removed):
            # Of two pieces with one span, the later is written around the earlier.
            sites = sorted(function.sites.values(), key=lambda site: site.stem is None)
            pieces += [(site.span, (function, site)) for site in sites]
            pieces += [(patch.span, patch) for patch in _patches(function, placement)]
            pieces.append((function.span, function))
    # Parents come before what they hold, and an insertion before what starts at its place.
    pieces.sort(key=lambda p: (p[0].start, p[0].end > p[0].start, -p[0].end), reverse=True)
    writer = _Writer(source, pieces, placement)
    writer.advance(len(source))
    writer.last_witnesses()
    return writer.out


def _result_probe(function: Function, placement: Placement) -> ResultProbe | None:
    return None if function.number in placement.unprobed else function.result


def _patches(function: Function, placement: Placement) -> Sequence[Patch]:
    probe, patches = _result_probe(function, placement), function.body.patches
    return sorted((*patches, *probe.returns)) if probe and probe.returns else patches


def _live(mutants: Iterable[Mutant], removed: Collection[str]) -> list[Mutant]:
    return [mutant for mutant in mutants if mutant.id not in removed]


class _Writer:
    def __init__(self, source: bytes, pieces: list[_Piece], placement: Placement) -> None:
        self._source = source
        self._pieces = pieces
        self._placement = placement
        self._at = 0
        self._unwitnessed: set[tuple[str, ...]] = set()
        self.out = Rendered()

    def _write(self, text: str) -> Span:
        start = len(self.out.text)
        self.out.text += text.encode()
        return self._since(start)

    def _since(self, start: int) -> Span:
        return Span(start, len(self.out.text))

    def _copy(self, end: int) -> None:
        self.out.text += self._source[self._at : end]
        self._at = end

    def advance(self, end: int) -> None:
        """Writes the source up to `end`, with all the pieces that start before it."""
        while self._pieces and self._pieces[-1][0].start < end:
            span, piece = self._pieces.pop()
            self._copy(span.start)
            if isinstance(piece, Patch):
                self._write(piece.text)
                self._at = span.end
            elif isinstance(piece, Unit):
                self.out.unselected.append((self._write(piece.text), span))
                self._at = span.end
            elif isinstance(piece, Function):
                self._function(piece)
            else:
                self._guard(*piece)
        self._copy(end)

    def _function(self, function: Function) -> None:
        start = len(self.out.text)
        if function.body.in_macro_rule or not function.body.runtime.declared:
            self._unwitnessed.update(m.conditions for m in function.mutants if m.conditions)
        if function.body.runtime.declared:
            self._top_of(function)
        if probe := _result_probe(function, self._placement):
            self.advance(function.body.span.end - 1)
            call = f"__gamma::result({probe.site}, &__gamma_r)"
            self._write(f"}}; {_PROBE_GATE} {{ {call} }} __gamma_r")
        if function.traced and function.number not in self._placement.unprobed:
            self.out.traced.append(function)
        self.advance(function.span.end)
        self.out.functions.append((self._since(start), function))

    def last_witnesses(self) -> None:
        """A macro may be compiled and never used, so its `cfg` is tried at the file's end."""
        for conditions in sorted(self._unwitnessed):
            self._write("\n")
            self._witness(conditions, "const _: () = { extern crate gamma_rt as g; g::WITNESS };")

    def _witness(self, conditions: tuple[str, ...], code: str) -> None:
        span = self._write(f"#[cfg(all({', '.join(conditions)}))] {code}")
        self.out.cfg_markers.append((span, conditions))

    def _top_of(self, function: Function) -> None:
        body = function.body
        self.advance(body.prologue)
        self._write("extern crate gamma_rt as __gamma;")
        self._write(f"let __gamma_on = {body.runtime.call('enter', function.number)};")
        if probe := _result_probe(function, self._placement):
            self._write(f"let __gamma_r: {probe.type} = '__gamma_body: {{")
        live = _live(function.mutants, self._placement.removed)
        for conditions in () if body.in_macro_rule else sorted({m.conditions for m in live} - {()}):
            self._witness(conditions, "let _ = __gamma::WITNESS;")
        own = {mutant.id for mutant in function.entry.mutants}
        copies: list[Mutant | None] = [
            mutant for mutant in live if mutant.id in own or mutant.id in self._placement.copied
        ]
        if any(mutant and mutant.span != body.span for mutant in copies):
            # It comes first, because rustc reports some errors only where they first occur.
            copies.insert(0, None)
            control = Activation(function.number, function.entry.number, 1)
            self.out.unedited_copies |= {m.id: control for m in copies if m and m.span != body.span}
        if copies and body.either:
            self._joined_copies(function, copies)
        elif copies:
            pick = body.runtime.call("pick", function.entry.number)
            self._write(f"{_gate(function.entry)} {{ match {pick} {{")
            for number, mutant in enumerate(copies, 1):
                self._write(f"{number} => {LEAVE_BODY if probe else 'return'} ")
                self._arm(function, function.entry, number, mutant)
                self._write(",")
            self._write("_ => {} } }")

    def _joined_copies(self, function: Function, copies: Sequence[Mutant | None]) -> None:
        """Gives each copy a type of its own, at a leaf of a balanced tree of `Either`s."""
        self._write("match ")
        self._write(_choice(function, function.entry))
        self._write(" { 0 => __gamma::Either::Left({")
        self.advance(function.body.span.end - 1)
        self._write("}),")
        for number, mutant in enumerate(copies, 1):
            path = ["Right", *_tree_path(number - 1, len(copies))]
            self._write(f"{'_' if number == len(copies) else number} => ")
            self._write("".join(f"__gamma::Either::{side}(" for side in path))
            self._arm(function, function.entry, number, mutant)
            self._write(")" * len(path) + ",")
        self._write("}")

    def _guard(self, function: Function, site: Site) -> None:
        live = _live(_live(site.mutants, self._placement.removed), self._placement.copied)
        trusted = function.number not in self._placement.unprobed
        elsewhere = _live(site.elsewhere, self._placement.removed) if trusted else []
        traced = site.traces_value and trusted
        if not (live or elsewhere or traced):
            return
        self.out.reached_at |= {mutant.id: site.number for mutant in elsewhere}
        start = len(self.out.text)
        if addition := site.addition:
            self._write(f"{addition.before}match ")
            self._write(_choice(function, site))
            self._write(f" {{ 0 => {addition.neutral}, _ => ")
            activation = Activation(function.number, site.number, 1)
            self.out.arms.append(Arm(live[0], function, activation, self._write(addition.mutated)))
            self._write(f" }}{addition.after}")
            self.out.sites.append((self._since(start), site))
            return
        opening, closing = _BRACKETS.get(site.shape, (" ", " "))
        before, after = ("{", "}") if site.shape is Shape.STATEMENT else ("", "")
        # The original comes first, so that it decides the type and a mismatch is the mutant's.
        crate, first = function.body.runtime.crate, before
        if site.stem:
            first, opening, closing = self._stem(site.stem, crate), "", ")"
        if traced:
            gate, call = _PROBE_GATE * site.gated, f"__gamma::value({site.number}, &__gamma_v)"
            opening += "match ("
            closing = f") {{ __gamma_v => {{ {gate} {{ {call} }}; __gamma_v }} }}{closing}"
        self._write(f"{opening}{crate}::guard!(" if site.macro else f"{opening}match ")
        self._write(_choice(function, site))
        self._write(f"{';' if site.macro else ' {'} {0 if live else '_'} => {first}")
        probe_rules = site.probe.probe_rules if site.probe else {}
        probe_rules = {
            mutant.id: probe_rules[mutant.id] for mutant in live if mutant.id in probe_rules
        }
        if site.probe and probe_rules and trusted:
            self._probed(site, site.probe.operator)
            self.out.probe_rules |= probe_rules
        else:
            self.advance(site.span.end)
        arms: list[Mutant | None] = [*live]
        if not function.body.in_macro_rule and (moved := self._moved(site, live)):
            arms.append(None)
            control = Activation(function.number, site.number, len(arms))
            self.out.unedited_copies |= dict.fromkeys(moved, control)
        for number, mutant in enumerate(arms, 1):
            self._write(f"{after}, {'_' if number == len(arms) else number} => {before}")
            self._arm(function, site, number, mutant)
        self._write(f"{after}{')' if site.macro else '}'}{closing}")
        self.out.sites.append((self._since(start), site))

    def _stem(self, stem: Span, crate: str) -> str:
        """Opens the macro that evaluates the stem. Gives the original code up to the stem's end."""
        parentheses, self._at = self._source[self._at : stem.start].decode(), stem.start
        self._write(f" {crate}::with_stem!(__gamma_stem = ")
        self.advance(stem.end)
        self._write("; ")
        return parentheses + _STEM

    def _moved(self, site: Site, mutants: Iterable[Mutant]) -> list[str]:
        """The ids of those whose arm may report another line than its plain edit would."""
        if self._source.find(b"\n", site.span.start, site.span.end) < 0:
            return []
        return [m.id for m in mutants if can_report_position(edited(m, site.span, self._source))]

    def _probed(self, site: Site, operator: Span | None) -> None:
        """The original code, evaluated once and shown to the runtime."""
        gate = _PROBE_GATE if site.gated else ""
        if operator is None:
            self._write("match (")
            self.advance(site.span.end)
            probe = f"__gamma::truth({site.number}, __gamma_v)"
            self._write(f") {{ __gamma_v => {{ {gate} {{ {probe} }}; __gamma_v }} }}")
            return
        if operator.end == site.span.end:
            self._write("(match (")
            self.advance(operator.start)
            probe = f"__gamma::succeeds({site.number}, &__gamma_v)"
            self._write(f") {{ __gamma_v => {{ {gate} {{ {probe} }}; __gamma_v }} }})")
            self.advance(site.span.end)
            return
        self._write("match (&(")
        self.advance(operator.start)
        self._write("), &(")
        self._at = operator.end
        self.advance(site.span.end)
        probe = f"__gamma::compare({site.number}, __gamma_l, __gamma_r)"
        value = f"*__gamma_l {self._source[operator.start : operator.end].decode()} *__gamma_r"
        self._write(f")) {{ (__gamma_l, __gamma_r) => {{ {gate} {{ {probe} }}; {value} }} }}")

    def _arm(self, function: Function, site: Site, number: int, mutant: Mutant | None) -> None:
        patches = _patches(function, self._placement)
        first = bisect_left(patches, site.span.start, key=lambda patch: patch.span.start)
        last = bisect_left(patches, site.span.end, key=lambda patch: patch.span.start)
        changes = [patch for patch in patches[first:last] if site.span.covers(patch.span)]
        if site is function.entry:
            changes += [Patch(item, "") for item in function.body.items]
        changes = [
            c for c in changes if c.span.end > (site.stem.end if site.stem else site.span.start)
        ]
        if mutant is not None:
            changes = [change for change in changes if not change.span.overlaps(mutant.span)]
            spelled = not function.body.in_macro_rule and spelled_replacement(mutant, self._source)
            changes.append(Patch(mutant.span, spelled or mutant.replacement))
        code = _patched(self._source, site.span, changes)
        if site.stem:
            code = code.replace(self._source[site.stem.start : site.stem.end].decode(), _STEM, 1)
        code = one_line(code).strip() or "{}"
        activation = Activation(function.number, site.number, number)
        self.out.arms.append(Arm(mutant, function, activation, self._write(code)))


def _gate(site: Site) -> str:
    return f"if __gamma_on & {gate_of(site.number):#x}u64 != 0u64"


def _choice(function: Function, site: Site) -> str:
    """The code that gives the number of the arm to take."""
    runtime = function.body.runtime
    if site.gated:
        return f"{_gate(site)} {{ {runtime.call('pick', site.number)} }} else {{ 0 }}"
    return runtime.call("pick_ungated", site.number)


def _patched(source: bytes, span: Span, patches: Iterable[Patch]) -> str:
    parts = []
    at = span.start
    for patch in sorted(patches):
        parts += [source[at : patch.span.start].decode(), patch.text]
        at = patch.span.end
    return "".join(parts) + source[at : span.end].decode()


def _tree_path(index: int, count: int) -> list[str]:
    if count == 1:
        return []
    half = count // 2
    if index < half:
        return ["Left", *_tree_path(index, half)]
    return ["Right", *_tree_path(index - half, count - half)]
