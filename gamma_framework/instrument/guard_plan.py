"""Where each guard goes. A function keeps its numbers for as long as it is unchanged."""

import itertools
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import define, field, frozen

from gamma_framework.instrument.additions import Addition, addition_of
from gamma_framework.instrument.chains import Chains
from gamma_framework.instrument.functions import Body, analyse, is_gated
from gamma_framework.instrument.hosts import Shape, shape_of
from gamma_framework.instrument.inference import changes_an_iterators_type, may_lose_a_type
from gamma_framework.instrument.probes import Probe, probe_of
from gamma_framework.instrument.retained import Retained, Unit, free_numbers, keys_of
from gamma_framework.instrument.temporaries import needs_macro
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.text import Span
from gamma_framework.syntax.lines import Lines
from gamma_framework.syntax.tree import Node, parse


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
    elsewhere: list[Mutant] = field(factory=list)
    """Mutants here that run in a copy of the body. The guard only shows who reaches them."""
    stem: Span | None = None
    """The start of a long chain, which is evaluated before the guard and is in none of its arms."""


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

    @property
    def mutants(self) -> list[Mutant]:
        return [mutant for site in (self.entry, *self.sites.values()) for mutant in site.mutants]

    @property
    def numbers(self) -> list[int]:
        return [site.number for site in (self.entry, *self.sites.values())]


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
) -> Plan:
    """`with_siblings` has all the mutants of their functions. With it, the last schema is kept."""
    retained = retained or Retained()
    wanted = frozenset(mutant.id for mutant in mutants)
    by_file: dict[str, list[Mutant]] = {}
    for mutant in mutants if with_siblings is None else with_siblings:
        by_file.setdefault(mutant.file, []).append(mutant)
    files = {*by_file, *(() if with_siblings is None else retained.units.keys() & sources.keys())}
    roots = {file: parse(sources[file]) for file in sorted(files)}
    keys = {file: keys_of(root) for file, root in roots.items()}
    units = {file: retained.locate(file, keys[file]) for file in roots}
    free = free_numbers(unit for own in units.values() for unit in own.values())
    functions: list[Function] = []
    unselected: dict[str, dict[Span, Unit]] = {}
    for file, root in roots.items():
        holders = _holders(units[file], by_file.get(file, ()))
        active = {at: units[file][at] for name, at in holders.items() if name in wanted}
        built = {(at, name) for at, unit in active.items() for name in unit.mutants}
        own = [
            m for m in by_file.get(file, ()) if m.id in wanted or (holders.get(m.id), m.id) in built
        ]
        numbers = {
            span: itertools.chain(sorted(unit.numbers), free) for span, unit in active.items()
        }
        functions += _plan_file(file, root, own, defaultdict(lambda: free, numbers), probing)
        if with_siblings is not None:
            unselected[file] = {s: unit for s, unit in units[file].items() if s not in active}
    used = [number for function in functions for number in function.numbers]
    used += [max(unit.numbers) for own in unselected.values() for unit in own.values()]
    return Plan(
        tuple(functions), max(used, default=0) + 1, sources, wanted, keys, units, unselected
    )


def _holders(functions: Iterable[Span], mutants: Iterable[Mutant]) -> dict[str, Span]:
    spans = list(functions)
    found = ((bisect_right(spans, m.span.start, key=lambda s: s.start), m) for m in mutants)
    return {m.id: spans[n - 1] for n, m in found if n and spans[n - 1].covers(m.span)}


def _innermost(near: Node, span: Span) -> Node:
    """Searches from the last mutant's node, since the root of a long chain is far above."""
    while near.parent and not (span.start < span.end and near.span.covers(span)):
        near = near.parent
    return near.innermost(span)


def _plan_file(
    file: str,
    root: Node,
    mutants: list[Mutant],
    numbering: Mapping[Span, Iterator[int]],
    probing: bool,
) -> Iterable[Function]:
    lines = Lines(root.source)
    functions: dict[int, Function] = {}
    hosts: dict[Site, Node] = {}
    chains, node = Chains(), root
    for mutant in mutants:
        node = _innermost(node, mutant.span)
        items = [above for above in node.ancestors() if above.type == "function_item"]
        item, outermost = items[0], items[-1].span
        body, numbers = item["body"], numbering[outermost]
        if item.start not in functions:
            entry = Site(next(numbers), body.span, Shape.BLOCK, gated=True)
            functions[item.start] = Function(
                entry.number, file, item.span, outermost, analyse(item, lines), entry
            )
        function = functions[item.start]
        if addition := addition_of(mutant, node, function.body):
            at = Span(mutant.span.end, mutant.span.end)
            site = Site(next(numbers), at, Shape.OPERAND, is_gated(node, body), [mutant], addition)
            function.sites[mutant.id] = site
            continue
        host, stem = chains.place(mutant, node, body)
        if host is body or may_lose_a_type(mutant, node, function.body):
            function.entry.mutants.append(mutant)
            continue
        key = (host.span, stem.span) if stem else host.span
        if key not in function.sites:
            site = Site(next(numbers), host.span, shape_of(host), is_gated(host, body))
            site.stem = stem.span if stem else None
            function.sites[key], hosts[site] = site, host
        folded = any(span.covers(mutant.span) for span in function.body.folded)
        if folded or changes_an_iterators_type(mutant, node, host):
            function.entry.mutants.append(mutant)
            function.sites[key].elsewhere.append(mutant)
        else:
            function.sites[key].mutants.append(mutant)
    for site, host in hosts.items():
        site.probe = probe_of(host, site.mutants) if probing and not site.stem else None
        site.macro = needs_macro(host, site.mutants)
    return functions.values()
