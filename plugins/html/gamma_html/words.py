"""What the page says about outcomes, causes and effects, and what it reads from a reason."""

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
_LONGEST_QUOTE = 80


def stuck_tests(verdict: Verdict) -> tuple[CaseId, ...]:
    """The test that hung or ran out of memory. Only the start of the reason names it."""
    if verdict.outcome not in OVER_A_LIMIT:
        return ()
    return tuple(
        case
        for case in verdict.covered_by
        if verdict.reason.startswith(f"`{case.name or case.suite}` ")
    )


def cause_in_words(cause: str) -> str:
    """Any plugin can add a cause, so its name is all that there is to go by."""
    words = re.sub(r"[-_\s]+", " ", cause).strip()
    return "Cause unknown" if words in ("", "unknown") else words[0].upper() + words[1:]


def measured(verdict: Verdict) -> str:
    """How far a survivor's change got, one sentence to a line. It omits what was not measured."""
    if verdict.outcome is not Outcome.SURVIVED:
        return ""
    effects = verdict.effects
    code = " ".join(effects.expression.split())
    quotable = code and "`" not in code and len(code) <= _LONGEST_QUOTE
    expression = f"`{code}`" if quotable else "the edited expression"
    # `infected` tells of the edit alone, and `expression` may hold more than that.
    value = (
        (verdict.infected, "the value of the edited code")
        if effects.value is None
        else (effects.value, f"the value of {expression}")
    )
    compared = (
        value,
        (effects.condition, "the value of the condition that holds the edit"),
        (effects.path, "which other parts of the function ran, or how often"),
        (effects.result, "what the function returned"),
    )
    lines = [
        f"In some test, the edit changed {what}." if differed else f"The edit never changed {what}."
        for differed, what in compared
        if differed is not None
    ]
    for subject, only in (
        (f"{expression} was always", effects.only_value),
        ("the function's result was always", effects.only_result),
    ):
        if only:
            lines.append(f"Without the edit, {subject} {only if only == 'empty' else f'`{only}`'}.")
    return "\n".join(lines)


def split_at_code(text: str) -> list[str]:
    """Prose and the code between backticks, in turns, starting with prose."""
    return re.split(r"`([^`]+)`", text)
