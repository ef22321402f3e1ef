"""Writes the undetected mutants for code scanning and for editors."""

from collections.abc import Mapping

from gamma_framework.api import Plugin, Presentation, Report


class SarifSink:
    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        # sarif-om defines some fifty classes on import.
        from gamma_sarif.log import encode_log

        return {"gamma-report.sarif": encode_log(report, presentation.sarif_level)}


PLUGIN = Plugin(
    SarifSink,
    api=1,
    summary="gamma-report.sarif, with the undetected mutants",
    preload=("gamma_sarif.log",),
)
