"""What a run of the tests says about a mutation. There is no I/O here."""

from enum import StrEnum

from attrs import frozen

from gamma_framework.api import Evidence, Limits, Stop

# What `sh` and `cmd` exit with when they cannot find or start a program.
_NOT_LAUNCHED = (126, 127, 9009)
_TIME_FACTOR = 5
_LEAST_SECONDS = 10.0
_MEMORY_FACTOR = 2
_MEMORY_HEADROOM = 1 << 30


class PlantOutcome(StrEnum):
    CAUGHT = "CAUGHT"
    NOT_CAUGHT = "NOT_CAUGHT"
    COULD_NOT_MUTATE = "COULD_NOT_MUTATE"
    TIMEOUT = "TIMEOUT"


@frozen
class PlantResult:
    verdict: PlantOutcome
    reason: str = ""


def judge(evidence: Evidence) -> PlantResult:
    """A mutation is caught only if the tests started and then failed without being stopped."""
    if evidence.stop is Stop.FAULT:
        return PlantResult(
            PlantOutcome.COULD_NOT_MUTATE, f"the tests could not run: {evidence.fault}"
        )
    if evidence.stop:
        limit = "memory ceiling" if evidence.stop is Stop.MEMORY else "time limit"
        return PlantResult(PlantOutcome.TIMEOUT, f"stopped at the {limit}")
    if evidence.exit_code in _NOT_LAUNCHED:
        reason = f"the shell could not start a command: exit {evidence.exit_code}"
        return PlantResult(PlantOutcome.COULD_NOT_MUTATE, reason)
    return PlantResult(PlantOutcome.CAUGHT if evidence.exit_code else PlantOutcome.NOT_CAUGHT)


def derived_limits(baselines: list[Evidence], timeout: float | None, memory: int | None) -> Limits:
    wall = max(baseline.wall for baseline in baselines)
    peak = max(baseline.usage.memory for baseline in baselines)
    return Limits(
        wall=timeout or max(_LEAST_SECONDS, _TIME_FACTOR * wall),
        memory=memory or max(_MEMORY_FACTOR * peak, peak + _MEMORY_HEADROOM),
    )
