"""The conformance check of `gamma.analyses`."""

from attrs import evolve

from gamma_framework.api import Analysis, Plugin, Report
from gamma_framework.results.analysis import checked
from gamma_framework.testing.reports import full_report, sample_report, sample_result
from gamma_framework.testing.rules import factory, require, unfailing


def check_analysis(plugin: Plugin[Analysis], *, options: object = None) -> None:
    """Checks a `gamma.analyses` plugin, and raises `AssertionError` at the first broken rule.

    The analysis gets an empty report, one with every outcome, one with odd characters, and one
    whose survivor no test is known to reach. Each time:

    - every finding has an id from `finding_id`, a cause, advice and at least one mutant;
    - its mutants are undetected, and none is in two findings;
    - a new instance gives the same findings.

    `options` is an instance of the plugin's options class, or its `[plugins.NAME]` table.
    """
    create = factory(plugin, Analysis, options)
    reports = {
        "an empty report": Report((), {}),
        "a report with every outcome": sample_report(),
        "a report with odd characters": full_report("`{0}%s é🦀"),
        "a report with no coverage": sample_report(sample_result()),
    }
    for which, report in ((which, evolve(r, findings=())) for which, r in reports.items()):
        with unfailing(f"`findings` on {which}"):
            findings, again = (list(map(checked, create().findings(report))) for _ in range(2))
        require(findings == again, f"the findings of {which} differ each time", "sort sets")
        names = [name for finding in findings for name in finding.mutants]
        undetected = {r.mutant.id for r in report.results if r.verdict.outcome.undetected}
        require(
            all(finding.mutants for finding in findings) and undetected.issuperset(names),
            f"a finding of {which} is empty, or has a mutant that is not undetected",
            "take only those with `verdict.outcome.undetected`",
        )
        require(len({*names}) == len(names), f"a mutant of {which} is in two findings", "pick one")
