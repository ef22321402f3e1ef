"""The contract of `gamma.analyses`: a finished report in, findings out."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from gamma_framework.ground.model.finding import Finding
from gamma_framework.ground.model.report import Report


@runtime_checkable
class Analysis(Protocol):
    """Groups undetected mutants, and says what to write. It cannot change a verdict or a score."""

    def findings(self, report: Report) -> Iterable[Finding]:
        """Findings for any of the undetected mutants. The same report gives the same findings.

        A mutant that several analyses claim goes to a `minor` finding if there is one, or else to
        the heaviest with a known cause. Those that none claims are grouped by function. The
        report may come from an earlier release, or from a merge.
        """
