"""Where each guard goes. A function keeps its numbers for as long as it is unchanged."""

import itertools
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from attrs import define, field, frozen

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.text import Span
from gamma_framework.ground.syntax.lines import Lines
from gamma_framework.ground.syntax.tree import Node, Trees
from gamma_framework.rust.instrument.additions import Addition, addition_of
from gamma_framework.rust.instrument.chains import Chains
from gamma_framework.rust.instrument.constant_graph import ConstantGraph
from gamma_framework.rust.instrument.constant_items import ConstItem, ItemFinder
from gamma_framework.rust.instrument.functions import Body, analyse, body_of, is_gated
from gamma_framework.rust.instrument.holders import Locator, outermost_of
from gamma_framework.rust.instrument.hosts import Shape, can_host, shape_of
from gamma_framework.rust.instrument.iterators import changes_an_iterators_type
from gamma_framework.rust.instrument.pieces import piece_around
from gamma_framework.rust.instrument.probes import Probe, probe_of
from gamma_framework.rust.instrument.recursion import ANY_MACRO, called_macros, recursive_macros
from gamma_framework.rust.instrument.retained import Retained, Unit, free_numbers, keys_of
from gamma_framework.rust.instrument.temporaries import needs_macro
from gamma_framework.rust.instrument.tracing import (
    ResultProbe,
    arithmetic_around,
    conditions_around,
    result_probe,
)

_SMALL_PIECE = 500
"""In bytes."""


@define(eq=False)
class Site:
    number: int
    span: Span
    shape: Shape
    gated: bool
    mutants: list[Mutant] = field(factory=list)
    addition: Addition | None = None
    probe: Probe | None = None
    macro: bool = False
    """Whether the guard is the runtime's `guard!`, which keeps temporaries, or a `match`."""
    arms_before: int = 0
    """The guards of a function's pieces share its number, so each has a range of arms."""
    stem: Span | None = None
    """The start of a long chain, which is evaluated before the guard and is in none of its arms."""
    value: "Site | None" = None
    """This and the next are as in `Watch`."""
    condition: "Site | None" = None
    traces_value: bool = False


@define(eq=False)
class Function:
    number: int
    file: str
    span: Span
    outermost: Span
    """Its own span, or that of the function in which it is nested."""
    body: Body
    entry: Site
    """The guard at the top, each of whose arms is a whole body."""
    sites: dict[Span | tuple[Span, Span] | str, Site] = field(factory=dict)
    traced: bool = False
    result: ResultProbe | None = None
    code: dict[str, Node] = field(factory=dict)
    """By mutant id, the code that its guard wraps."""
    isolated: dict[str, Node] = field(factory=dict)
    """By id, the pieces of the mutants that are known to need one."""
    joined: set[str] = field(factory=set)
    """The mutants that give an iterator another type, which `Either` joins to the original's."""
    item: ConstItem | None = None
    """The constant that it computes, or else the `const fn` or macro that it is."""

    @property
    def constant(self) -> ConstItem | None:
        return self.item if self.item and self.item.is_value else None

    @property
    def mutants(self) -> list[Mutant]:
        return [mutant for site in (self.entry, *self.sites.values()) for mutant in site.mutants]

    @property
    def numbers(self) -> list[int]:
        result = [self.result.site] if self.result else []
        return [self.entry.number, *result, *(site.number for site in self.sites.values())]


@frozen
class Plan:
    functions: tuple[Function, ...]
    site_count: int
    sources: Mapping[str, bytes]
    wanted: frozenset[str]
    """The ids of the mutants to judge. The others only keep a function's text as it was."""
    keys: Mapping[str, Mapping[Span, str]]
    units: Mapping[str, Mapping[Span, Unit]]
    """By file, what is left of the last schema."""
    unselected: Mapping[str, Mapping[Span, Unit]]
    """Those of `units` that stay in the build with no mutant to judge."""


