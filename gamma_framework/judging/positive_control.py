"""The positive control: before any verdict, each harness must report a forced failure."""

from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.trial import FORCED, Activation, Limits
from gamma_framework.judging.cases import Case, RunnableSuite
from gamma_framework.judging.conditions import Conditions
from gamma_framework.judging.process import slot
from gamma_framework.judging.requests import Request, Task
from gamma_framework.judging.scheduler import Scheduler

_TRIES = 8
_LIMITS = Limits(wall=600)
_AT_START = Activation(FORCED, FORCED, FORCED)


def check_positive_control(
    reaching: Mapping[Case, Activation],
    runnables: Sequence[RunnableSuite],
    scheduler: Scheduler,
) -> None:
    """`reaching` has, for each test, a site that it reaches."""
    for harness in dict.fromkeys(runnable.harness_name for runnable in runnables):
        own = [runnable for runnable in runnables if runnable.harness_name == harness]
        sites = {case: at for case, at in reaching.items() if case.runnable.harness_name == harness}
        # These go first, since a test that is ended halfway cannot clean up after itself.
        requests = [*_at_start(own), *_at_sites(sites)]
        if all(scheduler.run([_is_noticed(requests)])):
            continue
        if sites or any(map(_links_runtime, own)):
            raise CampaignError(
                f"the positive control failed: under the {harness} harness, a forced failure "
                "did not come back as a kill, so the score is withheld",
                help="look for a Cargo runner or a plugin that hides the environment or the exit "
                "status of the tests",
            )


def _at_start(runnables: Sequence[RunnableSuite]) -> Iterator[Request]:
    for runnable in runnables:
        # Where each test is a program of its own, not all of them link the mutated code.
        for name in runnable.suite.cases[: None if runnable.suite.separate else 1] or ("",):
            yield _forced(runnable, runnable.case(name), _AT_START)


def _at_sites(sites: Mapping[Case, Activation]) -> Iterator[Request]:
    """A test may expect a failure, or ignore its child's, so several are tried."""
    for case in sorted(sites, key=lambda case: case.wall)[:_TRIES]:
        yield _forced(case.runnable, case.id, evolve(sites[case], arm=FORCED))


def _forced(runnable: RunnableSuite, test: CaseId, at: Activation) -> Request:
    return Request(runnable, (test,), _LIMITS, Conditions(counts=False), activation=at)


def _is_noticed(requests: Sequence[Request]) -> Task[bool]:
    faults = []
    for request in requests:
        seen = yield request
        # A doctest that should panic takes the failure for its panic, and so passes.
        expects_failure = request.runnable.suite.separate and seen.evidence.exit_code
        if (seen.failed or expects_failure) and seen.evidence.activated and not seen.was_refused:
            return True
        faults.append(seen.evidence.fault)
    if faults and all(faults):
        raise CampaignError(
            f"no test could be run: {faults[0]}", help="`--resume-testing` tries again"
        )
    return False


def _links_runtime(runnable: RunnableSuite) -> bool:
    """Tests that link no mutated code cannot notice anything, and its mutants are uncovered."""
    suite, programs = runnable.suite, [runnable.executable]
    if not runnable.executable:
        selections = [(name,) for name in suite.cases] if suite.separate else [None]
        programs = [w for s in selections for w in runnable.harness.launch(suite, s, False).argv]
    return slot.links_runtime(programs)
