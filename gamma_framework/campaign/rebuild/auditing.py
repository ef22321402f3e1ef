"""Judges mutants of a finished campaign again, in the rebuild lane."""

from collections.abc import Generator, Sequence

from attrs import evolve

from gamma_framework.campaign.equipment.laboratory import open_laboratory
from gamma_framework.campaign.equipment.workshop import open_workshop
from gamma_framework.campaign.population.members import Members, choose_members
from gamma_framework.campaign.population.survey import Survey
from gamma_framework.campaign.rebuild.lane import Ruling, stale_anchor
from gamma_framework.campaign.rebuild.rebuilding import Rebuilder
from gamma_framework.campaign.settings.options import Select, Settings
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Listener
from gamma_framework.model.project import Project
from gamma_framework.model.report import Report
from gamma_framework.model.verdict import Result
from gamma_framework.process.lifeline import lifeline
from gamma_framework.schedule.neighbours import Neighbours


def check_anchors(results: Sequence[Result], project: Project) -> None:
    reasons = {stale_anchor(result.mutant, project.root) for result in results}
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
) -> Generator[tuple[Result, Ruling], None, None]:
    """Only the suites that judged `report` judge again."""
    check_anchors(results, project)
    suites = {(case.package, case.suite) for case in report.tests} if report else set()
    mutated = {result.mutant.package for result in results}
    # The other selectors have done their work.
    select = Select(packages=settings.select.packages, workspace=settings.select.workspace)
    members = choose_members(project, select, settings.tests, mutated)
    tested = {package for package, _ in suites} or {*members.tested}
    built = {*((report and report.packages) or members.built), *mutated, *tested}
    # A report that names no packages is from when each was judged by its own tests.
    own_tests = settings.tests.own_tests or bool(report and not report.packages)
    settings = evolve(settings, select=select, tests=evolve(settings.tests, own_tests=own_tests))
    survey = Survey(project, settings, Members((*mutated,), (*tested, *members.tested), (*built,)))
    with (
        lifeline(),
        open_workshop(survey, settings, emit) as workshop,
        open_laboratory(survey.registry, settings, workshop.cache) as laboratory,
    ):
        rebuilder = Rebuilder(survey, settings, workshop, laboratory, {}, emit)
        by_id = {result.mutant.id: result for result in results}
        mutants = [result.mutant for result in results]
        neighbours = Neighbours(emit, settings.tests.capacities)
        lane = rebuilder.lane(mutants, tested, neighbours, suites or None)
        likely = {name: result.verdict.killed_by for name, result in by_id.items()}
        for mutant, ruling in lane.judge_all(mutants, likely):
            yield by_id[mutant.id], ruling