def plan_schema(
    mutants: Sequence[Mutant],
    sources: Mapping[str, bytes],
    probing: bool = True,
    retained: Retained | None = None,
    with_siblings: Sequence[Mutant] | None = None,
    of_edition_2015: Collection[str] = (),
    constants: ConstantGraph | None = None,
    trees: Trees | None = None,
) -> Plan:
    """`with_siblings` has all the mutants of their functions. With it, the last schema is kept.

    `of_edition_2015` names packages. `trees` has the files of `sources` and of `constants`.
    """
    retained, constants = retained or Retained(), constants or ConstantGraph()
    trees = Trees(sources) if trees is None else trees
    items = ItemFinder(constants.items.values())
    wanted = frozenset(mutant.id for mutant in mutants)
    by_file: dict[str, list[Mutant]] = {}
    for mutant in mutants if with_siblings is None else with_siblings:
        if not (mutant.compile_time or mutant.is_between_items) or mutant.id in wanted:
            by_file.setdefault(mutant.file, []).append(mutant)
    recomputed: dict[str, list[ConstItem]] = {}
    for item in sorted(
        map(constants.items.__getitem__, constants.recomputed), key=lambda i: i.span
    ):
        recomputed.setdefault(item.file, []).append(item)
    kept = () if with_siblings is None else retained.units.keys() & trees.texts.keys()
    roots = {file: trees[file] for file in sorted({*by_file, *recomputed, *kept})}
    keys = {file: keys_of(root) for file, root in roots.items()}
    units = {file: retained.locate(file, keys[file]) for file in roots}
    free = free_numbers(unit for own in units.values() for unit in own.values())
    macros = _Macros(sources.values())
    functions: list[Function] = []
    unselected: dict[str, dict[Span, Unit]] = {}
    for file, root in roots.items():
        holders = _holders(units[file], by_file.get(file, ()))
        active = {at: units[file][at] for name, at in holders.items() if name in wanted}
        for item in recomputed.get(file, ()):
            active |= {at: unit for at, unit in units[file].items() if at.covers(item.span)}
        built = {(at, name) for at, unit in active.items() for name in unit.mutants}
        own = [
            m for m in by_file.get(file, ()) if m.id in wanted or (holders.get(m.id), m.id) in built
        ]
        numbers = {
            span: itertools.chain(sorted(unit.numbers), free) for span, unit in active.items()
        }
        # In the 2015 edition `::` is the crate's own root. In the others it needs no prelude.
        crate = "::__gamma_rt" if own and own[0].package not in of_edition_2015 else "__gamma_rt"
        planner = _FilePlanner(
            file, root, defaultdict(lambda: free, numbers), crate, macros, probing
        )
        for function in planner.plan(own, recomputed.get(file, ())):
            if function.body.runtime.constant and (own_item := items.around(file, function.span)):
                # A function inside a constant's value is not that value.
                function.item = (
                    own_item if not own_item.is_value or own_item.span == function.span else None
                )
            functions.append(function)
        if with_siblings is not None:
            unselected[file] = {s: unit for s, unit in units[file].items() if s not in active}
    used = [number for function in functions for number in function.numbers]
    used += [max(unit.numbers) for own in unselected.values() for unit in own.values()]
    return Plan(
        tuple(functions), max(used, default=0) + 1, trees.texts, wanted, keys, units, unselected
    )


def _holders(functions: Iterable[Span], mutants: Iterable[Mutant]) -> dict[str, Span]:
    spans = list(functions)
    found = ((bisect_right(spans, m.span.start, key=lambda s: s.start), m) for m in mutants)
    return {m.id: spans[n - 1] for n, m in found if n and spans[n - 1].covers(m.span)}


@define(slots=False)
class _Macros:
    """What the whole workspace shows of its macros. Few plans need it."""

    _sources: Collection[bytes]

    @cached_property
    def recursive(self) -> set[str]:
        return recursive_macros(self._sources)


