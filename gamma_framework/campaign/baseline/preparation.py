"""From a population to a docket: the schema, its build, and the baseline."""

from collections.abc import Sequence

from attrs import evolve

from gamma_framework.build.blame import UNGUARDABLE
from gamma_framework.build.converge import Converger
from gamma_framework.build.lessons import Lessons
from gamma_framework.campaign.baseline.calibration import Calibrated, Calibrator
from gamma_framework.campaign.baseline.docket import BACKUP, BuildTerms, Docket, Terms
from gamma_framework.campaign.equipment import source_signs
from gamma_framework.campaign.equipment.suites import Roll
from gamma_framework.campaign.population.jury import absent_judges
from gamma_framework.campaign.rebuild.rebuilding import Rebuilder
from gamma_framework.campaign.settings.options import size_of
from gamma_framework.campaign.stopwatch import Stopwatch
from gamma_framework.cargo.driver import Driver
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.report import Statistics
from gamma_framework.model.trial import Launch, Limits
from gamma_framework.model.verdict import ignored
from gamma_framework.process.spread import in_background
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schema.plan import plan_schema
from gamma_framework.state.documents import fingerprint

_BASELINE_SECONDS = 3600


def prepare(
    population: Population, packages: Sequence[str], rebuilder: Rebuilder, watch: Stopwatch
) -> Docket:
    """The tests of `packages` judge."""
    live = [mutant for mutant in population.mutants if not mutant.suppression]
    lane = rebuilder.settings.build.rebuild_lane
    unguarded = {m.id: UNGUARDABLE for m in live if m.compile_time or (lane and m.in_proc_macro)}
    guarded = [mutant for mutant in live if mutant.id not in unguarded]
    driver = rebuilder.workshop.fill(population.sources, {*packages, *(m.package for m in live)})
    converger = _converger(guarded, population, driver, rebuilder)
    rebuilder.laboratory.warm_up(Launch((str(driver.wrapper),), str(driver.root), {}))
    in_background(rebuilder.survey.registry.preload)
    prepared = converger.converge()
    watch.lap("build")

    calibrator = _calibrator(converger, population, frozenset(packages), driver, rebuilder)
    calibrated = calibrator.calibrate(prepared)
    rebuilder.workshop.retain(calibrated.prepared.retained)
    watch.lap("baseline")

    docket = _docket(population, calibrator, calibrated, rebuilder, watch)
    return evolve(docket, settled={**docket.settled, **unguarded})


def _converger(
    mutants: Sequence[Mutant], population: Population, driver: Driver, rebuilder: Rebuilder
) -> Converger:
    settings, workshop = rebuilder.settings, rebuilder.workshop
    retained, probing = workshop.retained(), not settings.tests.no_infection
    plan = plan_schema(mutants, population.sources, probing, retained, population.vicinity)
    lessons, rounds = Lessons.recall(plan, retained), settings.build.rollback_rounds
    return Converger(lessons, workshop.scratch, driver, rounds, rebuilder.emit)


def _calibrator(
    converger: Converger,
    population: Population,
    sitting: frozenset[str],
    driver: Driver,
    rebuilder: Rebuilder,
) -> Calibrator:
    survey, tests, emit = rebuilder.survey, rebuilder.settings.tests, rebuilder.emit
    laboratory, workshop = rebuilder.laboratory, rebuilder.workshop
    scratch, cache = workshop.scratch, workshop.cache
    neighbours = Neighbours(emit, tests.capacities)
    folder, warn = cache / "suites", neighbours.note
    roll = Roll(laboratory.harnesses, survey.jury, sitting, tests, scratch, driver, folder, warn)
    code = source_signs.without_comments(population.sources.values())
    roll = evolve(roll, mutated_code_has_state=source_signs.has_state(code))
    ceiling = rebuilder.settings.memory.baseline_memory_limit
    limits = Limits(wall=_BASELINE_SECONDS, memory=size_of(ceiling) if ceiling else None)
    return Calibrator(
        converger, roll, laboratory, neighbours, limits, cache / BACKUP, survey.artifacts, emit
    )


def _docket(
    population: Population,
    calibrator: Calibrator,
    calibrated: Calibrated,
    rebuilder: Rebuilder,
    watch: Stopwatch,
) -> Docket:
    survey, settings, mutants = rebuilder.survey, rebuilder.settings, population.mutants
    laboratory, neighbours, jury = calibrator.laboratory, calibrator.neighbours, survey.jury
    prepared, baseline = calibrated.prepared, calibrated.baseline
    peak = max((case.memory for case in baseline.cases), default=0)
    statistics = Statistics(
        watch.phases,
        prepared.rounds,
        calibrated.launches,
        peak_memory=0 if laboratory.memory == "off" else peak,
        ignored_tests=calibrated.ignored_tests,
    )
    draft = survey.draft(population)
    building = BuildTerms(
        survey.members,
        str(survey.project.folder),
        settings.features,
        settings.build,
        settings.cache.copy_ignored,
    )
    tests = evolve(
        settings.tests, allow_write=tuple(p.resolve() for p in settings.tests.allow_write)
    )
    return Docket(
        terms=Terms(tests, settings.memory, settings.plugins, settings.plugin_options, building),
        draft=evolve(draft, statistics=statistics, notes=(*draft.notes, *neighbours.notes)),
        mutants=mutants,
        settled={
            **prepared.settled,
            **{m.id: ignored(m.suppression) for m in mutants if m.suppression},
        },
        activations=prepared.activations,
        controls=prepared.controls,
        sensors=prepared.sensors,
        reached_at=prepared.reached_at,
        groups=tuple(calibrated.groups),
        baseline=baseline,
        solitary=tuple(sorted(neighbours.solitary)),
        fickle=tuple(sorted(neighbours.fickle)),
        shared_jury=jury.shared,
        hints=dict(absent_judges(survey.project, jury)),
        executables=_executables(calibrated, calibrator.roll),
        watched=tuple(map(str, calibrated.watch.roots)),
        entries=calibrated.watch.entries,
        flaky=tuple(sorted(neighbours.flaky)),
        needs=tuple(neighbours.needs.items()),
        writes=laboratory.write_rules.known,
        packages=tuple(sorted(calibrator.roll.sitting)),
        users={p.name: tuple(sorted(survey.project.dependents([p.name]))) for p in survey.packages},
    )


def _executables(calibrated: Calibrated, roll: Roll) -> dict[str, str]:
    built = (path for artifact in calibrated.prepared.build.artifacts for path in artifact.programs)
    kept = (str(path) for path in roll.folder.rglob("*") if path.is_file())
    return {path: fingerprint(path) for path in (*built, *kept)}
