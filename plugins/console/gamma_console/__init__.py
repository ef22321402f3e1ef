"""Progress on stderr, in Cargo's manner, and the results on stdout."""

import sys
from collections.abc import Mapping

from gamma_console.answer import answer_in_json
from gamma_console.findings import settled_findings
from gamma_console.progress import ProgressView
from gamma_console.results import results
from gamma_console.terminal import Line, Terminal
from gamma_framework.api import (
    Caution,
    Ended,
    Event,
    Finished,
    Idle,
    Judged,
    Listener,
    Plugin,
    Presentation,
    Progress,
    Relayed,
    Report,
    Settled,
    Status,
)

_WARNING: Line = [("warning", "warn"), ": "]
_MOST_WARNINGS = 8
_MORE_WARNINGS = "there are more warnings, which `--show-mutants` prints"


class Console:
    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        return {}

    def listen(self, presentation: Presentation) -> Listener:
        if presentation.json:
            return answer_in_json
        out = Terminal(sys.stdout, presentation.color)
        err = Terminal(sys.stderr, presentation.color)
        line = ProgressView(err, presentation)

        warnings = 0

        def show(event: Event) -> None:
            nonlocal warnings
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
                    warnings += 1
                    if presentation.show_mutants or warnings <= _MOST_WARNINGS:
                        err.write(err.wrapped(_WARNING, message))
                    elif warnings == _MOST_WARNINGS + 1:
                        err.write(err.wrapped(_WARNING, _MORE_WARNINGS))
                case Relayed(text):
                    line.clear()
                    err.write([[(f"{'|':>12} ", "faint"), text]])
                case Settled() if presentation.progress != "never":
                    line.clear()
                    err.write(settled_findings(event, err))
                case Finished():
                    line.clear()
                    out.write(results(event, presentation, out, err.rows_written))
                case Ended() | Idle():
                    line.clear()

        return show


PLUGIN = Plugin(Console, api=1, summary="Progress, findings and scores in the terminal")
