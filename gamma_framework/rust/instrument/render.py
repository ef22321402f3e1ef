"""Splices guards into a file. The original code keeps its lines; each arm is on one line."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.model.trial import Activation, gate_of
from gamma_framework.ground.syntax.tokens import one_line
from gamma_framework.rust.instrument.arms import STEM, arm_text, either
from gamma_framework.rust.instrument.constant_items import ConstItem
from gamma_framework.rust.instrument.constant_text import Wrap, lasting_borrows, recomputation
from gamma_framework.rust.instrument.functions import Patch
from gamma_framework.rust.instrument.guard_plan import Function, Site
from gamma_framework.rust.instrument.hosts import Shape
from gamma_framework.rust.instrument.insertions import (
    Insertion,
    insertions_in,
    insertions_of,
    is_at_top,
    patches_of,
    result_probe,
)
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.positions import can_report_position, edited
from gamma_framework.rust.instrument.probes import JOINS
from gamma_framework.rust.instrument.rendered import Arm, Rendered
from gamma_framework.rust.instrument.retained import Unit
from gamma_framework.rust.instrument.tracing import LEAVE_BODY

_PROBE_GATE = f"if __gamma_on & {1 << 63:#x}u64 != 0u64"
_BRACKETS = {Shape.OPERAND: ("(", ")"), Shape.BLOCK: ("{", "}")}


def render(
    source: bytes,
    functions: Iterable[Function],
    placement: Placement,
    unselected: Mapping[Span, Unit] | None = None,
    patches: Iterable[Patch] = (),
    wraps: Iterable[Wrap] = (),
) -> Rendered:
    wraps = sorted(wraps, key=lambda wrap: wrap.span)
    changes = insertions_of(functions, placement, unselected or {}, patches, wraps)
    writer = _Writer(source, changes, placement, Rendered(), wraps)
    writer.advance(len(source))
    writer.last_witnesses()
    return writer.out


class _Writer:
    def __init__(
        self,
        source: bytes,
        changes: list[Insertion],
        placement: Placement,
        out: Rendered,
        wraps: Sequence[Wrap],
        is_copy: bool = False,
    ) -> None:
        """`wraps` are in order. If it `is_copy` of a constant, they are that constant's borrows."""
        self._source = source
        # Parents come before what they hold, and an insertion before what starts at its place.
        changes.sort(key=lambda c: (c[0].start, c[0].end > c[0].start, -c[0].end), reverse=True)
        self._changes = changes
        self._placement = placement
        self._wraps = wraps
        self._is_copy = is_copy
        self._at = 0
        self._guard_end = -1
        """The end of the last pattern that has become an `if`."""
        self._unwitnessed: set[tuple[str, ...]] = set()
        self.out = out

    def _write(self, text: str) -> Span:
        start = len(self.out.text)
        self.out.text += text.encode()
        return self._since(start)

    def _since(self, start: int) -> Span:
        return Span(start, len(self.out.text))

    def _copy(self, end: int) -> None:
        code = self._source[self._at : end]
        self.out.copied.append((len(self.out.text), self._at, end))
        self.out.text += one_line(code.decode()).encode() if self._is_copy else code
        self._at = end

    def advance(self, end: int) -> None:
        """Writes the source up to `end`, with all the changes that start before it."""
        while self._changes and self._changes[-1][0].start < end:
            span, change = self._changes.pop()
            self._copy(span.start)
            start = len(self.out.text)
            if isinstance(change, tuple):
                self._guard(*change)
            elif isinstance(change, Patch):
                self._write(change.text)
                self._at = span.end
            elif isinstance(change, Unit):
                self.out.unselected.append((self._write(change.text), span))
                self._at = span.end
            elif isinstance(change, Wrap):
                self._write(change.before)
                self._at += change.skipped
                self.advance(span.end)
                self._write(change.after)
                self.out.uses += [(self._since(start), use) for use in change.uses]
                self._guard_end = span.end if change.is_guard else self._guard_end
            elif isinstance(change, Function):
                self._function(change)
            else:
                self.advance(span.end)
                self.out.units[span] = self._since(start)
        self._copy(end)

    def _function(self, function: Function) -> None:
        if function.constant:
            self.advance(function.span.end)
        start = len(self.out.text)
        if function.body.in_macro_rule or not function.body.runtime.declared:
            self._unwitnessed.update(m.conditions for m in function.mutants if m.conditions)
        if function.constant:
            self._recompute(function, function.constant)
        if function.body.runtime.declared:
            self._top_of(function)
        if probe := result_probe(function, self._placement):
            self.advance(function.body.span.end - 1)
            call = f"__gamma::result({probe.site}, &__gamma_r)"
            self._write(f"}}; {_PROBE_GATE} {{ {call} }} __gamma_r")
        if function.traced and function.number not in self._placement.unprobed:
            self.out.traced.append(function)
        self.advance(function.span.end)
        self.out.functions.append((self._since(start), function))

    def _recompute(self, function: Function, item: ConstItem) -> None:
        """After a constant, and on its last line: the function that computes it again."""
        value, graph = function.body.node, self._placement.constants
        first, last = (
            bisect_right(self._wraps, at - 1, key=lambda wrap: wrap.span.start)
            for at in (value.start, value.end)
        )
        changes: list[Insertion] = [(wrap.span, wrap) for wrap in self._wraps[first:last]]
        changes += insertions_in(function, self._placement)
        changed = [*(span for span, _ in changes), *graph.calls_in(item)]
        made = recomputation(item, value.parent or value, function.number, graph, changed)
        borrows = [wrap for part in made.parts for wrap in lasting_borrows(part)]
        changes[:0] = [(wrap.span, wrap) for wrap in borrows]
        writer = _Writer(self._source, changes, self._placement, self.out, borrows, is_copy=True)
        for text, part in zip_longest(made.texts, made.parts):
            self._write(text)
            if part:
                writer._at = part.start
                writer.advance(part.end)
        self._copy(self._at)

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
        self._write(f"let __gamma_on = {self._placement.call(function, 'enter', function.number)};")
        if probe := result_probe(function, self._placement):
            self._write(f"let __gamma_r: {probe.type} = '__gamma_body: {{")
        live = self._placement.live(function.mutants)
        for conditions in () if body.in_macro_rule else sorted({m.conditions for m in live} - {()}):
            self._witness(conditions, "let _ = __gamma::WITNESS;")
        own = {mutant.id for mutant in function.entry.mutants}
        copies: list[Mutant | None] = [
            mutant
            for mutant in live
            if mutant.id in own or is_at_top(self._placement.piece_of(mutant, function), function)
        ]
        if any(mutant and mutant.span != body.span for mutant in copies):
            # It comes first, because rustc reports some errors only where they first occur.
            copies.insert(0, None)
            control = Activation(function.number, function.entry.number, 1)
            self.out.unedited_copies |= {m.id: control for m in copies if m and m.span != body.span}
        if copies and body.either:
            self._joined_copies(function, copies)
        elif copies:
            pick = self._placement.call(function, "pick", function.number)
            self._write(f"{_gate(function.entry)} {{ match {pick} {{")
            for number, mutant in enumerate(copies, 1):
                self._write(f"{number} => {LEAVE_BODY if probe else 'return'} ")
                self._arm(function, function.entry, number, mutant)
                self._write(",")
            self._write("_ => {} } }")

    def _joined_copies(self, function: Function, copies: Sequence[Mutant | None]) -> None:
        """Gives each copy a type of its own, at a leaf of a balanced tree of `Either`s."""
        self._write("match ")
        self._write(_within(self._choice(function, function.entry), 0, len(copies)))
        self._write(" { 0 => __gamma::Either::Left({")
        self.advance(function.body.span.end - 1)
        self._write("}),")
        for number, mutant in enumerate(copies, 1):
            before, after = either("__gamma", number, len(copies))
            self._write(f"{'_' if number == len(copies) else number} => {before}")
            self._arm(function, function.entry, number, mutant)
            self._write(f"{after},")
        self._write("}")

    def _guard(self, function: Function, site: Site) -> None:
        placement, elsewhere = self._placement, []
        live, trusted = placement.live(site.mutants), function.number not in placement.unprobed
        if not site.arms_before and (placement.isolated or function.isolated):
            # The guard still shows which tests reach the mutants that have left it.
            elsewhere = [m for m in live if trusted and placement.piece_of(m, function)]
            live = [m for m in live if not placement.piece_of(m, function)]
        traced = site.traces_value and trusted
        if not (live or elsewhere or traced):
            return
        self.out.reached_at |= {mutant.id: site.number for mutant in elsewhere}
        start = len(self.out.text)
        if addition := site.addition:
            before = " && " if site.span.start == self._guard_end else addition.before
            self._write(f"{before}match ")
            self._write(self._choice(function, site))
            self._write(f" {{ 0 => {addition.neutral}, _ => ")
            activation = Activation(function.number, site.number, 1)
            written = self._write(addition.mutated if live else addition.neutral)
            self.out.arms += [Arm(m, function, activation, written, site.span) for m in live]
            self._write(f" }}{addition.after}")
            self.out.sites.append((self._since(start), site))
            return
        opening, closing = _BRACKETS.get(site.shape, (" ", " "))
        before, after = ("{", "}") if site.shape is Shape.STATEMENT else ("", "")
        crate = function.body.runtime.crate
        joined = [] if site.arms_before else [m.id for m in live if m.id in function.joined]
        if joined:
            before, after = either(crate, 0, len(joined))
        # The original comes first, so that it decides the type and a mismatch is the mutant's.
        first = before
        if site.stem:
            first, opening, closing = self._stem(site.stem, crate), "", ")"
        if traced:
            gate, call = _PROBE_GATE * site.gated, f"__gamma::value({site.number}, &__gamma_v)"
            opening += "match ("
            closing = f") {{ __gamma_v => {{ {gate} {{ {call} }}; __gamma_v }} }}{closing}"
        self._write(f"{opening}{crate}::guard!(" if site.macro else f"{opening}match ")
        choice = self._choice(function, site)
        self._write(
            _within(choice, site.arms_before, len(live) + 1) if site.arms_before else choice
        )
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
        has_lines = not (function.body.in_macro_rule or self._is_copy)
        if has_lines and (moved := self._moved(site, live)):
            arms.append(None)
            control = Activation(function.number, site.number, site.arms_before + len(arms))
            self.out.unedited_copies |= dict.fromkeys(moved, control)
        for number, mutant in enumerate(arms, 1):
            self._write(f"{after}, {'_' if number == len(arms) else number} => ")
            if joined:
                leaf = joined.index(mutant.id) + 1 if mutant and mutant.id in joined else 0
                before, after = either(crate, leaf, len(joined))
            self._write(before)
            self._arm(function, site, site.arms_before + number, mutant)
        self._write(f"{after}{')' if site.macro else '}'}{closing}")
        self.out.sites.append((self._since(start), site))

    def _stem(self, stem: Span, crate: str) -> str:
        """Opens the macro that evaluates the stem. Gives the original code up to the stem's end."""
        parentheses, self._at = self._source[self._at : stem.start].decode(), stem.start
        self._write(f" {crate}::with_stem!(__gamma_stem = ")
        self.advance(stem.end)
        self._write("; ")
        return one_line(parentheses) + STEM if self._is_copy else parentheses + STEM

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
        if (symbol := self._source[operator.start : operator.end].decode()) in JOINS:
            self._write("({ let __gamma_l: bool = ")
            self.advance(operator.start)
            self._write("; let __gamma_v = __gamma_l ")
            self.advance(site.span.end)
            # A field or a `!` may call the user's code, so only a name is read a second time.
            right = one_line(self._source[operator.end : site.span.end].decode()).strip()
            is_name = right.isidentifier()
            known = f"true, {right}" if is_name else f"{'!' * (symbol == '||')}__gamma_l, __gamma_v"
            probe = f"__gamma::join({site.number}, __gamma_l, {known}, __gamma_v)"
            self._write(f"; {gate} {{ {probe} }}; __gamma_v }})")
            return
        self._write("match (&(")
        self.advance(operator.start)
        self._write("), &(")
        self._at = operator.end
        self.advance(site.span.end)
        probe = f"__gamma::compare({site.number}, __gamma_l, __gamma_r)"
        value = f"*__gamma_l {symbol} *__gamma_r"
        self._write(f")) {{ (__gamma_l, __gamma_r) => {{ {gate} {{ {probe} }}; {value} }} }}")

    def _arm(self, function: Function, site: Site, number: int, mutant: Mutant | None) -> None:
        borrows = self._wraps if self._is_copy else ()
        code = arm_text(function, site, mutant, patches_of(function, self._placement), borrows)
        activation = Activation(function.number, site.number, number)
        self.out.arms.append(Arm(mutant, function, activation, self._write(code), site.span))

    def _choice(self, function: Function, site: Site) -> str:
        """The code that gives the number of the arm to take."""
        if not site.gated:
            return self._placement.call(function, "pick_ungated", site.number)
        pick = self._placement.call(function, "pick", site.number)
        return f"{_gate(site)} {{ {pick} }} else {{ 0 }}"


def _gate(site: Site) -> str:
    return f"if __gamma_on & {gate_of(site.number):#x}u64 != 0u64"


def _within(choice: str, before: int, count: int) -> str:
    """Numbers `count` arms from 1. Any other belongs to another guard, and gives 0."""
    arms = f"__gamma_n @ {before + 1}..={before + count}"
    return f"match {choice} {{ {arms} => __gamma_n - {before}, _ => 0 }}"
