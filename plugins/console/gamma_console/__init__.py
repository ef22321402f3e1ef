"""Progress on stderr, in Cargo's manner, and the results on stdout."""

import sys
from collections.abc import Mapping

from gamma_console.progress import ProgressView
from gamma_console.results import findings, footer
from gamma_console.terminal import Terminal
from gamma_framework.api import (
    Caution,
    Ended,
    Event,
    Finished,
    Judged,
    Listener,
    Plugin,
    Presentation,
    Progress,
    Relayed,
    Report,
    Status,
)


class Console:
    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        return {}

    def listen(self, presentation: Presentation) -> Listener:
        out = Terminal(sys.stdout, presentation.color)
        err = Terminal(sys.stderr, presentation.color)
        line = ProgressView(err, presentation)

        def show(event: Event) -> None:
            match event:
                case Progress():
                    line.update(event)
                case Judged(result):
                    line.count(result)
                case Status(verb, detail):
                    line.clear()
                    err.write([[(verb.rjust(12), "good"), f" {detail}"]])
                case Caution(message):
                    line.clear()
                    err.write(err.wrapped([("warning", "warn"), ": "], message))
                case Relayed(text):
                    line.clear()
                    err.write([[(f"{'|':>12} ", "faint"), text]])
                case Finished(report, written):
                    line.clear()
                    out.write(findings(report, presentation, out))
                    out.write(footer(report, written, out))
                case Ended():
                    line.clear()

        return show


PLUGIN = Plugin(Console, api=1, summary="Progress, survivors and scores in the terminal")
