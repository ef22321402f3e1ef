"""When a mutant has to meet whole suites, because one test can leave something for the next."""

from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from gamma_framework.decide.from_tests import Observation
from gamma_framework.trials.cases import Case
from gamma_framework.trials.requests import RunnableSuite

# A suite this quick runs whole for every survivor, since a dependency may keep state too.
_QUICK_SECONDS = 0.025
# A suite that has state and is this quick runs whole for every kill.
_AFFORDABLE_SECONDS = 0.25


def suites_to_run_whole(
    observations: Sequence[Observation],
    cases: Sequence[Case],
    whole_suites: Mapping[RunnableSuite, Case],
) -> Iterator[Case]:
    """The suites to run for a mutant that has passed `cases`, as `observations` show."""
    ran = [seen for seen in observations if seen.evidence.activated]
    usual = {case.id for case in (*cases, *whole_suites.values()) if case.leaves_files}
    suites = list(whole_suites.values())
    for number, whole in enumerate(suites):
        runnable = whole.runnable
        own = [seen for seen in ran if evolve(seen.cases[0], name="") == whole.id]
        leaving = [seen for seen in own if seen.evidence.left_files]
        new_files = any(usual.isdisjoint(seen.cases) for seen in leaving)
        has_state = runnable.shares_state or (
            runnable.has_dependencies and whole.wall < _QUICK_SECONDS
        )
        may_leak = new_files or (has_state and _shares_a_process(whole))
        if own and may_leak and all(seen.cases != (whole.id,) for seen in own):
            yield whole
        for later in (s for s in suites[number + 1 :] if s.id.package == whole.id.package):
            if later.after and leaving:
                yield later
            elif new_files:
                yield evolve(later, after=(whole,), passed_alone=False, unmapped=False)


def may_hide_a_failure(whole: Case) -> bool:
    """Whether a test that fails alone is to be tried on the state that the others leave too."""
    affordable = whole.wall < _AFFORDABLE_SECONDS or whole.unmapped
    return whole.runnable.shares_state and _shares_a_process(whole) and affordable


def _shares_a_process(whole: Case) -> bool:
    return len(whole.runnable.suite.cases) > 1 and not whole.runnable.suite.process_per_case
