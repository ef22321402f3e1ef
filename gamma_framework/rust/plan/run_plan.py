"""All that is needed to judge the mutants. It is stored, and `--resume-testing` starts from it."""

from collections.abc import Mapping, Sequence

from attrs import Factory, evolve, frozen

from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.results import RunDescription, StageResults
from gamma_framework.ground.model.verdict import Verdict
from gamma_framework.ground.model.without_tests import UNGUARDABLE
from gamma_framework.ground.settings.options import BuildOptions, Features, Memory, Plugins, Tests
from gamma_framework.rust.baseline.measure import MeasuredTests
from gamma_framework.rust.discovery.packages import Members
from gamma_framework.rust.discovery.scope import BuildScope
from gamma_framework.rust.instrument.build import Guards, InstrumentedBuild


@frozen
class StoredBuildSettings:
    """With these, a resumed campaign builds what it built before."""

    members: Members
    folder: str
    """Where Cargo ran."""
    features: Features
    build: BuildOptions
    copy_ignored: bool


@frozen
class StoredSettings:
    """The settings that can change a verdict."""

    tests: Tests
    memory: Memory
    plugins: Plugins
    plugin_options: Mapping[str, Mapping[str, object]]
    building: StoredBuildSettings | None = None
    """`None` in a plan of format 1."""


@frozen
class JudgingScope:
    """Which packages' tests judge which mutants."""

    shared: bool
    """Whether a package's tests may judge the mutants of other packages."""
    users: Mapping[str, tuple[str, ...]]
    """By package, those whose tests link it."""
    later_package_sets: tuple[tuple[str, ...], ...]
    """Sets of packages whose tests are built and run only if some mutants remain."""


@frozen
class RunPlan:
    settings: StoredSettings
    description: RunDescription
    mutants: tuple[Mutant, ...]
    scope: JudgingScope
    guards: Guards = Guards()
    tests: MeasuredTests = MeasuredTests()
    known: StageResults = StageResults()
    """What earlier stages found. A mutant with no verdict there and no guard needs a build."""
    earlier_verdicts: Mapping[str, Verdict] = Factory(dict)
    """By id, what earlier package sets gave the mutants that are tried again."""

    @property
    def has_build(self) -> bool:
        return bool(self.tests.watched)


def empty_plan(
    mutants: tuple[Mutant, ...],
    description: RunDescription,
    scope: BuildScope,
    later_package_sets: Sequence[tuple[str, ...]],
    known: StageResults,
) -> RunPlan:
    """With no build and no tests yet."""
    project, settings = scope.project, scope.settings
    options = settings.features, settings.build, settings.cache.copy_ignored
    building = StoredBuildSettings(scope.members, str(project.folder), *options)
    writable = tuple(path.resolve() for path in settings.tests.allow_write)
    tests = evolve(settings.tests, allow_write=writable)
    stored = StoredSettings(
        tests, settings.memory, settings.plugins, settings.plugin_options, building
    )
    users = {name: tuple(sorted(project.dependents([name]))) for name in scope.members.mutated}
    judging = JudgingScope(scope.judging_tests.shared, users, tuple(later_package_sets))
    return RunPlan(stored, description, mutants, judging, known=known)


def with_build(
    plan: RunPlan,
    mutants: Sequence[Mutant],
    build: InstrumentedBuild,
    tests: MeasuredTests,
    found: StageResults,
) -> RunPlan:
    """Adds a build and its tests. Any verdicts of `mutants` move to `earlier_verdicts`."""
    kept = dict(plan.known.verdicts)
    earlier = {mutant.id: kept.pop(mutant.id) for mutant in mutants if mutant.id in kept}
    settled = {name: v for name, v in build.settled.items() if v != UNGUARDABLE}
    known = evolve(plan.known, verdicts={**kept, **settled}) + found
    return evolve(plan, guards=build.guards, tests=tests, known=known, earlier_verdicts=earlier)


def between_package_sets(
    plan: RunPlan, known: StageResults, later_package_sets: Sequence[tuple[str, ...]]
) -> RunPlan:
    """With no build, and a verdict for every mutant."""
    scope = evolve(plan.scope, later_package_sets=tuple(later_package_sets))
    return RunPlan(plan.settings, plan.description, plan.mutants, scope, known=known)
