"""Writes the report as one page that works offline."""

from collections.abc import Mapping

from gamma_framework.api import Plugin, Presentation, Report


class HtmlSink:
    whole_project = interim = True

    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        # Every command loads its plugins, and few of them need jinja2.
        from gamma_html.page import page

        return {"gamma-report.html": page(report)}


PLUGIN = Plugin(
    HtmlSink, api=1, summary="gamma-report.html, one offline page", preload=("gamma_html.page",)
)
