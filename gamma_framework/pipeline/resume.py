"""Goes on with an interrupted campaign, from its stored plan."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.config.options import Select, Settings
from gamma_framework.discovery.discovery import Discovery, artifact_folder
from gamma_framework.execute.by_guard import ByGuard
from gamma_framework.execute.by_rebuild import ByRebuild
from gamma_framework.execute.rebuild_setup import RebuildSetup
from gamma_framework.execute.rebuilds import RebuildRunner, RebuildUnavailable
from gamma_framework.execute.rounds import execute_rounds
from gamma_framework.instrument.builder import Builder, open_builder
from gamma_framework.model.events import Listener, Status
from gamma_framework.model.mutant import Mutant, Population
from gamma_framework.model.project import Project
from gamma_framework.model.text import counted
from gamma_framework.pipeline.campaign import build_and_measure
from gamma_framework.pipeline.past_runs import PastRuns
from gamma_framework.pipeline.publishing import publish_and_gate
from gamma_framework.plan.checkpoint import StoredCampaign
from gamma_framework.plan.run_plan import RunPlan, StoredBuildSettings
from gamma_framework.process.watchdog import tool_watchdog
from gamma_framework.registry.plugins import Registry
from gamma_framework.report.assembly import make_report
from gamma_framework.report.publication import open_publisher
from gamma_framework.trials.isolation import IsolationPolicy
from gamma_framework.trials.runners import open_runners
from gamma_framework.workspace.cache import claim


def resume_campaign(project: Project, given: Settings) -> None:
    """Of the `given` settings, only the outputs and the gates apply. The rest are stored."""
    registry, artifacts = Registry(given.plugin_options), artifact_folder(project, given)
    with (
        open_publisher(registry, given.plugins, given.output, artifacts) as publisher,
        claim(project.root, given.cache.cache_dir) as cache,
        contextlib.ExitStack() as stack,
    ):
        stored, emit = StoredCampaign(cache), publisher.emit
        kept = stored.settings
        settings = evolve(given, tests=kept.tests, memory=kept.memory, plugins=kept.plugins)
        past_runs = PastRuns(project.root, cache, given, emit)
        runners = stack.enter_context(open_runners(Registry(kept.plugin_options), settings, cache))
        checkpoint = stored.reopen(runners.harnesses)
        plan, sources = checkpoint.plan, checkpoint.plan.description.sources
        publisher.set_aside_last_reports()
        guarded = plan.guards.activations.keys()
        judged = len(guarded & checkpoint.verdicts().keys())
        emit(Status("Resuming", f"{judged:,} of {counted(len(guarded), 'mutant')} are judged"))

        # Cargo is asked only if something has to be built.
        @functools.cache
        def reopened() -> tuple[Discovery, Settings, Builder]:
            return stack.enter_context(_reopen(project, settings, kept.building, cache, emit))

        def prepare(plan: RunPlan, mutants: Sequence[Mutant], packages: Sequence[str]) -> RunPlan:
            population = Population(plan.mutants, sources, tuple(sources))
            return build_and_measure(
                *reopened(), runners, emit, population, plan, mutants, packages
            )

        def start_rebuilds(
            mutants: Sequence[Mutant], packages: Sequence[str], isolation: IsolationPolicy
        ) -> RebuildRunner:
            discovery, settings, builder = reopened()
            setup = RebuildSetup(builder, runners, discovery.judging_tests, settings, emit)
            return setup.start(sources, mutants, packages, isolation)

        by_guard = ByGuard(runners, past_runs.killer_hints(), cache, emit)
        methods = (by_guard, ByRebuild(start_rebuilds, emit))
        results = execute_rounds(checkpoint, prepare, methods, runners, emit)
        report = make_report(plan.description, plan.mutants, results, given.control.min_score)
        publish_and_gate(report, publisher, past_runs, given.control, cache)


@contextlib.contextmanager
def _reopen(
    project: Project,
    settings: Settings,
    stored: StoredBuildSettings | None,
    cache: Path,
    emit: Listener,
) -> Iterator[tuple[Discovery, Settings, Builder]]:
    if stored is None:
        raise RebuildUnavailable("an older Gamma began this campaign, and kept no build options")
    settings = evolve(
        settings,
        select=Select(),
        features=stored.features,
        build=stored.build,
        cache=evolve(settings.cache, copy_ignored=stored.copy_ignored),
    )
    discovery = Discovery(evolve(project, folder=Path(stored.folder)), settings, stored.members)
    with tool_watchdog(), open_builder(discovery, settings, emit, cache) as builder:
        yield discovery, settings, builder
