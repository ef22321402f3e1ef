"""From a population to a docket: the schema, its build, and the baseline."""

from attrs import evolve

from gamma_framework.build.converge import Converger
from gamma_framework.build.lessons import Lessons
from gamma_framework.campaign.baseline.calibration import Calibrated, Calibrator
from gamma_framework.campaign.baseline.docket import BACKUP, Docket, Terms
from gamma_framework.campaign.equipment.suites import Roll
from gamma_framework.campaign.population.jury import absent_judges
from gamma_framework.campaign.rebuild.rebuilding import Rebuilder
from gamma_framework.campaign.settings.options import size_of
from gamma_framework.campaign.stopwatch import Stopwatch
from gamma_framework.model.mutant import Population, Suppression
from gamma_framework.model.report import Statistics
from gamma_framework.model.trial import Launch, Limits
from gamma_framework.model.verdict import Outcome, Verdict
from gamma_framework.process.spread import in_background
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schema.plan import plan_schema
from gamma_framework.state.documents import fingerprint

_BASELINE_SECONDS = 3600


def prepare(population: Population, rebuilder: Rebuilder, watch: Stopwatch) -> Docket:
    survey, settings, emit = rebuilder.survey, rebuilder.settings, rebuilder.emit
    workshop, laboratory = rebuilder.workshop, rebuilder.laboratory
    mutants, jury, tests = population.mutants, survey.jury, settings.tests
    scratch, cache = workshop.scratch, workshop.cache
    live = [mutant for mutant in mutants if not mutant.suppression]
    lane = settings.build.rebuild_lane
    unguarded = [m for m in live if m.compile_time or (lane and m.in_proc_macro)]
    rebuilt, lane_tests = rebuilder.judge(unguarded)
    if unguarded:
        watch.lap("lane")
    retained = workshop.retained()
    guarded = [mutant for mutant in live if mutant.id not in rebuilt]
    probing = not tests.no_infection
    plan = plan_schema(guarded, population.sources, probing, retained, population.vicinity)
    driver = workshop.fill(population)
    rounds = settings.build.rollback_rounds
    converger = Converger(Lessons.recall(plan, retained), scratch, driver, rounds, emit)
    laboratory.warm_up(Launch((str(driver.wrapper),), str(cache), {}))
    in_background(survey.registry.preload)
    prepared = converger.converge()
    watch.lap("build")

    neighbours = Neighbours(emit, tests.capacities)
    sitting = jury.sitting_on(mutants)
    roll = Roll(
        laboratory.harnesses,
        jury,
        sitting,
        tests,
        scratch,
        driver,
        cache / "suites",
        neighbours.note,
    )
    ceiling = settings.memory.baseline_memory_limit
    limits = Limits(wall=_BASELINE_SECONDS, memory=size_of(ceiling) if ceiling else None)
    calibrated = Calibrator(
        converger, roll, laboratory, neighbours, limits, cache / BACKUP, survey.artifacts, emit
    ).calibrate(prepared)
    workshop.retain(calibrated.prepared.retained)
    executables = _executables(calibrated, roll)
    watch.lap("baseline")

    prepared, baseline = calibrated.prepared, calibrated.baseline
    peak = max((case.memory for case in baseline.cases), default=0)
    statistics = Statistics(
        watch.phases,
        prepared.rounds,
        calibrated.launches,
        peak_memory=0 if laboratory.memory == "off" else peak,
    )
    draft = survey.draft(population)
    return Docket(
        terms=Terms(tests, settings.memory, settings.plugins, settings.plugin_options),
        draft=evolve(
            draft, tests=lane_tests, statistics=statistics, notes=(*draft.notes, *neighbours.notes)
        ),
        mutants=mutants,
        settled={
            **prepared.settled,
            **rebuilt,
            **{m.id: _ignored(m.suppression) for m in mutants if m.suppression},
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
        executables=executables,
        watched=tuple(map(str, calibrated.watch.roots)),
        entries=calibrated.watch.entries,
    )


def _executables(calibrated: Calibrated, roll: Roll) -> dict[str, str]:
    built = (path for artifact in calibrated.prepared.build.artifacts for path in artifact.programs)
    kept = (str(path) for path in roll.folder.rglob("*") if path.is_file())
    return {path: fingerprint(path) for path in (*built, *kept)}


def _ignored(suppression: Suppression) -> Verdict:
    return Verdict(Outcome.IGNORED, suppression.reason or f"skipped on line {suppression.line}")
