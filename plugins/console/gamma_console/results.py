"""What a finished campaign prints, and how it shares a hundred lines."""

from gamma_console.findings import top_findings
from gamma_console.mutants import mutant_list
from gamma_console.summary import closing, details, scores, unjudged, untested_changes
from gamma_console.terminal import Line, Terminal
from gamma_framework.api import Finished, Presentation

MOST_ROWS = 100
# A long run's progress lines do not push the results out.
_MOST_ROWS_BEFORE = 25
_ROWS_FOR_DETAILS = 6


def results(end: Finished, presentation: Presentation, out: Terminal, used: int) -> list[Line]:
    """`used` is the number of rows that the run has printed so far."""
    listed = list(mutant_list(end.report, presentation, out))
    head, tail = [*untested_changes(end.report, out), *scores(end, out)], list(closing(end, out))
    if presentation.show_mutants:
        return [*listed, *head, *details(end.report, out, None), *tail]
    head = [*unjudged(end.report, out), *head]
    room = MOST_ROWS - min(used, _MOST_ROWS_BEFORE) - out.height([*head, *tail])
    kept = min(_ROWS_FOR_DETAILS, out.height(details(end.report, out, room)))
    top = top_findings(end, out, room - kept)
    return [*listed, *top, *head, *details(end.report, out, room - out.height(top)), *tail]
