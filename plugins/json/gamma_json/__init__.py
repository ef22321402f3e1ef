"""Writes the report in the form that other tools, and Gamma itself, read."""

from collections.abc import Mapping

from gamma_framework.api import Plugin, Presentation, Report, encode_report


class JsonSink:
    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        return {"gamma-report.json": encode_report(report)}


PLUGIN = Plugin(JsonSink, api=1, summary="gamma-report.json, as mutation-testing-elements")
