"""Builds the schema again and again, each time without what the compiler rejected."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence, Set

from attrs import Factory, evolve, frozen

from gamma_framework.cargo.messages import BuildOutput
from gamma_framework.decide.without_tests import NOT_COMPILED, UNGUARDABLE, before_running
from gamma_framework.instrument.blame import (
    Blame,
    allowed_lints,
    blame,
    compiled_conditions,
    linted,
    run_by_compiler,
)
from gamma_framework.instrument.builder import Builder
from gamma_framework.instrument.compile_errors import KnownErrors
from gamma_framework.instrument.compile_fail import evaluated_by_failing_doctests
from gamma_framework.instrument.entry_points import entry_point_patches
from gamma_framework.instrument.guard_plan import Function, plan_schema
from gamma_framework.instrument.positions import checked_lines
from gamma_framework.instrument.recursion import recursive_functions
from gamma_framework.instrument.render import Rendered, render
from gamma_framework.instrument.retained import Retained, Unit
from gamma_framework.instrument.watches import watches_of
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Status
from gamma_framework.model.infection import ProbeRule
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.text import Span, counted
from gamma_framework.model.traces import TracedFunction, Watch
from gamma_framework.model.trial import Activation
from gamma_framework.model.verdict import Verdict
from gamma_framework.process.slot import BuildCoverage


@frozen
class Guards:
    """How to run the mutants that are in a build. Each mapping is by mutant id."""

    activations: Mapping[str, Activation] = Factory(dict)
    unedited_copies: Mapping[str, Activation] = Factory(dict)
    """For a mutant whose arm moves code to another line: the same arm with no edit."""
    probe_rules: Mapping[str, ProbeRule] = Factory(dict)
    reached_at: Mapping[str, int] = Factory(dict)
    """For a mutant in a copy of its function: the site that shows which tests reach it."""
    rebuilt_if_undetected: frozenset[str] = frozenset()
    """The mutants that a `compile_fail` doctest may notice, which no guard can show."""
    traced_functions: Mapping[int, TracedFunction] = Factory(dict)
    """This and the next are by the number of a site."""
    watches: Mapping[int, Watch] = Factory(dict)

    def site_of(self, name: str) -> int:
        """The site whose coverage is this mutant's."""
        return self.reached_at.get(name, self.activations[name].site)

    def at(self, sites: Set[int]) -> list[str]:
        return [name for name in self.activations if self.site_of(name) in sites]


@frozen
class InstrumentedBuild:
    output: BuildOutput
    guards: Guards
    settled: Mapping[str, Verdict]
    """By id, the verdicts of the mutants that are not in the build."""
    site_count: int
    rounds: int
    retained: Retained

    def without(self, names: Collection[str]) -> "InstrumentedBuild":
        """These mutants are rebuilt, and their guards are never switched on."""
        unguardable = dict.fromkeys(names, UNGUARDABLE)
        kept = {name: at for name, at in self.guards.activations.items() if name not in unguardable}
        guards = evolve(self.guards, activations=kept)
        return evolve(self, guards=guards, settled={**self.settled, **unguardable})


