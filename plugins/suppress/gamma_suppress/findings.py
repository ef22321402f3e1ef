"""Which of a finding's mutants the source still has."""

from collections import Counter
from collections.abc import Iterable, Mapping

from gamma_framework.api import Finding, Mutant, Report, UsageError, tokens


def unchanged_members(finding: Finding, report: Report, present: Mapping[str, Mutant]) -> list[str]:
    """The ids that still name the same edits. It is an error if there are none."""
    old = {result.mutant.id: result.mutant for result in report.results}
    sites = {(old[name].file, old[name].item_path) for name in finding.mutants}

    def counts(mutants: Iterable[Mutant]) -> Counter[tuple[object, ...]]:
        return Counter(_edit(m) for m in mutants if (m.file, m.item_path) in sites)

    before, now = counts(old.values()), counts(present.values())
    # Equal edits in a function are numbered in order, so adding or removing one changes ids.
    names = [
        name
        for name in finding.mutants
        if (mutant := present.get(name))
        and (mutant.digest == old[name].digest or before[_edit(old[name])] == now[_edit(mutant)])
    ]
    if not names:
        raise UsageError(
            f"the code of every mutant of the finding `{finding.id}` has changed since the run",
            help="`gamma run` makes the findings again",
        )
    return names


def _edit(mutant: Mutant) -> tuple[object, ...]:
    site = mutant.file, mutant.item_path, mutant.mutator
    return (*site, tokens(mutant.original), tokens(mutant.replacement))
