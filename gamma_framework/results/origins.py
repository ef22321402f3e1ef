"""Which packages the run that judged a mutant had, so that `--mutant` can judge it alike."""

from collections.abc import Mapping
from typing import NamedTuple

from gamma_framework.ground.model.report import Report
from gamma_framework.ground.model.verdict import Outcome


class MutantOrigin(NamedTuple):
    """All but the last are the options of the same name."""

    packages: tuple[str, ...] = ()
    workspace: bool = False
    test_packages: tuple[str, ...] = ()
    test_workspace: bool = False
    own_tests: bool = False
    reached_by: tuple[str, ...] = ()
    """The packages whose tests ran it. One may run a program, and not depend on its package."""


def origins_after(
    known: Mapping[str, MutantOrigin], report: Report, run: MutantOrigin
) -> dict[str, MutantOrigin]:
    """A run that stops at the first kill may not meet every package that reaches a mutant."""
    origins = dict(known)
    for result in report.results:
        name, verdict = result.mutant.id, result.verdict
        if verdict.outcome is Outcome.KILLED or verdict.outcome.undetected:
            reached_by = {case.package for case in (*verdict.covered_by, *verdict.killed_by)}
            reached_by.update(known.get(name, run).reached_by)
            origins[name] = run._replace(reached_by=tuple(sorted(reached_by)))
    return origins
