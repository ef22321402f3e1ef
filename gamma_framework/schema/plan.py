"""Where each mutant's guard goes. Numbered once, so that a file changes only with its mutants."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from attrs import define, field, frozen

from gamma_framework.model.mutant import Mutant
from gamma_framework.model.text import Span
from gamma_framework.schema.additions import Addition, addition_of
from gamma_framework.schema.functions import Body, analyse, is_gated
from gamma_framework.schema.hosts import Shape, host_of, shape_of
from gamma_framework.schema.inference import may_lose_a_type
from gamma_framework.schema.probes import Probe, probe_of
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
    elsewhere: list[Mutant] = field(factory=list)
    """Mutants here that run in a copy of the body. The guard only shows who reaches them."""


@define(eq=False)
class Function:
    number: int
    file: str
    span: Span
    body: Body
    entry: Site
    """The guard at the top, each of whose arms is a whole body."""
    sites: dict[Span | str, Site] = field(factory=dict)

    @property
    def mutants(self) -> list[Mutant]:
        return [mutant for site in (self.entry, *self.sites.values()) for mutant in site.mutants]


@frozen
class Plan:
    functions: tuple[Function, ...]
    site_count: int
    sources: Mapping[str, bytes]


def plan_schema(
    mutants: Iterable[Mutant], sources: Mapping[str, bytes], probing: bool = True
) -> Plan:
    by_file: dict[str, list[Mutant]] = {}
    for mutant in mutants:
        by_file.setdefault(mutant.file, []).append(mutant)
    numbers = itertools.count()
    functions = [
        function
        for file, own in by_file.items()
        for function in _plan_file(file, sources[file], own, numbers, probing)
    ]
    return Plan(tuple(functions), next(numbers), sources)


def _plan_file(
    file: str, source: bytes, mutants: list[Mutant], numbers: Iterator[int], probing: bool
) -> Iterable[Function]:
    root, lines = parse(source), Lines(source)
    functions: dict[int, Function] = {}
    hosts: dict[Site, Node] = {}
    for mutant in mutants:
        node = root.innermost(mutant.span)
        item = next(above for above in node.ancestors() if above.type == "function_item")
        body = item["body"]
        if item.start not in functions:
            entry = Site(next(numbers), body.span, Shape.BLOCK, gated=True)
            functions[item.start] = Function(
                entry.number, file, item.span, analyse(item, lines), entry
            )
        function = functions[item.start]
        if addition := addition_of(mutant, node, function.body):
            at = Span(mutant.span.end, mutant.span.end)
            site = Site(next(numbers), at, Shape.OPERAND, is_gated(node, body), [mutant], addition)
            function.sites[mutant.id] = site
            continue
        host = host_of(node, body)
        if host is body or may_lose_a_type(mutant, node, function.body):
            function.entry.mutants.append(mutant)
            continue
        if host.span not in function.sites:
            site = Site(next(numbers), host.span, shape_of(host), is_gated(host, body))
            function.sites[host.span], hosts[site] = site, host
        if any(span.covers(mutant.span) for span in function.body.folded):
            function.entry.mutants.append(mutant)
            function.sites[host.span].elsewhere.append(mutant)
        else:
            function.sites[host.span].mutants.append(mutant)
    for site, host in hosts.items() if probing else ():
        site.probe = probe_of(host, site.mutants)
    return functions.values()
