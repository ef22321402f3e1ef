"""Judges mutants of a finished campaign again, in the rebuild lane."""

from collections.abc import Callable, Collection, Generator, Iterator, Sequence

from attrs import evolve

from gamma_framework.api import Rejudged
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.events import Listener, Status
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.verdict import Outcome, Result, Verdict
from gamma_framework.ground.model.without_tests import before_running
from gamma_framework.ground.registry.plugins import Registry
from gamma_framework.ground.settings.options import Select, Settings
from gamma_framework.judging.cases import Baseline
from gamma_framework.judging.entry import Entry
from gamma_framework.judging.mutant_plan import MutantPlan
from gamma_framework.judging.runners import Runners, open_runners
from gamma_framework.judging.search import Decision
from gamma_framework.judging.suite_state import SuiteState
from gamma_framework.judging.sweep import Sweep
from gamma_framework.judging.trial_source import TrialSetting
from gamma_framework.rust.builds.lane import Lane
from gamma_framework.rust.builds.plain import PlainBuilds
from gamma_framework.rust.builds.plain_edits import stale_reason
from gamma_framework.rust.discovery.packages import Members, choose_members
from gamma_framework.rust.discovery.scope import BuildScope
from gamma_framework.rust.instrument.builder import Builder, open_builder
from gamma_framework.rust.plan.checkpoint import new_ledger
from gamma_framework.rust.workspace.snapshot import TreeSnapshot

_OCCASIONAL_KILL = "the test fails on only some runs with the edit, and on none without it"
_NOT_COMPILED = (Outcome.UNVIABLE, Outcome.IGNORED, Outcome.NOTBUILT, Outcome.PENDING)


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
        mutants, only = [result.mutant for result in results], suites or None
        compiled = {r.mutant.id for r in results if r.verdict.outcome not in _NOT_COMPILED}

        def new_lane(builder: Builder, place: int) -> Lane:
            return Lane(builder, runners, {}, mutants, tested, only, place)

        if runs_tests:
            yield from _by_tests(results, compiled, builder, new_lane, runners)
            return
        emit(Status("Building", "the original code, for the rebuild lane"))
        (lane := new_lane(builder, 0)).hold(None)
        for result in results:
            lane.hold(result.mutant, result.mutant.id in compiled)
            lane.clear()
            respelled = lane.edits.respelled.get(result.mutant.id, {})
            yield Rejudged(result, before_running(None), "", "", respelled)


def _by_tests(
    results: Sequence[Result],
    compiled: Collection[str],
    builder: Builder,
    new_lane: Callable[[Builder, int], Lane],
    runners: Runners,
) -> Iterator[Rejudged]:
    ledger, by_id = new_ledger(builder.emit).ledger, {r.mutant.id: r for r in results}
    scheduler = runners.scheduler(ledger, TreeSnapshot({}, [], builder.cache))
    mutants = {name: result.mutant for name, result in by_id.items()}
    plain = PlainBuilds(lambda: builder, new_lane, mutants, runners, scheduler, compiled)
    found: dict[str, Rejudged] = {}

    def plan_of(name: str) -> MutantPlan:
        mutant, killers = mutants[name], by_id[name].verdict.killed_by
        plan = MutantPlan.of(mutant, builder.scope.judging_tests.shared)
        return evolve(plan, reported_killers=killers)

    def review(mutant: MutantPlan, decision: Decision, entries: Sequence[Entry]) -> Verdict:
        if plain.failure:
            raise plain.failure
        name, killing = mutant.id, decision.killing
        bad = (seen for seen in entries if seen.ran_away or seen.was_refused)
        deciding = killing or next(bad, None)
        shown = [deciding] if deciding else [seen for seen in entries if seen.passed]
        output = "".join(seen.evidence.output.decode(errors="replace") for seen in shown)
        passes = (seen.tests[0] for seen in entries if seen.passed)
        is_occasional = killing and not {killing.tests[0], killing.suite}.isdisjoint(passes)
        caveat = _OCCASIONAL_KILL if is_occasional else ""
        output = plain.outputs.get(name, output)
        found[name] = Rejudged(by_id[name], decision.verdict, output, caveat, plain.respelled(name))
        return decision.verdict

    setting, unused = TrialSetting(ledger, runners.budgets), SuiteState(Baseline((), {}), ())
    sweep = Sweep(scheduler, setting, unused, plan_of, review)
    with plain.closing():
        # A kill can be withdrawn until the end, so those are given last.
        for _ in sweep.run(by_id):
            yield from [found.pop(n) for n in list(found) if not found[n].verdict.killed_by]
    yield from found.values()
