"""What the compiler rejected in the schema, and how much of that a later run may reuse."""

from collections.abc import Collection, Iterator, Mapping

from attrs import define, field

from gamma_framework.ground.model.text import Span
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.ground.model.without_tests import UNGUARDABLE
from gamma_framework.ground.syntax.tree import Node
from gamma_framework.rust.instrument.blame import Blame
from gamma_framework.rust.instrument.constant_graph import ConstantGraph
from gamma_framework.rust.instrument.guard_plan import Function, Plan
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.positions import moves_a_line
from gamma_framework.rust.instrument.rendered import Rendered
from gamma_framework.rust.instrument.retained import Retained, Unit

MAX_COPY_BYTES = 2 << 20
"""For all the copies of one function's pieces."""


@define
class KnownErrors:
    """A cached error that affects a selected mutant is reused only if the build is unchanged."""

    plan: Plan
    unselected: dict[str, dict[Span, Unit]]
    checked: Mapping[str, Collection[int]]
    """By file, the lines whose number a test checks."""
    constants: ConstantGraph
    removed: dict[str, Verdict] = field(factory=dict)
    isolated: dict[str, Node] = field(factory=dict)
    without_probes: set[int] = field(factory=set)
    suspected: set[str] = field(factory=set)
    """Those of `isolated` that have had no error of their own, and may go back to their guards."""
    _released: set[str] = field(factory=set)
    _reused: set[Unit] = field(factory=set)
    _assumed: set[Unit] = field(factory=set)
    """Those of `_reused` that affect a selected mutant."""

    @classmethod
    def recall(
        cls,
        plan: Plan,
        retained: Retained,
        checked: Mapping[str, Collection[int]],
        constants: ConstantGraph,
        digest: str,
    ) -> "KnownErrors":
        """`digest` is that of all the workspace's Rust, since a changed test is a changed build."""
        unselected = {file: dict(units) for file, units in plan.unselected.items()}
        known_errors = cls(plan, unselected, checked, constants)
        # Only Cargo can confirm that nothing has changed, but a changed source settles it early.
        stamp = retained.stamp if retained.sources == digest else None
        for (file, span), functions in _by_outermost(plan).items():
            unit = plan.units[file].get(span)
            if unit is None or not (unit.removed or unit.isolated or unit.without_probes):
                continue
            affected = {*unit.removed, *unit.isolated}
            # The same text in another item has other mutants, and may mean something else.
            code = {name: node for function in functions for name, node in function.code.items()}
            matters = bool(unit.without_probes) or not plan.wanted.isdisjoint(affected)
            if affected <= code.keys() and (not matters or unit.stamp == stamp):
                known_errors._reuse(unit, code, assumed=matters)
        known_errors.learn(Blame())
        return known_errors

    def _reuse(self, unit: Unit, code: Mapping[str, Node], assumed: bool) -> None:
        self.removed |= {name: Verdict(Outcome(o), why) for name, (o, why) in unit.removed.items()}
        self.isolated |= {
            name: [code[name], *code[name].ancestors()][up] for name, up in unit.isolated.items()
        }
        self.without_probes.update(unit.without_probes)
        self._reused.add(unit)
        self._assumed.update([unit] * assumed)

    @property
    def placement(self) -> Placement:
        return Placement(self.removed, self.isolated, self.without_probes, self.constants)

    def learn(self, found: Blame) -> None:
        self.removed |= found.removed
        self.suspected -= found.isolated.keys() - found.suspects
        self.suspected |= found.suspects - self._released - self.isolated.keys()
        self.isolated |= found.isolated
        self.without_probes |= found.without_probes
        for file, span in found.broken_unselected:
            del self.unselected[file][span]
        if found.uses or found.broken_constants:
            self.constants = self.constants.with_uses(found.uses).without(found.broken_constants)
        for function in found.explained:
            self._release(function)
        placement = self.placement
        for function in self.plan.functions:
            for name in self._unguardable(function, placement):
                self.removed.setdefault(name, UNGUARDABLE)

    def _release(self, function: Function) -> None:
        """Once a suspect has an error of its own, the others go back, but only once."""
        suspects = self.suspected & function.code.keys()
        if not suspects.isdisjoint(self.removed):
            self.suspected -= suspects
            self._released |= suspects
            for name in suspects:
                del self.isolated[name]

    def _unguardable(self, function: Function, placement: Placement) -> Iterator[str]:
        body, item = function.body, function.item
        if function.constant:
            is_left_to_compiler = not placement.is_written(function)
        else:
            is_fixed = item is not None and item.id in self.constants.fixed
            is_left_to_compiler = is_fixed and placement.runs_in_compiler(function)
        if is_left_to_compiler:
            yield from function.code
        room = MAX_COPY_BYTES if body.copyable else 0
        for mutant in placement.live(function.entry.mutants):
            room -= 0 if mutant.span == body.span else body.span.end - body.span.start
            if not body.runtime.declared or (room < 0 and mutant.span != body.span):
                yield mutant.id
        for name, piece in (function.isolated | _of(function, self.isolated)).items():
            room -= 0 if name in self.removed else piece.end - piece.start
            if room < 0:
                yield name
        yield from self._moving_checked_lines(function, placement)

    def _moving_checked_lines(self, function: Function, placement: Placement) -> Iterator[str]:
        if not (lines := self.checked.get(function.file)) or function.constant:
            return
        source = self.plan.sources[function.file]
        for site in (function.entry, *function.sites.values()):
            for mutant in site.mutants:
                host = (placement.piece_of(mutant, function) or site).span
                if moves_a_line(mutant, host, source, lines):
                    yield mutant.id

    def drop_unselected(self) -> bool:
        """Drops the functions that have only unselected guards. Says whether there were any."""
        dropped, self.unselected = any(self.unselected.values()), {}
        if self.constants.rewritten and not any(f.constant for f in self.plan.functions):
            # These uses too are only left over from an earlier run.
            dropped, self.constants = True, ConstantGraph()
        return dropped

    def forget_outdated(self, stamp: str) -> bool:
        """Drops the cached errors that came from another build. Says whether there were any."""
        outdated = {unit for unit in self._assumed if unit.stamp != stamp}
        for unit in outdated:
            for name in unit.removed:
                del self.removed[name]
            for name in unit.isolated:
                self.isolated.pop(name, None)
            self.without_probes.difference_update(unit.without_probes)
        self._assumed -= outdated
        self._reused -= outdated
        self.learn(Blame())
        return bool(outdated)

    def retain(self, files: Mapping[str, Rendered], stamp: str) -> dict[str, list[Unit]]:
        units = {file: dict(own) for file, own in self.unselected.items()}
        for file, span, unit in self._units(files, stamp):
            units.setdefault(file, {})[span] = unit
        return {file: [own[span] for span in sorted(own)] for file, own in units.items()}

    def _units(self, files: Mapping[str, Rendered], stamp: str) -> Iterator[tuple[str, Span, Unit]]:
        for (file, span), functions in _by_outermost(self.plan).items():
            source = self.plan.sources[file]
            at = files[file].units.get(span)
            text = files[file].text[at.start : at.end] if at else source[span.start : span.end]
            names = [mutant.id for function in functions for mutant in function.mutants]
            removed = ((name, self.removed[name]) for name in names if name in self.removed)
            earlier = self.plan.units[file].get(span)
            unit = Unit(
                self.plan.keys[file].get(span, ""),
                text.decode(),
                [number for function in functions for number in function.numbers],
                names,
                {name: (verdict.outcome, verdict.reason) for name, verdict in removed},
                {
                    name: [function.code[name], *function.code[name].ancestors()].index(piece)
                    for function in functions
                    for name, piece in _of(function, self.isolated).items()
                },
                [
                    function.number
                    for function in functions
                    if function.number in self.without_probes
                ],
                earlier.stamp if earlier and earlier in self._reused else stamp,
            )
            yield file, span, unit


def _of(function: Function, pieces: Mapping[str, Node]) -> dict[str, Node]:
    return {name: pieces[name] for name in function.code if name in pieces} if pieces else {}


def _by_outermost(plan: Plan) -> dict[tuple[str, Span], list[Function]]:
    """The planned functions, by the outermost one that holds them."""
    nested: dict[tuple[str, Span], list[Function]] = {}
    for function in plan.functions:
        nested.setdefault((function.file, function.outermost), []).append(function)
    return nested
