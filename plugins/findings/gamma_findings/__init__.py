"""Two analyses: why mutants went undetected, and which are seldom worth a test."""

from collections.abc import Iterable

from gamma_framework.api import Finding, Plugin, Report


class ByCause:
    def findings(self, report: Report) -> Iterable[Finding]:
        from gamma_findings.causes import by_cause

        return by_cause(report)


class SeldomWorthATest:
    def findings(self, report: Report) -> Iterable[Finding]:
        from gamma_findings.minor import minor_findings

        return minor_findings(report)


CAUSES = Plugin(
    ByCause,
    api=1,
    summary="Groups undetected mutants by the test that they lack",
    preload=("gamma_findings.causes",),
)
MINOR = Plugin(
    SeldomWorthATest,
    api=1,
    summary="Folds away logging, capacity hints, wording and `?` on formatting",
    preload=("gamma_findings.minor",),
)
