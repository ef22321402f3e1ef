"""A campaign, from its settings to its report."""

from gamma_framework.build.converge import Converger
from gamma_framework.campaign.calibration import calibrate
from gamma_framework.campaign.gates import enforce
from gamma_framework.campaign.judging import judge_all
from gamma_framework.campaign.laboratory import open_laboratory
from gamma_framework.campaign.publication import open_publisher
from gamma_framework.campaign.settings import Settings
from gamma_framework.campaign.stopwatch import Stopwatch
from gamma_framework.campaign.survey import Survey
from gamma_framework.campaign.workshop import open_workshop
from gamma_framework.cargo.messages import BuildOutput
from gamma_framework.model.events import Caution, Status
from gamma_framework.model.project import Project
from gamma_framework.model.report import Report, Statistics
from gamma_framework.model.text import counted
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.schedule.oracle import Oracle
from gamma_framework.schema.plan import plan_schema


def run_campaign(project: Project, settings: Settings) -> None:
    watch = Stopwatch()
    survey = Survey(project, settings)
    registry, tests = survey.registry, settings.tests
    with (
        open_publisher(registry, settings.plugins, settings.output, survey.artifacts) as publisher,
        open_workshop(survey, settings.build) as workshop,
        open_laboratory(registry, settings.plugins, tests, workshop.cache) as laboratory,
    ):
        emit, scratch = publisher.emit, workshop.scratch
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
        driver = workshop.fill(population, publisher.folder)
        converger = Converger(plan, scratch, driver, settings.build.rollback_rounds, emit)
        prepared = converger.converge()
        watch.lap("build")

        def oracle_of(build: BuildOutput) -> Oracle:
            judges = {scratch.path_of(p.manifest): p.name for p in survey.packages}
            return laboratory.oracle(scratch.root, driver.binaries(build, judges))

        calibrated = calibrate(converger, prepared, oracle_of, emit)
        baseline = calibrated.baseline
        for note in baseline.notes:
            emit(Caution(note))
        watch.lap("baseline")

        budgets = Budgets(tests.test_timeout_multiplier, tests.minimum_test_timeout)
        results = judge_all(mutants, calibrated, budgets, emit)
        watch.lap("sweep")

        rounds, launches = calibrated.prepared.rounds, calibrated.oracle.launches
        report = Report(
            results,
            sources,
            tests={case.id: case.group.suite.file for case in baseline.cases},
            statistics=Statistics(watch.phases, rounds, launches, laboratory.containment),
            notes=population.notes + baseline.notes,
            min_score=settings.control.min_score,
        )
        publisher.publish(report)
    enforce(report, settings.control.min_score)
