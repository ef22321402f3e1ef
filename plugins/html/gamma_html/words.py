"""What the page says about each outcome, and what it reads from a reason."""

import re

from gamma_framework.api import CaseId, Outcome, Verdict

MEANINGS = {
    Outcome.KILLED: "A test failed on the changed code, as it should.",
    Outcome.SURVIVED: "Tests ran the changed code and passed. It counts as undetected.",
    Outcome.TIMEOUT: "No test failed, but a test or the build hung. It counts as undetected.",
    Outcome.OUTOFMEM: (
        "No test failed, but a test or the build ran out of memory. It counts as undetected."
    ),
    Outcome.UNCOVERED: "No test runs the changed code. It counts as undetected.",
    Outcome.UNVIABLE: "The changed code does not compile. Neither score counts it.",
    Outcome.IGNORED: (
        "It was set aside, or proved to behave as the original does. Neither score counts it."
    ),
    Outcome.NOTBUILT: (
        "This build leaves the code out, or Gamma could not build the change. "
        "Neither score counts it."
    ),
    Outcome.FLAKY: "A test failed, but perhaps not because of the change. Neither score counts it.",
    Outcome.PENDING: "It has no verdict yet. Neither score counts it.",
}
OVER_A_LIMIT = (Outcome.TIMEOUT, Outcome.OUTOFMEM)


def stuck_tests(verdict: Verdict) -> tuple[CaseId, ...]:
    """The test that hung or ran out of memory. Only the start of the reason names it."""
    if verdict.outcome not in OVER_A_LIMIT:
        return ()
    return tuple(
        case
        for case in verdict.covered_by
        if verdict.reason.startswith(f"`{case.name or case.suite}` ")
    )


def split_at_code(text: str) -> list[str]:
    """Prose and the code between backticks, in turns, starting with prose."""
    return re.split(r"`([^`]+)`", text)