class _FilePlanner:
    def __init__(
        self,
        file: str,
        root: Node,
        numbering: Mapping[Span, Iterator[int]],
        extern_crate: str,
        macros: _Macros,
        probing: bool,
    ) -> None:
        self._probing = probing
        self._file = file
        self._root = root
        self._locator = Locator(root)
        self._lines = Lines(root.source)
        self._numbering = numbering
        self._extern_crate = extern_crate
        self._macros = macros
        self._functions: dict[Node, Function] = {}
        self._hosts: dict[Site, tuple[Node, Function]] = {}
        self._chains = Chains()

    def plan(self, mutants: Iterable[Mutant], constants: Iterable[ConstItem]) -> Iterable[Function]:
        for mutant in mutants:
            self._place(mutant)
        for constant in constants:
            self._function(self._root.innermost(constant.span))
        probed: dict[Node, Site] = {}
        for site, (host, function) in self._hosts.items():
            site.macro = needs_macro(host, site.mutants)
            if function.traced and not site.stem:
                site.probe, probed[host] = probe_of(host, site.mutants), site
        for host, site in probed.items():
            site.condition = _first_traced(conditions_around(host), probed)
            site.value = _first_traced(arithmetic_around(host), probed) or site.condition
        return self._functions.values()

    def _function(self, holder: Node) -> Function:
        if holder not in self._functions:
            outermost = outermost_of(holder).span
            body = analyse(holder, self._lines, self._extern_crate, self._can_repeat(holder))
            numbers, runtime = self._numbering[outermost], body.runtime
            entry = Site(next(numbers), body.span, Shape.BLOCK, gated=True)
            function = Function(entry.number, self._file, holder.span, outermost, body, entry)
            # A probe must know that its operands do nothing, which a `$name` does not show.
            if self._probing and runtime.declared and not (runtime.constant or body.in_macro_rule):
                function.traced, function.result = True, result_probe(holder, body, numbers)
            self._functions[holder] = function
        return self._functions[holder]

    def _can_repeat(self, code: Node) -> bool:
        """In a macro that calls itself, the arms would multiply at every level."""
        if not code.parsed.shift or not any(n.type == "macro_rule" for n in code.ancestors()):
            return True
        return called_macros(code.text).isdisjoint({ANY_MACRO, *self._macros.recursive})

    def _place(self, mutant: Mutant) -> None:
        node, holder, call = self._locator.locate(mutant)
        function, body = self._function(holder), body_of(holder)
        numbers, runtime = self._numbering[function.outermost], function.body.runtime
        if not call and (addition := addition_of(mutant, node, function.body)):
            at, gated = Span(mutant.span.end, mutant.span.end), is_gated(node, body)
            site = Site(next(numbers), at, Shape.OPERAND, gated and runtime.declared, [mutant])
            site.addition = addition
            function.sites[mutant.id], function.code[mutant.id] = site, node
            return
        host, stem = self._chains.place(mutant, call or node, body)
        function.code[mutant.id] = host
        needs_copy = host is body and (
            runtime.declared or not (mutant.compile_time or can_host(host))
        )
        if needs_copy or not self._can_repeat(host):
            function.entry.mutants.append(mutant)
            return
        key = (host.span, stem.span) if stem else host.span
        if key not in function.sites:
            gated = runtime.declared and is_gated(host, body)
            site = Site(next(numbers), host.span, shape_of(host), gated)
            site.stem = stem.span if stem else None
            function.sites[key], self._hosts[site] = site, (host, function)
        function.sites[key].mutants.append(mutant)
        if changes_an_iterators_type(mutant, node, host):
            piece = piece_around(host.parent or host, function.body)
            if piece.end - piece.start > _SMALL_PIECE and not stem:
                function.joined.add(mutant.id)
            else:
                function.isolated[mutant.id] = piece


def _first_traced(nodes: Iterable[Node], sites: Mapping[Node, Site]) -> Site | None:
    """The site of the first node that has one, which now traces its value."""
    if site := next((sites[node] for node in nodes if node in sites), None):
        site.traces_value = True
    return site
