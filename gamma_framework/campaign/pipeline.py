"""A campaign, from its settings to its report."""

from gamma_framework.build.converge import Converger
from gamma_framework.campaign.calibration import Calibrator
from gamma_framework.campaign.gates import enforce
from gamma_framework.campaign.judging import judge_all, left_out
from gamma_framework.campaign.jury import absent_judges
from gamma_framework.campaign.laboratory import open_laboratory
from gamma_framework.campaign.publication import open_publisher
from gamma_framework.campaign.settings import Settings
from gamma_framework.campaign.stopwatch import Stopwatch
from gamma_framework.campaign.suites import Roll
from gamma_framework.campaign.survey import Survey
from gamma_framework.campaign.workshop import open_workshop
from gamma_framework.model.events import Caution, Status
from gamma_framework.model.project import Project
from gamma_framework.model.report import Report, Statistics
from gamma_framework.model.text import counted
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.schema.plan import plan_schema


def run_campaign(project: Project, settings: Settings) -> None:
    watch = Stopwatch()
    survey = Survey(project, settings)
    registry, jury, tests = survey.registry, survey.jury, settings.tests
    with (
        open_publisher(registry, settings.plugins, settings.output, survey.artifacts) as publisher,
        open_workshop(survey, settings, publisher.emit) as workshop,
        open_laboratory(registry, settings, workshop.cache) as laboratory,
    ):
        emit, scratch, cache = publisher.emit, workshop.scratch, workshop.cache
        publisher.withdraw()

        population = survey.population()
        mutants = population.mutants
        sources = {file: population.sources[file] for file in population.files}
        emit(
            Status("Found", f"{counted(len(mutants), 'mutant')} in {counted(len(sources), 'file')}")
        )
        for note in population.notes:
            emit(Caution(note))
        watch.lap("discovery")
        if not mutants and survey.selection.changed is not None:
            notes = (*population.notes, "the change touches no code that Gamma mutates")
            publisher.publish(Report((), {}, statistics=Statistics(watch.phases), notes=notes))
            return

        plan = plan_schema((m for m in mutants if not m.suppression), population.sources)
        driver = workshop.fill(population)
        converger = Converger(plan, scratch, driver, settings.build.rollback_rounds, emit)
        prepared = converger.converge()
        watch.lap("build")

        neighbours = Neighbours(emit, tests.capacities)
        sitting = frozenset(
            (p.name for p in jury.packages) if jury.shared else (m.package for m in mutants)
        )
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
        calibrated = Calibrator(
            converger, roll, laboratory, neighbours, cache / "backup", survey.artifacts, emit
        ).calibrate(prepared)
        watch.lap("baseline")

        budgets = Budgets(tests.test_timeout_multiplier, tests.minimum_test_timeout)
        results = judge_all(mutants, calibrated, budgets, jury.shared, emit)
        watch.lap("sweep")

        rounds, launches = calibrated.prepared.rounds, calibrated.dispatcher.launches
        doubted = {r.mutant.package for r in results if r.verdict.outcome.undetected}
        hints = (*left_out(results), *absent_judges(project, jury, doubted))
        report = Report(
            results,
            sources,
            tests={case.id: case.group.suite.file for case in calibrated.baseline.every_case()},
            statistics=Statistics(watch.phases, rounds, launches, laboratory.containment),
            notes=(*population.notes, *neighbours.notes, *hints),
            min_score=settings.control.min_score,
        )
        publisher.publish(report)
    enforce(report, settings.control.min_score)