class CompileLoop:
    def __init__(self, population: Population, tested: Collection[str], builder: Builder) -> None:
        """Puts guards in `population`, and builds the tests of the packages in `tested`."""
        settings, self.sources = builder.scope.settings, population.sources
        self.mutants = live = [mutant for mutant in population.mutants if not mutant.suppression]
        self._settled = _without_a_guard(population.mutants)
        self.driver = builder.prepare_guarded_copy(
            self.sources, {*tested, *(m.package for m in live)}
        )
        guarded, retained = [m for m in live if m.id not in self._settled], builder.retained()
        probing, siblings = not settings.tests.no_infection, population.with_siblings
        packages = builder.scope.project.packages
        old = {p.name for p in packages if any(t.edition == "2015" for t in p.targets)}
        others = list(builder.scratch.other_rust(self.sources))
        self._plan = plan_schema(guarded, self.sources, probing, retained, siblings, old, others)
        self._in_failing_doctests = evaluated_by_failing_doctests(
            () if settings.tests.no_doctests else self._plan.functions,
            self.sources,
            builder.scratch.root,
        )
        self._patches = {
            file: patches
            for file, source in self.sources.items()
            if guarded and (patches := list(entry_point_patches(source)))
        }
        self._build_coverage = BuildCoverage(self.driver.build_slot, self._plan.site_count)
        checked = checked_lines(self.sources, others)
        self._known_errors = KnownErrors.recall(self._plan, retained, checked)
        self._scratch = builder.scratch
        self._max_rounds = settings.build.rollback_rounds
        self._emit = builder.emit
        self._rounds = 0
        self._errors = 0

    def build(self) -> InstrumentedBuild:
        known_errors = self._known_errors
        rounds_left = self._max_rounds
        while rounds_left:
            files, build = self._build(self._plan.functions, known_errors.unselected)
            # A constant stops at the first function that it calls, so each may take a round.
            output = "".join(error.rendered for error in build.errors)
            rounds_left -= not run_by_compiler(output, filter(self._live, self._plan.functions))
            if not build.succeeded:
                known_errors.learn(
                    blame(build.errors, files, known_errors.without_probes) or self._bisect()
                )
            elif not known_errors.forget_outdated(stamp := build.stamp()):
                return self._finished(files, build, stamp)
        raise CampaignError(
            f"the mutants still do not compile after {counted(self._max_rounds, 'round')}",
            help="raise `--rollback-rounds`",
        )

    def build_original(self) -> BuildOutput:
        """Builds the code as the user wrote it, or says why that fails."""
        _, build = self._build((), {})
        if not build.succeeded:
            detail = "".join(error.rendered for error in build.errors if error.primary)
            raise CampaignError(
                "the tests do not compile, even with no mutant",
                detail=(detail or "".join(e.rendered for e in build.errors) + build.stderr).strip(),
                help="make `cargo test --no-run` pass; if it does, and the build needs a file "
                "that git ignores, pass `--copy-ignored`",
            )
        return build

    def keep_only_copies(self, sites: Set[int]) -> bool:
        """Takes every guard out of the functions that hold `sites`. Says whether any was there."""
        known_errors = self._known_errors
        if known_errors.drop_unselected():
            return True
        chosen = [
            function
            for function in self._plan.functions
            if not sites.isdisjoint(site.number for site in function.sites.values())
        ]
        guarded = {m.id for f in chosen for site in f.sites.values() for m in site.mutants}
        guarded -= known_errors.copied | known_errors.removed.keys()
        to_lose_probes = {
            f.number for f in chosen if any(site.elsewhere for site in f.sites.values())
        }
        to_lose_probes -= known_errors.without_probes
        known_errors.learn(Blame(suspects=guarded, without_probes=to_lose_probes))
        return bool(guarded or to_lose_probes)

    def leave_unguarded(self, sites: Set[int]) -> bool:
        """Puts back the functions that hold `sites` as they were written. Says if any changed.

        Each of their mutants then costs a build, so those that can fill a stack go first.
        """
        reached = [f for f in self._plan.functions if not sites.isdisjoint(f.numbers)]
        texts = {f: self.sources[f.file][f.span.start : f.span.end].decode() for f in reached}
        recursive = recursive_functions(texts.values())
        # A test that compiles code of its own can fail on a macro's guards, and reach none.
        in_macros = (function for function in self._plan.functions if function.body.in_macro_rule)
        choices = ([f for f in reached if texts[f] in recursive], reached, in_macros)
        return any(map(self._unguard, choices))

    def leave_evaluated_unguarded(self, output: str) -> bool:
        """The same for the functions that the compiler ran, if a test's `output` names any."""
        return self._unguard(run_by_compiler(output, self._plan.functions))

    def _unguard(self, functions: Iterable[Function]) -> bool:
        names = [name for function in functions for name in self._live(function)]
        self._known_errors.learn(Blame(removed=dict.fromkeys(names, UNGUARDABLE)))
        return bool(names)

    def _build(
        self, functions: Sequence[Function], unselected: Mapping[str, Mapping[Span, Unit]]
    ) -> tuple[dict[str, Rendered], BuildOutput]:
        by_file: dict[str, list[Function]] = {file: [] for file in unselected}
        patches = self._patches if functions else {}
        by_file |= {file: [] for file in patches}
        for function in functions:
            by_file.setdefault(function.file, []).append(function)
        placement, sources = self._known_errors.placement, self.sources
        files = {
            file: render(sources[file], own, placement, unselected.get(file), patches.get(file, ()))
            for file, own in by_file.items()
        }
        self._scratch.write({**sources, **{file: bytes(r.text) for file, r in files.items()}})
        self._rounds += 1
        arms = (arm.mutant for rendered in files.values() for arm in rendered.arms)
        count = sum(mutant.id in self._plan.wanted for mutant in arms if mutant)
        what = counted(count, "mutant") if count else "the original code"
        why = f", after {counted(self._errors, 'compile error')}" * bool(self._errors)
        self._emit(Status("Building", what + f" (round {self._rounds}{why})" * (self._rounds > 1)))
        build = self.driver.build()
        self._errors = sum(bool(error.primary) for error in build.errors)
        return files, build

    def _bisect(self) -> Blame:
        """The last resort, for errors in no instrumented function: finds one that causes them."""
        self.build_original()
        if self._known_errors.drop_unselected():
            return Blame()
        functions = [f for f in self._plan.functions if self._live(f)]

        def breaks(count: int) -> bool:
            files, build = self._build(functions[:count], {})
            return not (
                build.succeeded or blame(build.errors, files, self._known_errors.without_probes)
            )

        # The compiler may only have crashed, or been killed.
        if not functions or not breaks(len(functions)):
            return Blame()
        culprit = functions[bisect_left(range(1, len(functions)), True, key=breaks)]
        return Blame(removed=dict.fromkeys(self._live(culprit), UNGUARDABLE))

    def _live(self, function: Function) -> Sequence[str]:
        return [m.id for m in function.mutants if m.id not in self._known_errors.removed]

    def _finished(
        self, files: Mapping[str, Rendered], build: BuildOutput, stamp: str
    ) -> InstrumentedBuild:
        allowed = allowed_lints(self.sources.values())
        wanted = self._plan.wanted
        rejected = self._known_errors.removed | linted(build.diagnostics, files, allowed)
        settled = {name: verdict for name, verdict in rejected.items() if name in wanted}
        compiled = compiled_conditions(build.diagnostics, files)
        reached_at = {name: at for file in files.values() for name, at in file.reached_at.items()}
        activations: dict[str, Activation] = {}
        for arm in (arm for rendered in files.values() for arm in rendered.arms):
            if (mutant := arm.mutant) is None or mutant.id not in wanted:
                continue
            if mutant.conditions and (mutant.file, mutant.conditions) not in compiled:
                settled[mutant.id] = NOT_COMPILED
            elif mutant.id not in settled:
                activations[mutant.id] = arm.activation
        unedited_copies = {
            name: arm for file in files.values() for name, arm in file.unedited_copies.items()
        }
        probe_rules = {name: s for file in files.values() for name, s in file.probe_rules.items()}
        unedited_copies = {
            name: arm for name, arm in unedited_copies.items() if name in activations
        }
        finished = InstrumentedBuild(
            build,
            Guards(
                activations,
                unedited_copies,
                probe_rules,
                reached_at,
                self._in_failing_doctests,
                *watches_of(files, self.sources),
            ),
            {**settled, **self._settled},
            self._plan.site_count,
            self._rounds,
            self._known_errors.retain(files, stamp),
        )
        # Such a mutant changes what a build script leaves, or what goes into a program.
        return finished.without(finished.guards.at(self._build_coverage.sites()))


def _without_a_guard(mutants: Iterable[Mutant]) -> dict[str, Verdict]:
    return {
        mutant.id: before_running(mutant.suppression) if mutant.suppression else UNGUARDABLE
        for mutant in mutants
        if mutant.suppression or mutant.compile_time
    }
