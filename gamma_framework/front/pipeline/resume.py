"""Goes on with an interrupted campaign, from its stored plan."""

import contextlib
import functools
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from gamma_framework.front.pipeline.judging import JudgingTools
from gamma_framework.front.pipeline.package_sets import judge_package_sets
from gamma_framework.front.pipeline.past_runs import PastRuns
from gamma_framework.front.pipeline.preparing import build_and_measure
from gamma_framework.front.pipeline.preview import Preview
from gamma_framework.front.pipeline.publishing import analyse, publish_and_gate
from gamma_framework.front.pipeline.stopping import time_budget_of, until_stopped
from gamma_framework.front.pipeline.stopwatch import Stopwatch
from gamma_framework.front.pipeline.whole_project import WholeProject
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.events import Status
from gamma_framework.ground.model.mutant import Mutant, Population
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.ground.settings.options import Select, Settings
from gamma_framework.judging.runners import open_runners
from gamma_framework.results.assembly import make_report
from gamma_framework.results.origins import MutantOrigin
from gamma_framework.results.publication import open_publisher
from gamma_framework.rust.builds.plain_edits import RebuildUnavailable
from gamma_framework.rust.discovery.scope import BuildScope, artifact_folder
from gamma_framework.rust.instrument.builder import Builder, open_builder
from gamma_framework.rust.plan.checkpoint import Checkpoint, StoredCampaign
from gamma_framework.rust.plan.run_plan import RunPlan, StoredBuildSettings
from gamma_framework.rust.workspace.cache import claim


def resume_campaign(project: Project, given: Settings) -> None:
    """Of the `given` settings, only the outputs and the gates apply. The rest are stored."""
    registry, artifacts = Registry(given.plugin_options), artifact_folder(project, given)
    budget = time_budget_of(given.control)
    with (
        open_publisher(registry, given.plugins, given.output, artifacts) as publisher,
        claim(project.root, given.cache.cache_dir) as cache,
        contextlib.ExitStack() as stack,
    ):
        stored, emit = StoredCampaign(cache), publisher.emit
        kept = stored.settings
        opted_in = kept.tests.allow_unprotected or given.tests.allow_unprotected
        tests = evolve(kept.tests, allow_unprotected=opted_in)
        settings = evolve(given, tests=tests, memory=kept.memory, plugins=kept.plugins)
        runners = stack.enter_context(
            open_runners(Registry(kept.plugin_options), settings, project.root, cache)
        )
        checkpoint = stored.reopen(runners.harnesses, emit)
        plan, sources = checkpoint.plan, checkpoint.plan.description.sources
        if plan.description.has_other_builds:
            raise UsageError(
                "a campaign with several sets of features cannot be resumed",
                help="start again with `gamma run`; `--incremental verdicts` keeps what is judged",
            )
        past_runs = PastRuns(project.root, cache, given, _stored_origin(plan), emit)
        publisher.set_aside_last_reports()
        guarded = plan.guards.activations.keys()
        done = len(guarded & checkpoint.file.ledger.verdicts.keys())
        emit(Status("Resuming", f"{done:,} of {counted(len(guarded), 'mutant')} are judged"))
        stopwatch = Stopwatch()
        stopwatch.go_on_from(plan.known.statistics)
        stopwatch.watch_lane(checkpoint)

        @functools.cache
        def builder() -> Builder:
            scope = _stored_scope(project, settings, kept.building)
            opened = stack.enter_context(open_builder(scope, emit, cache))
            return evolve(opened, protects_files=runners.protects_files)

        def prepare(
            plan: RunPlan, mutants: Sequence[Mutant], packages: Sequence[str]
        ) -> Checkpoint:
            population = Population(plan.mutants, sources, tuple(sources))
            return build_and_measure(
                builder(), runners, stopwatch, population, plan, mutants, packages
            )

        preview = Preview(publisher, project.root, registry)
        tools = JudgingTools(runners, builder, past_runs.killer_hints(), emit, preview, budget)
        judge = functools.partial(judge_package_sets, checkpoint, prepare, tools)
        judged = until_stopped(judge, plan, runners, budget)
        results, least = stopwatch.timed(judged.results), given.control.min_score
        report = make_report(plan.description, plan.mutants, results, least, judged.estimate)
        report = analyse(report, project.root, registry)
        publish = WholeProject(project, settings, publisher, plan.description.narrow).publish
        publish_and_gate(report, publish, past_runs, given.control, cache, judged.is_interrupted)


def _stored_origin(plan: RunPlan) -> MutantOrigin:
    tests, building = plan.settings.tests, plan.settings.building
    packages = building.members.mutated if building and not plan.description.diffed else ()
    return MutantOrigin(packages, False, tests.test_packages, tests.test_workspace, tests.own_tests)


def _stored_scope(
    project: Project, settings: Settings, stored: StoredBuildSettings | None
) -> BuildScope:
    if stored is None:
        raise RebuildUnavailable("an older Gamma began this campaign, and kept no build options")
    settings = evolve(
        settings,
        select=Select(),
        features=stored.features,
        build=stored.build,
        cache=evolve(settings.cache, copy_ignored=stored.copy_ignored),
    )
    return BuildScope.of(evolve(project, folder=Path(stored.folder)), settings, stored.members)
