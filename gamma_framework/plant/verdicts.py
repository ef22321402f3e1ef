"""What a run of the tests says about a mutation. There is no I/O here."""

from enum import StrEnum

from attrs import frozen

from gamma_framework.model.trial import Evidence, Limits, Stop

# What `sh` and `cmd` exit with when they cannot find or start a program.
_NOT_LAUNCHED = (126, 127, 9009)
_TIME_FACTOR = 5
_LEAST_SECONDS = 10.0
_MEMORY_FACTOR = 2
_MEMORY_HEADROOM = 1 << 30


class Verdict(StrEnum):
    CAUGHT = "CAUGHT"
    NOT_CAUGHT = "NOT_CAUGHT"
    COULD_NOT_MUTATE = "COULD_NOT_MUTATE"
    TIMEOUT = "TIMEOUT"


@frozen
class Result:
    verdict: Verdict
    reason: str = ""


def judge(evidence: Evidence) -> Result:
    """Only tests that started, and failed by themselves, catch anything."""
    if evidence.stop is Stop.FAULT:
        return Result(Verdict.COULD_NOT_MUTATE, f"the tests could not run: {evidence.fault}")
    if evidence.stop:
        limit = "memory ceiling" if evidence.stop is Stop.MEMORY else "time limit"
        return Result(Verdict.TIMEOUT, f"stopped at the {limit}")
    if evidence.exit_code in _NOT_LAUNCHED:
        reason = f"the shell could not start a command: exit {evidence.exit_code}"
        return Result(Verdict.COULD_NOT_MUTATE, reason)
    return Result(Verdict.CAUGHT if evidence.exit_code else Verdict.NOT_CAUGHT)


def derived_limits(baselines: list[Evidence], timeout: float | None, memory: int | None) -> Limits:
    wall = max(baseline.wall for baseline in baselines)
    peak = max(baseline.usage.memory for baseline in baselines)
    return Limits(
        wall=timeout or max(_LEAST_SECONDS, _TIME_FACTOR * wall),
        memory=memory or max(_MEMORY_FACTOR * peak, peak + _MEMORY_HEADROOM),
    )
