"""From a population to a docket: the schema, its build, and the baseline."""

from collections.abc import Sequence

from attrs import evolve

from gamma_framework.baseline import source_signs
from gamma_framework.baseline.measure import BaselineRunner, MeasuredBuild
from gamma_framework.baseline.suites import SuiteCollector
from gamma_framework.cargo.driver import Driver
from gamma_framework.config.options import size_of
from gamma_framework.discovery.judging_tests import absent_judges
from gamma_framework.instrument.blame import UNGUARDABLE
from gamma_framework.instrument.compile_errors import KnownErrors
from gamma_framework.instrument.compile_loop import CompileLoop
from gamma_framework.instrument.guard_plan import plan_schema
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.report import Statistics
from gamma_framework.model.trial import Launch, Limits
from gamma_framework.model.verdict import ignored
from gamma_framework.pipeline.rebuilding import Rebuilder
from gamma_framework.pipeline.stopwatch import Stopwatch
from gamma_framework.plan.run_plan import BACKUP, RunPlan, StoredBuildSettings, StoredSettings
from gamma_framework.process.parallel import in_background
from gamma_framework.store.documents import fingerprint
from gamma_framework.trials.isolation import IsolationPolicy

_BASELINE_SECONDS = 3600


def prepare(
    population: Population, packages: Sequence[str], rebuilder: Rebuilder, watch: Stopwatch
) -> RunPlan:
    """The tests of `packages` judge."""
    live = [mutant for mutant in population.mutants if not mutant.suppression]
    lane = rebuilder.settings.build.rebuild_lane
    unguarded = {m.id: UNGUARDABLE for m in live if m.compile_time or (lane and m.in_proc_macro)}
    guarded = [mutant for mutant in live if mutant.id not in unguarded]
    driver = rebuilder.builder.fill(population.sources, {*packages, *(m.package for m in live)})
    compile_loop = _compile_loop(guarded, population, driver, rebuilder)
    rebuilder.runners.warm_up(Launch((str(driver.wrapper),), str(driver.root), {}))
    in_background(rebuilder.discovery.registry.preload)
    prepared = compile_loop.converge()
    watch.lap("build")

    baseline_runner = _baseline_runner(
        compile_loop, population, frozenset(packages), driver, rebuilder
    )
    measured = baseline_runner.calibrate(prepared)
    rebuilder.builder.retain(measured.prepared.retained)
    watch.lap("baseline")

    plan = _plan(population, baseline_runner, measured, rebuilder, watch)
    return evolve(plan, settled={**plan.settled, **unguarded})


def _compile_loop(
    mutants: Sequence[Mutant], population: Population, driver: Driver, rebuilder: Rebuilder
) -> CompileLoop:
    settings, builder = rebuilder.settings, rebuilder.builder
    retained, probing = builder.retained(), not settings.tests.no_infection
    plan = plan_schema(mutants, population.sources, probing, retained, population.vicinity)
    known_errors, rounds = KnownErrors.recall(plan, retained), settings.build.rollback_rounds
    return CompileLoop(known_errors, builder.scratch, driver, rounds, rebuilder.emit)


def _baseline_runner(
    compile_loop: CompileLoop,
    population: Population,
    sitting: frozenset[str],
    driver: Driver,
    rebuilder: Rebuilder,
) -> BaselineRunner:
    discovery, tests, emit = rebuilder.discovery, rebuilder.settings.tests, rebuilder.emit
    runners, builder = rebuilder.runners, rebuilder.builder
    scratch, cache = builder.scratch, builder.cache
    isolation = IsolationPolicy(emit, tests.capacities)
    folder, warn = cache / "suites", isolation.note
    collector = SuiteCollector(
        runners.harnesses, discovery.judging_tests, sitting, tests, scratch, driver, folder, warn
    )
    code = source_signs.without_comments(population.sources.values())
    collector = evolve(collector, mutated_code_has_state=source_signs.has_state(code))
    ceiling = rebuilder.settings.memory.baseline_memory_limit
    limits = Limits(wall=_BASELINE_SECONDS, memory=size_of(ceiling) if ceiling else None)
    return BaselineRunner(
        compile_loop,
        collector,
        runners,
        isolation,
        limits,
        cache / BACKUP,
        discovery.artifacts,
        emit,
    )


def _plan(
    population: Population,
    baseline_runner: BaselineRunner,
    measured: MeasuredBuild,
    rebuilder: Rebuilder,
    watch: Stopwatch,
) -> RunPlan:
    discovery, settings, mutants = rebuilder.discovery, rebuilder.settings, population.mutants
    runners, isolation, judging_tests = (
        baseline_runner.runners,
        baseline_runner.isolation,
        discovery.judging_tests,
    )
    prepared, baseline = measured.prepared, measured.baseline
    peak = max((case.memory for case in baseline.cases), default=0)
    statistics = Statistics(
        watch.phases,
        prepared.rounds,
        measured.launches,
        peak_memory=0 if runners.memory == "off" else peak,
        ignored_tests=measured.ignored_tests,
    )
    draft = discovery.draft(population)
    building = StoredBuildSettings(
        discovery.members,
        str(discovery.project.folder),
        settings.features,
        settings.build,
        settings.cache.copy_ignored,
    )
    tests = evolve(
        settings.tests, allow_write=tuple(p.resolve() for p in settings.tests.allow_write)
    )
    return RunPlan(
        terms=StoredSettings(
            tests, settings.memory, settings.plugins, settings.plugin_options, building
        ),
        draft=evolve(draft, statistics=statistics, notes=(*draft.notes, *isolation.notes)),
        mutants=mutants,
        settled={
            **prepared.settled,
            **{m.id: ignored(m.suppression) for m in mutants if m.suppression},
        },
        activations=prepared.activations,
        controls=prepared.controls,
        sensors=prepared.sensors,
        reached_at=prepared.reached_at,
        groups=tuple(measured.groups),
        baseline=baseline,
        solitary=tuple(sorted(isolation.solitary)),
        fickle=tuple(sorted(isolation.fickle)),
        shared_jury=judging_tests.shared,
        hints=dict(absent_judges(discovery.project, judging_tests)),
        executables=_executables(measured, baseline_runner.collector),
        watched=tuple(map(str, measured.watch.roots)),
        entries=measured.watch.entries,
        flaky=tuple(sorted(isolation.flaky)),
        needs=tuple(isolation.needs.items()),
        writes=runners.write_rules.known,
        packages=tuple(sorted(baseline_runner.collector.sitting)),
        users={
            p.name: tuple(sorted(discovery.project.dependents([p.name])))
            for p in discovery.packages
        },
    )


def _executables(measured: MeasuredBuild, collector: SuiteCollector) -> dict[str, str]:
    built = (path for artifact in measured.prepared.build.artifacts for path in artifact.programs)
    kept = (str(path) for path in collector.folder.rglob("*") if path.is_file())
    return {path: fingerprint(path) for path in (*built, *kept)}
