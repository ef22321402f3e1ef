"""Judges mutants of a finished campaign again, in the rebuild lane."""

from collections.abc import Generator, Sequence

from attrs import evolve

from gamma_framework.api import Rejudged
from gamma_framework.execute.by_rebuild import prepare_edits, start_rebuilds
from gamma_framework.execute.rebuilds import OCCASIONAL_KILL
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.events import Listener
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.verdict import Outcome, Result
from gamma_framework.ground.model.without_tests import before_running
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.ground.settings.options import Select, Settings
from gamma_framework.judging.runners import open_runners
from gamma_framework.rust.builds.plain_edits import stale_reason
from gamma_framework.rust.discovery.packages import Members, choose_members
from gamma_framework.rust.discovery.scope import BuildScope
from gamma_framework.rust.instrument.builder import open_builder
from gamma_framework.trials.isolation import IsolationPolicy

_COMPILED = frozenset(
    {
        Outcome.KILLED,
        Outcome.SURVIVED,
        Outcome.UNCOVERED,
        Outcome.TIMEOUT,
        Outcome.OUTOFMEM,
        Outcome.FLAKY,
    }
)


def check_source_unchanged(results: Sequence[Result], project: Project) -> None:
    reasons = {stale_reason(result.mutant, project.root) for result in results}
    if stale := sorted(filter(None, reasons)):
        raise CampaignError(
            "the report no longer fits the source",
            detail="\n".join(stale),
            help="`gamma run` writes a new one",
        )


def rejudge(
    results: Sequence[Result],
    report: Report | None,
    project: Project,
    settings: Settings,
    emit: Listener,
    runs_tests: bool,
) -> Generator[Rejudged, None, None]:
    """Only the suites that judged `report` judge again."""
    suites = {(case.package, case.suite) for case in report.tests} if report else set()
    mutated = {result.mutant.package for result in results}
    # The report already names the mutants, so only the package selectors still matter.
    select = Select(packages=settings.select.packages, workspace=settings.select.workspace)
    members = choose_members(project, select, settings.tests, mutated)
    tested = {package for package, _ in suites} or {*members.tested}
    built = {*((report and report.packages) or members.built), *mutated, *tested}
    # A report that names no packages is from when each was judged by its own tests.
    own_tests = settings.tests.own_tests or bool(report and not report.packages)
    settings = evolve(settings, select=select, tests=evolve(settings.tests, own_tests=own_tests))
    members = Members((*mutated,), (*tested, *members.tested), (*built,))
    with (
        open_builder(BuildScope.of(project, settings, members), emit) as opened,
        open_runners(
            Registry(settings.plugin_options), settings, project.root, opened.cache
        ) as runners,
    ):
        builder = evolve(opened, protects_files=runners.protects_files)
        by_id = {result.mutant.id: result for result in results}
        mutants = [result.mutant for result in results]
        compiled = {r.mutant.id for r in results if r.verdict.outcome in _COMPILED}
        if not runs_tests:
            edits, _ = prepare_edits(builder, runners, {}, mutants, tested)
            edits.build_original()
            for result in results:
                with edits.built(result.mutant, result.mutant.id in compiled):
                    respelled = edits.respelled.get(result.mutant.id, {})
                yield Rejudged(result, before_running(None), "", "", respelled)
            return
        isolation = IsolationPolicy(emit, settings.tests.capacities)
        runner = start_rebuilds(builder, runners, {}, mutants, tested, isolation, suites or None)
        likely = {name: result.verdict.killed_by for name, result in by_id.items()}
        for mutant, rebuilt in runner.judge_all(mutants, likely, compiled):
            caveat = OCCASIONAL_KILL if rebuilt.verdict.reason == OCCASIONAL_KILL else ""
            respelled = runner.edits.respelled.get(mutant.id, {})
            yield Rejudged(by_id[mutant.id], rebuilt.verdict, rebuilt.output, caveat, respelled)
