"""What the compiler rejected in the schema, and how much of that a later run may reuse."""

from collections.abc import Collection, Iterator, Mapping

from attrs import define, field

from gamma_framework.decide.without_tests import UNGUARDABLE
from gamma_framework.instrument.blame import Blame
from gamma_framework.instrument.guard_plan import Function, Plan
from gamma_framework.instrument.positions import moves_a_line
from gamma_framework.instrument.render import Placement, Rendered
from gamma_framework.instrument.retained import Retained, Unit, digest_of
from gamma_framework.model.text import Span
from gamma_framework.model.verdict import Outcome, Verdict

MAX_COPY_BYTES = 4 << 20
"""For all the copies of one function's body."""


@define
class KnownErrors:
    """A cached error that affects a selected mutant is reused only if the build is unchanged."""

    plan: Plan
    unselected: dict[str, dict[Span, Unit]]
    checked: Mapping[str, Collection[int]]
    """By file, the lines whose number a test checks."""
    removed: dict[str, Verdict] = field(factory=dict)
    copied: set[str] = field(factory=set)
    without_probes: set[int] = field(factory=set)
    _reused: set[Unit] = field(factory=set)
    _assumed: set[Unit] = field(factory=set)
    """Those of `_reused` that affect a selected mutant."""

    @classmethod
    def recall(
        cls, plan: Plan, retained: Retained, checked: Mapping[str, Collection[int]]
    ) -> "KnownErrors":
        known_errors = cls(plan, {f: dict(units) for f, units in plan.unselected.items()}, checked)
        # Only Cargo can confirm that nothing has changed, but a changed source settles it early.
        stamp = retained.stamp if retained.sources == digest_of(plan.sources) else None
        for (file, span), functions in _by_outermost(plan).items():
            unit = plan.units[file].get(span)
            if unit is None or not (unit.removed or unit.copied or unit.without_probes):
                continue
            affected = {*unit.removed, *unit.copied}
            # The same text in another item has other mutants, and may mean something else.
            own = {mutant.id for function in functions for mutant in function.mutants}
            matters = bool(unit.without_probes) or not plan.wanted.isdisjoint(affected)
            if affected <= own and (not matters or unit.stamp == stamp):
                known_errors._reuse(unit, assumed=matters)
        known_errors.learn(Blame())
        return known_errors

    def _reuse(self, unit: Unit, assumed: bool) -> None:
        self.removed |= {name: Verdict(Outcome(o), why) for name, (o, why) in unit.removed.items()}
        self.copied.update(unit.copied)
        self.without_probes.update(unit.without_probes)
        self._reused.add(unit)
        self._assumed.update([unit] * assumed)

    @property
    def placement(self) -> Placement:
        return Placement(self.removed, self.copied, self.without_probes)

    def learn(self, found: Blame) -> None:
        self.removed |= found.removed
        self.copied |= found.suspects
        self.without_probes |= found.without_probes
        for file, span in found.broken_unselected:
            del self.unselected[file][span]
        for function in self.plan.functions:
            copies = [m.id for m in function.entry.mutants if m.span != function.body.span]
            copies += [m.id for m in function.mutants if m.id in self.copied]
            room = MAX_COPY_BYTES // (function.span.end - function.span.start)
            if not function.body.copyable:
                room = 0
                copies += [
                    m.id for m in function.entry.mutants if not function.body.runtime.declared
                ]
            for name in copies[room:]:
                self.removed.setdefault(name, UNGUARDABLE)
            for name in self._moving_checked_lines(function):
                self.removed.setdefault(name, UNGUARDABLE)

    def _moving_checked_lines(self, function: Function) -> Iterator[str]:
        if not (lines := self.checked.get(function.file)):
            return
        source = self.plan.sources[function.file]
        for site in (function.entry, *function.sites.values()):
            for mutant in site.mutants:
                host = function.body.span if mutant.id in self.copied else site.span
                if moves_a_line(mutant, host, source, lines):
                    yield mutant.id

    def drop_unselected(self) -> bool:
        """Drops the functions that have only unselected guards. Says whether there were any."""
        dropped, self.unselected = any(self.unselected.values()), {}
        return dropped

    def forget_outdated(self, stamp: str) -> bool:
        """Drops the cached errors that came from another build. Says whether there were any."""
        outdated = {unit for unit in self._assumed if unit.stamp != stamp}
        for unit in outdated:
            for name in unit.removed:
                del self.removed[name]
            self.copied.difference_update(unit.copied)
            self.without_probes.difference_update(unit.without_probes)
        self._assumed -= outdated
        self._reused -= outdated
        self.learn(Blame())
        return bool(outdated)

    def retain(self, files: Mapping[str, Rendered], stamp: str) -> Retained:
        units = {file: dict(own) for file, own in self.unselected.items()}
        for file, span, unit in self._units(files, stamp):
            units.setdefault(file, {})[span] = unit
        ordered = {file: [own[span] for span in sorted(own)] for file, own in units.items()}
        return Retained(ordered, digest_of(self.plan.sources), stamp)

    def _units(self, files: Mapping[str, Rendered], stamp: str) -> Iterator[tuple[str, Span, Unit]]:
        written = {function: at for own in files.values() for at, function in own.functions}
        for (file, span), functions in _by_outermost(self.plan).items():
            source = self.plan.sources[file]
            at = next((written[f] for f in functions if f.span == span and f in written), None)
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
                [name for name in names if name in self.copied],
                [
                    function.number
                    for function in functions
                    if function.number in self.without_probes
                ],
                earlier.stamp if earlier and earlier in self._reused else stamp,
            )
            yield file, span, unit


def _by_outermost(plan: Plan) -> dict[tuple[str, Span], list[Function]]:
    """The planned functions, by the outermost one that holds them."""
    nested: dict[tuple[str, Span], list[Function]] = {}
    for function in plan.functions:
        nested.setdefault((function.file, function.outermost), []).append(function)
    return nested
