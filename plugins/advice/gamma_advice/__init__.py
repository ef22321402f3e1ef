"""Writes where a campaign's time went, and what to change."""

from collections.abc import Mapping

from gamma_advice.page import page
from gamma_framework.api import Plugin, Presentation, Report


class AdviceSink:
    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        return {"gamma-perf-advice.md": "".join(f"{line}\n" for line in page(report)).encode()}


PLUGIN = Plugin(AdviceSink, api=1, summary="gamma-perf-advice.md: where the time went")
