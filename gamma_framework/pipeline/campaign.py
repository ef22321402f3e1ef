"""A campaign, from its settings to its report."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.cargo.toolchain import Toolchain
from gamma_framework.config.options import Control, Select, Settings
from gamma_framework.discovery.changed_files import changed_names
from gamma_framework.discovery.discovery import Discovery, artifact_folder
from gamma_framework.execute.execution import Judging
from gamma_framework.execute.killer_hints import KillerHints
from gamma_framework.execute.rebuilds import RebuildUnavailable
from gamma_framework.instrument.builder import open_builder
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Caution, Listener, Status
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.project import Project
from gamma_framework.model.report import Report, Statistics
from gamma_framework.model.text import counted
from gamma_framework.model.verdict import Outcome
from gamma_framework.pipeline.past_runs import PastRuns
from gamma_framework.pipeline.preparation import prepare
from gamma_framework.pipeline.rebuilding import Rebuilder
from gamma_framework.pipeline.rounds import judge_in_rounds
from gamma_framework.pipeline.stopwatch import Stopwatch
from gamma_framework.plan.checkpoint import Checkpoint, Stored, discard
from gamma_framework.plan.run_plan import RunPlan
from gamma_framework.process.watchdog import tool_watchdog
from gamma_framework.registry.plugins import Registry
from gamma_framework.report.gates import enforce
from gamma_framework.report.publication import Publisher, open_publisher
from gamma_framework.trials.runners import Runners, open_runners
from gamma_framework.workspace.cache import claim


def run_campaign(project: Project, settings: Settings, toolchain: Future[Toolchain]) -> None:
    watch = Stopwatch()
    discovery = Discovery(project, settings, toolchain=toolchain)
    registry = discovery.registry
    with (
        tool_watchdog(),
        open_publisher(
            registry, settings.plugins, settings.output, discovery.artifacts
        ) as publisher,
        open_builder(discovery, settings, publisher.emit) as builder,
        open_runners(registry, settings, builder.cache) as runners,
    ):
        emit, cache = publisher.emit, builder.cache
        publisher.withdraw()

        past_runs = PastRuns(project.root, cache, settings, emit)
        population = discovery.population()
        found, files = len(population.mutants), len(population.files)
        emit(Status("Found", f"{counted(found, 'mutant')} in {counted(files, 'file')}"))
        for note in population.notes:
            emit(Caution(note))
        watch.lap("discovery")
        selection = discovery.selection
        if not found and selection.changed is not None:
            report = _without_mutants(discovery.draft(population), watch)
            publisher.publish(report)
            enforce(report, settings.control)
            return

        if not found and settings.select.only_survivors:
            raise CampaignError("no survivor is left to judge", help="`gamma run` judges them all")

        discard(cache)
        rebuilder = Rebuilder(discovery, settings, builder, runners, population.sources, emit)
        changed = discovery.changed_packages if selection.picks else None
        first, *later = discovery.judging_tests.rounds(population.mutants, changed)
        plan = evolve(prepare(population, first, rebuilder, watch), later_rounds=tuple(later))
        killer_hints = past_runs.killer_hints(changed_names(project.root, selection.changed or {}))
        rounds = _Rounds(lambda: rebuilder, population, runners, killer_hints, cache, emit)
        report = rounds.judge_all(Checkpoint.begin(plan, cache))
        _conclude(rebuilder.prove(report), publisher, past_runs, settings.control, cache)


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
        past_runs = PastRuns(project.root, cache, live, emit)
        runners = stack.enter_context(open_runners(Registry(terms.plugin_options), settings, cache))
        checkpoint = stored.reopen(runners.harnesses)
        plan = checkpoint.plan
        publisher.withdraw()
        guarded = plan.activations.keys()
        judged, total = len(guarded & checkpoint.verdicts().keys()), len(guarded)
        emit(Status("Resuming", f"{judged:,} of {counted(total, 'mutant')} are judged"))
        reopened = _reopen(project, settings, plan, runners, cache, emit)
        rebuilder = functools.cache(lambda: stack.enter_context(reopened))
        population = Population(plan.mutants, plan.draft.sources, (*plan.draft.sources,))
        rounds = _Rounds(rebuilder, population, runners, past_runs.killer_hints(), cache, emit)
        _conclude(rounds.judge_all(checkpoint), publisher, past_runs, live.control, cache)


@frozen
class _Rounds:
    _rebuilder: Callable[[], Rebuilder]
    """A resumed campaign opens it only if there is something to build."""
    _population: Population
    _runners: Runners
    _killer_hints: KillerHints
    _cache: Path
    _emit: Listener

    def judge_all(self, first: Checkpoint) -> Report:
        def judge(plan: RunPlan) -> Report:
            discard(self._cache)
            return self._judge(Checkpoint.begin(plan, self._cache))

        return judge_in_rounds(first.plan, self._judge(first), self._prepare, judge, self._emit)

    def _judge(self, checkpoint: Checkpoint) -> Report:
        with checkpoint:
            judging = Judging(checkpoint, self._runners, self._emit)
            judging.sweep(self._killer_hints, self._cache)
            judging.rebuild(lambda *given: self._rebuilder().lane(*given))
        return judging.report()

    def _prepare(self, mutants: Sequence[Mutant], packages: Sequence[str]) -> RunPlan:
        self._emit(Status("Adding", f"the tests of {', '.join(packages)}"))
        population = evolve(self._population, mutants=tuple(mutants))
        return prepare(population, packages, self._rebuilder(), Stopwatch())


@contextlib.contextmanager
def _reopen(
    project: Project,
    settings: Settings,
    plan: RunPlan,
    runners: Runners,
    cache: Path,
    emit: Listener,
) -> Iterator[Rebuilder]:
    if (terms := plan.terms.building) is None:
        raise RebuildUnavailable("an older Gamma began this campaign, and kept no build options")
    settings = evolve(
        settings,
        select=Select(),
        features=terms.features,
        build=terms.build,
        cache=evolve(settings.cache, copy_ignored=terms.copy_ignored),
    )
    discovery = Discovery(evolve(project, folder=Path(terms.folder)), settings, terms.members)
    with tool_watchdog(), open_builder(discovery, settings, emit, cache) as builder:
        yield Rebuilder(discovery, settings, builder, runners, plan.draft.sources, emit)


def _conclude(
    report: Report, publisher: Publisher, past_runs: PastRuns, control: Control, cache: Path
) -> None:
    report = evolve(report, min_score=control.min_score)
    publisher.publish(report)
    past_runs.record(report)
    if not report.score.counts[Outcome.PENDING]:
        discard(cache)
    try:
        past_runs.promote()
    finally:
        enforce(report, control)
