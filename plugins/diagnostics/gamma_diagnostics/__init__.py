"""Writes figures about a campaign that can be shared without its source."""

import json
from collections.abc import Mapping

from gamma_diagnostics.aggregates import aggregates
from gamma_framework.api import Plugin, Presentation, Report


class DiagnosticsSink:
    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        document = aggregates(report, presentation.diag_names)
        return {"gamma-diagnostics.json": json.dumps(document, indent=1).encode() + b"\n"}


PLUGIN = Plugin(DiagnosticsSink, api=1, summary="gamma-diagnostics.json: figures to share")
