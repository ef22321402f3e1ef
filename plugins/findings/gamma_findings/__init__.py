"""Says why mutants went undetected, and which are seldom worth a test."""

from collections.abc import Iterable

from gamma_framework.api import Finding, Plugin, Report


class ByCause:
    def findings(self, report: Report) -> Iterable[Finding]:
        from gamma_findings.causes import by_cause

        return by_cause(report)


PLUGIN = Plugin(
    ByCause,
    api=1,
    summary="Groups undetected mutants by the test that they lack",
    preload=("gamma_findings.causes",),
)
