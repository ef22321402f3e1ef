"""What a narrow run has changed in the results of the whole project."""

from gamma_framework.api import Outcome, Report, counted, percent


def changes(before: Report, now: Report, with_scores: bool) -> str:
    old = {result.mutant.id: result.verdict.outcome for result in before.results}
    new = {result.mutant.id: result.verdict for result in now.results}
    moved = [(old.get(name), verdict.outcome) for name, verdict in new.items()]
    killed = sum(was is not Outcome.KILLED and is_ is Outcome.KILLED for was, is_ in moved)
    missed = sum(is_.undetected and not (was and was.undetected) for was, is_ in moved)
    pending = sum(was is not Outcome.PENDING and is_ is Outcome.PENDING for was, is_ in moved)
    still_open = {name for name, v in new.items() if v.outcome.undetected or v.unjudged}
    closed = sum(still_open.isdisjoint(finding.mutants) for finding in before.findings)
    counts = {
        f"{killed:,} now killed": killed,
        f"{missed:,} now undetected": missed,
        f"{pending:,} to judge again": pending,
        f"{len(old.keys() - new.keys()):,} gone": len(old.keys() - new.keys()),
        f"{counted(closed, 'finding')} closed": closed,
    }
    said = ", ".join(text for text, count in counts.items() if count) or "none"
    if not with_scores:
        return said
    # The effective score leaves unjudged mutants out, so an edit alone could raise it.
    first, second = (percent(report.score.least_effective) for report in (before, now))
    scope = "all runs so far" if now.filtered or now.selection else "whole project"
    unjudged = now.score.unjudged
    return (
        f"{said}; {scope} {first}"
        + f" -> {second}" * (first != second)
        + f", with {unjudged:,} unjudged counted as undetected" * bool(unjudged)
    )
