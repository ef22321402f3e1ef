"""A campaign, from its settings to its report."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from attrs import evolve

from gamma_framework.campaign.baseline.checkpoint import Checkpoint, Stored, discard
from gamma_framework.campaign.baseline.docket import Docket
from gamma_framework.campaign.baseline.preparation import prepare
from gamma_framework.campaign.equipment.laboratory import Laboratory, open_laboratory
from gamma_framework.campaign.equipment.workshop import open_workshop
from gamma_framework.campaign.population.survey import Survey, artifact_folder
from gamma_framework.campaign.rebuild.lane import Lane, LaneUnavailable
from gamma_framework.campaign.rebuild.rebuilding import Rebuilder
from gamma_framework.campaign.report.gates import enforce
from gamma_framework.campaign.report.publication import Publisher, open_publisher
from gamma_framework.campaign.settings.options import Control, Select, Settings
from gamma_framework.campaign.stopwatch import Stopwatch
from gamma_framework.campaign.upkeep.experience import Experience
from gamma_framework.campaign.verdicts.judging import Judging
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Caution, Listener, Status
from gamma_framework.model.mutant import Mutant
from gamma_framework.model.project import Project
from gamma_framework.model.report import Report, Statistics
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Outcome
from gamma_framework.process.lifeline import lifeline
from gamma_framework.registry.plugins import Registry
from gamma_framework.schedule.neighbours import Neighbours
from gamma_framework.workspace.cache import claim


def run_campaign(project: Project, settings: Settings) -> None:
    watch = Stopwatch()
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

        experience = Experience(project.root, cache, settings, emit)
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

        if not found and settings.select.only_survivors:
            raise CampaignError("no survivor is left to judge", help="`gamma run` judges them all")

        discard(cache)
        rebuilder = Rebuilder(survey, settings, workshop, laboratory, population.sources, emit)
        with Checkpoint.begin(prepare(population, rebuilder, watch), cache) as checkpoint:
            judging = Judging(checkpoint, laboratory, emit)
            judging.sweep(experience.leads(), cache)
            judging.rebuild(lambda *given: contextlib.nullcontext(rebuilder.lane(*given)))
        _conclude(rebuilder.prove(judging.report()), publisher, experience, settings.control, cache)


def resume_campaign(project: Project, live: Settings) -> None:
    """Only the outputs and the gates are `live`'s."""
    registry = Registry(live.plugin_options)
    artifacts = artifact_folder(project, live)
    with (
        open_publisher(registry, live.plugins, live.output, artifacts) as publisher,
        claim(project.root, live.cache.cache_dir) as cache,
    ):
        stored, emit = Stored(cache), publisher.emit
        terms = stored.terms
        settings = evolve(live, tests=terms.tests, memory=terms.memory, plugins=terms.plugins)
        experience = Experience(project.root, cache, live, emit)
        with (
            open_laboratory(Registry(terms.plugin_options), settings, cache) as laboratory,
            stored.reopen(laboratory.harnesses) as checkpoint,
        ):
            publisher.withdraw()
            guarded = checkpoint.docket.activations.keys()
            judged, total = len(guarded & checkpoint.verdicts().keys()), len(guarded)
            emit(Status("Resuming", f"{judged:,} of {counted(total, 'mutant')} are judged"))
            judging = Judging(checkpoint, laboratory, emit)
            judging.sweep(experience.leads(), cache)
            docket = checkpoint.docket
            judging.rebuild(
                partial(_reopen_lane, project, settings, docket, laboratory, cache, emit)
            )
        _conclude(judging.report(), publisher, experience, live.control, cache)


@contextlib.contextmanager
def _reopen_lane(
    project: Project,
    settings: Settings,
    docket: Docket,
    laboratory: Laboratory,
    cache: Path,
    emit: Listener,
    mutants: Sequence[Mutant],
    neighbours: Neighbours,
) -> Iterator[Lane]:
    if (terms := docket.terms.building) is None:
        raise LaneUnavailable("an older Gamma began this campaign, and kept no build options")
    settings = evolve(
        settings,
        select=Select(packages=terms.packages),
        features=terms.features,
        build=terms.build,
        cache=evolve(settings.cache, copy_ignored=terms.copy_ignored),
    )
    survey = Survey(project, settings)
    with lifeline(), open_workshop(survey, settings, emit, cache) as workshop:
        rebuilder = Rebuilder(survey, settings, workshop, laboratory, docket.draft.sources, emit)
        yield rebuilder.lane(mutants, neighbours)


def _conclude(
    report: Report, publisher: Publisher, experience: Experience, control: Control, cache: Path
) -> None:
    report = evolve(report, min_score=control.min_score)
    publisher.publish(report)
    experience.record(report)
    if not report.score.counts[Outcome.PENDING]:
        discard(cache)
    try:
        experience.promote()
    finally:
        enforce(report, control)
