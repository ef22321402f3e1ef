"""Gets a green baseline from the schema, or finds out whose fault a red one is."""

from collections.abc import Callable, Mapping

from attrs import frozen

from gamma_framework.build.converge import Converger, Prepared
from gamma_framework.cargo.messages import BuildOutput
from gamma_framework.judge.verdict import Observation
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Listener, Status
from gamma_framework.model.suite import CaseId
from gamma_framework.model.text import counted
from gamma_framework.model.trial import Limits
from gamma_framework.schedule.baseline import Baseline, Census, passes, reached
from gamma_framework.schedule.oracle import Group, Oracle

_LIMITS = Limits(wall=3600)
_SHOWN_LINES = 40


@frozen
class Calibrated:
    prepared: Prepared
    oracle: Oracle
    baseline: Baseline


def calibrate(
    converger: Converger,
    prepared: Prepared,
    oracle_of: Callable[[BuildOutput], Oracle],
    emit: Listener,
) -> Calibrated:
    original_passes = False
    while True:
        oracle = oracle_of(prepared.build)
        emit(Status("Testing", f"{counted(len(oracle.groups), 'suite')} with no mutant"))
        census = Census(oracle, prepared.site_count, _LIMITS, emit)
        wholes = census.whole()
        if not (red := _red(wholes)):
            return Calibrated(prepared, oracle, census.baseline(wholes))
        # A guard ends its temporaries early and shifts columns, and a test can see both.
        failing = [(group, case) for group, seen in red.items() for case in _failures(group, seen)]
        sites = {
            s for group, case in failing for s in reached(census.run(group, case.name or None))
        }
        if not original_passes:
            _check_original(oracle_of(converger.build_original()), emit)
            original_passes = True
        if not converger.isolate(sites):
            raise _failure(
                red,
                "only when the code is instrumented",
                "such a test usually reads its own crate's source; leave it out with "
                "`gamma run -- --skip NAME`",
            )
        prepared = converger.converge()


def _check_original(oracle: Oracle, emit: Listener) -> None:
    if red := _red(Census(oracle, 0, _LIMITS, emit).whole()):
        raise _failure(
            red,
            "with no mutant",
            "make `cargo test` pass, or leave a test out with `gamma run -- --skip NAME`",
        )


def _red(wholes: Mapping[Group, Observation]) -> dict[Group, Observation]:
    return {group: seen for group, seen in wholes.items() if not passes(seen)}


def _failures(group: Group, seen: Observation) -> list[CaseId]:
    names = [name for name in seen.facts.failed if name in group.suite.cases]
    return [group.case(name) for name in sorted(names) or [""]]


def _failure(red: Mapping[Group, Observation], when: str, advice: str) -> CampaignError:
    cases = [case for group, seen in red.items() for case in _failures(group, seen)]
    output = next(iter(red.values())).evidence.output.decode(errors="replace")
    lines = [*map(str, cases), "", *output.strip().splitlines()[-_SHOWN_LINES:]]
    verb = "fails" if len(cases) == 1 else "fail"
    message = f"{counted(len(cases), 'test')} {verb} {when}"
    return CampaignError(message, detail="\n".join(lines), help=advice)
