"""A campaign, from its settings to its report."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.campaign.baseline.checkpoint import Checkpoint, Stored, discard
from gamma_framework.campaign.baseline.docket import Docket
from gamma_framework.campaign.baseline.preparation import prepare
from gamma_framework.campaign.equipment.laboratory import Laboratory, open_laboratory
from gamma_framework.campaign.equipment.workshop import open_workshop
from gamma_framework.campaign.population.survey import Survey, artifact_folder
from gamma_framework.campaign.rebuild.lane import LaneUnavailable
from gamma_framework.campaign.rebuild.rebuilding import Rebuilder
from gamma_framework.campaign.report.gates import enforce
from gamma_framework.campaign.report.publication import Publisher, open_publisher
from gamma_framework.campaign.settings.options import Control, Select, Settings
from gamma_framework.campaign.stopwatch import Stopwatch
from gamma_framework.campaign.upkeep.experience import Experience
from gamma_framework.campaign.verdicts.judging import Judging
from gamma_framework.campaign.verdicts.rounds import judge_in_rounds
from gamma_framework.cargo.toolchain import Toolchain
from gamma_framework.discovery.changed_files import changed_names
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Caution, Listener, Status
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.project import Project
from gamma_framework.model.report import Report, Statistics
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Outcome
from gamma_framework.process.lifeline import lifeline
from gamma_framework.registry.plugins import Registry
from gamma_framework.schedule.leads import Leads
from gamma_framework.workspace.cache import claim


def run_campaign(project: Project, settings: Settings, toolchain: Future[Toolchain]) -> None:
    watch = Stopwatch()
    survey = Survey(project, settings, toolchain=toolchain)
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
        selection = survey.selection
        if not found and selection.changed is not None:
            report = _without_mutants(survey.draft(population), watch)
            publisher.publish(report)
            enforce(report, settings.control)
            return

        if not found and settings.select.only_survivors:
            raise CampaignError("no survivor is left to judge", help="`gamma run` judges them all")

        discard(cache)
        rebuilder = Rebuilder(survey, settings, workshop, laboratory, population.sources, emit)
        changed = survey.changed_packages if selection.picks else None
        first, *later = survey.jury.rounds(population.mutants, changed)
        docket = evolve(prepare(population, first, rebuilder, watch), later_rounds=tuple(later))
        leads = experience.leads(changed_names(project.root, selection.changed or {}))
        rounds = _Rounds(lambda: rebuilder, population, laboratory, leads, cache, emit)
        report = rounds.judge_all(Checkpoint.begin(docket, cache))
        _conclude(rebuilder.prove(report), publisher, experience, settings.control, cache)


def _without_mutants(draft: Report, watch: Stopwatch) -> Report:
    """Of a diff."""
    note = "the change touches no code that Gamma mutates"
    if draft.skipped:
        note = "no changed code was judged"
    elif draft.shard:
        note = "this shard has no mutant of the change"
    return evolve(draft, statistics=Statistics(watch.phases), notes=(*draft.notes, note))


def resume_campaign(project: Project, live: Settings) -> None:
    """Only the outputs and the gates are `live`'s."""
    registry = Registry(live.plugin_options)
    artifacts = artifact_folder(project, live)
    with (
        open_publisher(registry, live.plugins, live.output, artifacts) as publisher,
        claim(project.root, live.cache.cache_dir) as cache,
        contextlib.ExitStack() as stack,
    ):
        stored, emit = Stored(cache), publisher.emit
        terms = stored.terms
        settings = evolve(live, tests=terms.tests, memory=terms.memory, plugins=terms.plugins)
        experience = Experience(project.root, cache, live, emit)
        laboratory = stack.enter_context(
            open_laboratory(Registry(terms.plugin_options), settings, cache)
        )
        checkpoint = stored.reopen(laboratory.harnesses)
        docket = checkpoint.docket
        publisher.withdraw()
        guarded = docket.activations.keys()
        judged, total = len(guarded & checkpoint.verdicts().keys()), len(guarded)
        emit(Status("Resuming", f"{judged:,} of {counted(total, 'mutant')} are judged"))
        reopened = _reopen(project, settings, docket, laboratory, cache, emit)
        rebuilder = functools.cache(lambda: stack.enter_context(reopened))
        population = Population(docket.mutants, docket.draft.sources, (*docket.draft.sources,))
        rounds = _Rounds(rebuilder, population, laboratory, experience.leads(), cache, emit)
        _conclude(rounds.judge_all(checkpoint), publisher, experience, live.control, cache)


@frozen
class _Rounds:
    _rebuilder: Callable[[], Rebuilder]
    """A resumed campaign opens it only if there is something to build."""
    _population: Population
    _laboratory: Laboratory
    _leads: Leads
    _cache: Path
    _emit: Listener

    def judge_all(self, first: Checkpoint) -> Report:
        def judge(docket: Docket) -> Report:
            discard(self._cache)
            return self._judge(Checkpoint.begin(docket, self._cache))

        return judge_in_rounds(first.docket, self._judge(first), self._prepare, judge, self._emit)

    def _judge(self, checkpoint: Checkpoint) -> Report:
        with checkpoint:
            judging = Judging(checkpoint, self._laboratory, self._emit)
            judging.sweep(self._leads, self._cache)
            judging.rebuild(lambda *given: self._rebuilder().lane(*given))
        return judging.report()

    def _prepare(self, mutants: Sequence[Mutant], packages: Sequence[str]) -> Docket:
        self._emit(Status("Adding", f"the tests of {', '.join(packages)}"))
        population = evolve(self._population, mutants=tuple(mutants))
        return prepare(population, packages, self._rebuilder(), Stopwatch())


@contextlib.contextmanager
def _reopen(
    project: Project,
    settings: Settings,
    docket: Docket,
    laboratory: Laboratory,
    cache: Path,
    emit: Listener,
) -> Iterator[Rebuilder]:
    if (terms := docket.terms.building) is None:
        raise LaneUnavailable("an older Gamma began this campaign, and kept no build options")
    settings = evolve(
        settings,
        select=Select(),
        features=terms.features,
        build=terms.build,
        cache=evolve(settings.cache, copy_ignored=terms.copy_ignored),
    )
    survey = Survey(evolve(project, folder=Path(terms.folder)), settings, terms.members)
    with lifeline(), open_workshop(survey, settings, emit, cache) as workshop:
        yield Rebuilder(survey, settings, workshop, laboratory, docket.draft.sources, emit)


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
