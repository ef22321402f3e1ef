"""A campaign, from its settings to its report."""

from pathlib import Path

from attrs import evolve

from gamma_framework.campaign.checkpoint import Checkpoint, Stored, discard
from gamma_framework.campaign.gates import enforce
from gamma_framework.campaign.judging import judge_all
from gamma_framework.campaign.laboratory import open_laboratory, relaunch_if_better
from gamma_framework.campaign.preparation import BACKUP, prepare
from gamma_framework.campaign.publication import Publisher, open_publisher
from gamma_framework.campaign.rebuilding import Rebuilder
from gamma_framework.campaign.settings import Settings
from gamma_framework.campaign.stopwatch import Stopwatch
from gamma_framework.campaign.survey import Survey, artifact_folder
from gamma_framework.campaign.workshop import open_workshop
from gamma_framework.model.events import Caution, Status
from gamma_framework.model.project import Project
from gamma_framework.model.report import Report, Statistics
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Outcome
from gamma_framework.process.lifeline import lifeline
from gamma_framework.registry.plugins import Registry
from gamma_framework.state.history import read_history, write_history
from gamma_framework.workspace.cache import claim


def run_campaign(project: Project, settings: Settings) -> None:
    watch = Stopwatch()
    relaunch_if_better(Registry(settings.plugin_options), settings)
    survey = Survey(project, settings)
    registry = survey.registry
    with (
        lifeline(),
        open_publisher(registry, settings.plugins, settings.output, survey.artifacts) as publisher,
        open_workshop(survey, settings, publisher.emit) as workshop,
        open_laboratory(registry, settings, workshop.cache) as laboratory,
    ):
        emit, cache = publisher.emit, workshop.cache
        publisher.withdraw()

        population = survey.population()
        found, files = len(population.mutants), len(population.files)
        emit(Status("Found", f"{counted(found, 'mutant')} in {counted(files, 'file')}"))
        for note in population.notes:
            emit(Caution(note))
        watch.lap("discovery")
        if not found and survey.selection.changed is not None:
            notes = (*population.notes, "the change touches no code that Gamma mutates")
            draft = survey.draft(population)
            publisher.publish(evolve(draft, statistics=Statistics(watch.phases), notes=notes))
            return

        discard(cache)
        rebuilder = Rebuilder(survey, settings, workshop, laboratory, population.sources, emit)
        checkpoint = Checkpoint.begin(prepare(population, rebuilder, watch), cache)
        report = judge_all(checkpoint, laboratory, cache / BACKUP, emit)
        _conclude(rebuilder.prove(report), publisher, settings, cache)


def resume_campaign(project: Project, live: Settings) -> None:
    """Only the outputs and the gates are `live`'s."""
    registry = Registry(live.plugin_options)
    relaunch_if_better(registry, live)
    artifacts = artifact_folder(project, live)
    with (
        open_publisher(registry, live.plugins, live.output, artifacts) as publisher,
        claim(project.root, live.cache.cache_dir) as cache,
    ):
        stored = Stored(cache)
        terms = stored.terms
        settings = evolve(live, tests=terms.tests, memory=terms.memory, plugins=terms.plugins)
        with open_laboratory(Registry(terms.plugin_options), settings, cache) as laboratory:
            checkpoint = stored.reopen(laboratory.harnesses)
            publisher.withdraw()
            judged, total = len(checkpoint.verdicts()), len(checkpoint.docket.activations)
            publisher.emit(
                Status("Resuming", f"{judged:,} of {counted(total, 'mutant')} are judged")
            )
            report = judge_all(checkpoint, laboratory, cache / BACKUP, publisher.emit)
            _conclude(report, publisher, live, cache)


def _conclude(report: Report, publisher: Publisher, settings: Settings, cache: Path) -> None:
    control = settings.control
    write_history(cache, read_history(cache).after(report, settings.generative))
    report = evolve(report, min_score=control.min_score)
    publisher.publish(report)
    if not report.score.counts[Outcome.PENDING]:
        discard(cache)
    enforce(report, control)
