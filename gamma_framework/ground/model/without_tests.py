"""The verdicts that need no test result: from a directive, a prover or the compiler."""

from gamma_framework.ground.model.mutant import Suppression
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.text import brief
from gamma_framework.ground.model.trial import Stop
from gamma_framework.ground.model.verdict import CFG_IS_FALSE, Outcome, Verdict

NOT_COMPILED = Verdict(Outcome.NOTBUILT, CFG_IS_FALSE)
UNGUARDABLE = Verdict(Outcome.NOTBUILT, "it cannot share a build with the original code")
BUILD_FAILED_ELSEWHERE = Verdict(
    Outcome.PENDING, "the build failed, and the compiler blames no code"
)
OUT_OF_TIME = Verdict(Outcome.PENDING, "the time budget ran out")
INTERRUPTED = Verdict(Outcome.PENDING, "the run was interrupted")
STILL_RUNNING = Verdict(Outcome.PENDING, "the run has not ended")
BUILD_WAS_REFUSED = Verdict(
    Outcome.PENDING, "its build was kept from writing outside the scratch space"
)
BREAKS_BUILD_SCRIPT = Verdict(Outcome.KILLED, "a build script fails")
BREAKS_MACRO_USERS = Verdict(Outcome.KILLED, "code that uses the macro no longer compiles")


def before_running(suppression: Suppression | None) -> Verdict:
    if suppression is None:
        return Verdict(Outcome.PENDING)
    return Verdict(Outcome.IGNORED, suppression.reason or f"skipped on line {suppression.line}")


def equivalent(proof: str) -> Verdict:
    return Verdict(Outcome.IGNORED, f"equivalent: {proof}")


def unviable(compile_error: str) -> Verdict:
    return Verdict(Outcome.UNVIABLE, brief(compile_error, 160))


def edit_no_longer_fits(why: str) -> Verdict:
    return Verdict(Outcome.PENDING, why)


def stops_compiling(test: CaseId) -> Verdict:
    """For an edit under which a doctest no longer compiles, which `cargo test` calls a failure."""
    return Verdict(Outcome.KILLED, killed_by=(test,), covered_by=(test,))


def stopped_build(stop: Stop) -> Verdict:
    """For a mutant that the compiler runs, and that took the build past a limit."""
    if stop is Stop.FAULT:
        return Verdict(Outcome.PENDING, "the build could not be run")
    if stop in (Stop.MEMORY, Stop.LEAK):
        return Verdict(Outcome.OUTOFMEM, "the build exceeded its memory ceiling")
    return Verdict(Outcome.TIMEOUT, "the build did not end")
