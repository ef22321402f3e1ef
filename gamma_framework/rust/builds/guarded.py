"""The build that holds every guard, with the suites that replay its proc macros."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.api import RemoteExecutor
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.judging.cases import Case
from gamma_framework.judging.effects import Tracing
from gamma_framework.judging.killer_hints import KillerHints
from gamma_framework.judging.mutant_plan import MutantPlan
from gamma_framework.judging.related_tests import RelatedTests
from gamma_framework.judging.runners import Runners
from gamma_framework.judging.suite_state import SuiteState
from gamma_framework.rust.baseline import expansions
from gamma_framework.rust.baseline.measure import restored_tree
from gamma_framework.rust.builds.packed_build import PackedBuild
from gamma_framework.rust.plan.run_plan import RunPlan

_WORTH_GUESSING_SECONDS = 0.02
_CONTEXT_BYTES = 70


class GuardedSuites:
    def __init__(self, plan: RunPlan, cache: Path, killer_hints: KillerHints) -> None:
        self._plan, self._cache, self._killer_hints = plan, cache, killer_hints
        runnables, baseline = plan.tests.runnables, plan.tests.baseline
        usual = [own for own in runnables if own.harness_name != expansions.HARNESS]
        self.tree = restored_tree(plan.tests, cache)
        self.suites = SuiteState(baseline, usual)
        self.tests = {case.id: case.runnable.suite.file for case in baseline.every_case()}
        killer_hints.add_tests(self.tests)
        self._related = RelatedTests(baseline)
        self._reaching = functools.cache(self._find_reaching)
        self._varying = functools.cache(self._find_varying)

    def ship(self, executor: RemoteExecutor, runners: Runners) -> None:
        programs = self._plan.tests.executables
        packed = PackedBuild.of(self._cache, self.tree, programs, runners.budgets)
        executor.ship(evolve(packed, allows_unprotected=runners.local.rules.allows_unprotected))

    def plan_of(self, mutant: Mutant) -> MutantPlan:
        guards, name = self._plan.guards, mutant.id
        plain = MutantPlan.of(mutant, self._plan.scope.shared)
        if (at := guards.activations.get(name)) is None:
            return plain
        cases, varying = self.reaching(mutant), self._varying(mutant.package)
        if name in guards.rebuilt_if_undetected:
            # A doctest would meet the original beside the mutant, so its failure proves nothing.
            cases, varying = ([c for c in own if c.runnable.executable] for own in (cases, varying))
        function, returns = guards.traced_functions.get(at.function), "return" in mutant.replacement
        return evolve(
            plain,
            activation=at,
            cases=cases,
            varying_tests=varying,
            probe_rule=guards.probe_rules.get(name),
            killer_hints=self._hints(mutant, at.site, cases),
            unedited_copy=guards.unedited_copies.get(name),
            tracing=Tracing(at.function, function, guards.watches[at.site], returns)
            if function
            else None,
            rebuilt_if_undetected=name in guards.rebuilt_if_undetected,
            plain_tests=self._plan.tests.left_out,
        )

    def needs_no_trial(self, mutant: Mutant) -> bool:
        return not (self.reaching(mutant) or self._varying(mutant.package))

    def _hints(self, mutant: Mutant, site: int, cases: Sequence[Case]) -> Mapping[CaseId, float]:
        known = self._killer_hints.of(mutant)
        if len(cases) < 2 or sum(case.cpu for case in cases) < _WORTH_GUESSING_SECONDS:
            return known
        source, start = self._plan.description.sources.get(mutant.file, b""), mutant.span.start
        code = source[max(0, start - _CONTEXT_BYTES) : start + _CONTEXT_BYTES]
        words = f"{mutant.item_path} {code.decode(errors='ignore')}"
        return {**self._related.of(site, words), **known}

    def reaching(self, mutant: Mutant) -> Sequence[Case]:
        return self._reaching(self._plan.guards.site_of(mutant.id), mutant.package)

    def _allowed(self, cases: Sequence[Case], package: str) -> list[Case]:
        return [case for case in cases if self._plan.scope.shared or case.id.package == package]

    def _find_reaching(self, site: int, package: str) -> list[Case]:
        return self._allowed(self._plan.tests.baseline.reach.get(site, ()), package)

    def _find_varying(self, package: str) -> list[Case]:
        scope, unstable = self._plan.scope, self._plan.tests.baseline.unstable
        cases = self._allowed([case for case in unstable if not case.sampled], package)
        if not scope.shared or package not in scope.users:
            return cases
        # A test that does not link the package can reach it only through another program.
        return [c for c in cases if c.id.package in scope.users[package] or c.runs_programs]
