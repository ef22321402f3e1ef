"""A schema that has compiled, and how to run its mutants."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from functools import partial

from attrs import Factory, evolve, frozen

from gamma_framework.ground.model.infection import ProbeRule
from gamma_framework.ground.model.traces import TracedFunction, Watch
from gamma_framework.ground.model.trial import Activation
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.ground.model.without_tests import NOT_COMPILED, UNGUARDABLE
from gamma_framework.rust.cargo.messages import BuildOutput
from gamma_framework.rust.instrument.constant_graph import ConstantGraph
from gamma_framework.rust.instrument.guard_plan import Function, Plan
from gamma_framework.rust.instrument.lints import compiled_conditions
from gamma_framework.rust.instrument.rendered import Rendered
from gamma_framework.rust.instrument.retained import Retained
from gamma_framework.rust.instrument.watches import watches_of


@frozen
class Guards:
    """How to run the mutants that are in a build. Each mapping is by mutant id."""

    activations: Mapping[str, Activation] = Factory(dict)
    unedited_copies: Mapping[str, Activation] = Factory(dict)
    """For a mutant whose arm moves code to another line: the same arm with no edit."""
    probe_rules: Mapping[str, ProbeRule] = Factory(dict)
    reached_at: Mapping[str, int] = Factory(dict)
    """For a mutant in a copy of a piece of its function: the site that shows who reaches it."""
    rebuilt_if_undetected: frozenset[str] = frozenset()
    """The mutants that the compiler may evaluate for a doctest, which no guard can show."""
    traced_functions: Mapping[int, TracedFunction] = Factory(dict)
    """This and the next are by the number of a site."""
    watches: Mapping[int, Watch] = Factory(dict)
    run_by_compiler: frozenset[int] = frozenset()
    """The numbers of the functions that constants use."""

    def site_of(self, name: str) -> int:
        """The site whose coverage is this mutant's."""
        return self.reached_at.get(name, self.activations[name].site)

    def at(self, sites: Set[int]) -> list[str]:
        return [name for name in self.activations if self.site_of(name) in sites]


@frozen
class Constants:
    """The constants that are computed again at run time, each given by its site."""

    mutants: Mapping[int, Callable[[], Collection[str]]] = Factory(dict)
    """Lists the ids of the mutants that can change each."""
    fixed: Collection[int] = ()
    """Those whose values the compiler needs, as for a type."""
    exposed: Collection[int] = ()
    """Those whose original values a doctest or an example may see."""
    to_evaluate: frozenset[str] = frozenset()
    """The ids of the mutants that may make a constant fail, or change a fixed or exposed one."""


@frozen
class InstrumentedBuild:
    output: BuildOutput
    guards: Guards
    settled: Mapping[str, Verdict]
    """By id, the verdicts of the mutants that are not in the build."""
    site_count: int
    rounds: int
    retained: Retained
    constants: Constants

    def without(self, names: Collection[str]) -> "InstrumentedBuild":
        """These mutants are rebuilt."""
        return self.settling(dict.fromkeys(names, UNGUARDABLE))

    def settling(self, verdicts: Mapping[str, Verdict]) -> "InstrumentedBuild":
        """The guards of these mutants are never switched on."""
        kept = {name: at for name, at in self.guards.activations.items() if name not in verdicts}
        guards = evolve(self.guards, activations=kept)
        return evolve(self, guards=guards, settled={**self.settled, **verdicts})


def guards_of(
    plan: Plan, files: Mapping[str, Rendered], output: BuildOutput, rejected: Mapping[str, Verdict]
) -> tuple[Guards, dict[str, Verdict]]:
    """Also gives the verdicts of the wanted mutants that have no guard."""
    settled = {name: verdict for name, verdict in rejected.items() if name in plan.wanted}
    compiled = compiled_conditions(output.diagnostics, files)
    activations: dict[str, Activation] = {}
    for arm in (arm for rendered in files.values() for arm in rendered.arms):
        if (mutant := arm.mutant) is None or mutant.id not in plan.wanted:
            continue
        if mutant.conditions and (mutant.file, mutant.conditions) not in compiled:
            settled[mutant.id] = NOT_COMPILED
        elif mutant.id not in settled:
            activations[mutant.id] = arm.activation
    controls = (entry for file in files.values() for entry in file.unedited_copies.items())
    traced, watches = watches_of(files, plan.sources)
    guards = Guards(
        activations,
        {name: arm for name, arm in controls if name in activations},
        {name: rule for file in files.values() for name, rule in file.probe_rules.items()},
        {name: at for file in files.values() for name, at in file.reached_at.items()},
        traced_functions=traced,
        watches=watches,
    )
    return guards, settled


def constants_of(
    functions: Sequence[Function], graph: ConstantGraph
) -> tuple[Constants, frozenset[str]]:
    """Also gives the mutants of the functions that a doctest's own constants may use."""
    by_item: dict[int, list[Function]] = {}
    for function in functions:
        if function.item:
            by_item.setdefault(function.item.id, []).append(function)

    def mutants(items: Collection[int]) -> frozenset[str]:
        return frozenset(name for n in items for f in by_item.get(n, ()) for name in f.code)

    def behind(item: int) -> frozenset[str]:
        return mutants(graph.behind([item]))

    sites = {item: by_item[item][0].number for item in graph.recomputed & by_item.keys()}
    constants = Constants(
        {site: partial(behind, item) for item, site in sites.items()},
        [sites[item] for item in graph.fixed & sites.keys()],
        [sites[item] for item in graph.exposed & sites.keys()],
        mutants(graph.needing_evaluation),
    )
    return constants, mutants(graph.exposed & graph.evaluated)
