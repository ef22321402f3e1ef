"""The conformance check of `gamma.sinks`."""

import contextlib
import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath

from attrs import evolve, frozen

from gamma_framework import api
from gamma_framework.api import Event, LiveSink, Plugin, Presentation, Report, Sink
from gamma_framework.testing.reports import full_report, sample_report, sample_result
from gamma_framework.testing.rules import factory, require, unfailing

# A sink may print escapes of its own, so each of these is one that no sink has a use for.
_CONTROLS = ("\x1b]0;kit", "\x9bkit", "\u202ekit", "\rkit", "\n::kit::", "##[kit]")
_TAG = "</script><kit-tag>"
_HOSTILE = f"{_TAG}&\"'`|\\{{0}}%s é🦀{''.join(_CONTROLS)}"
_PLAIN_NAME = re.compile(r'[^\x00-\x1f/\\:*?"<>|]*[^\x00-\x20/\\:*?"<>|.]')
_PRESENTATIONS = (
    Presentation(),
    Presentation("always", "always", True, True, True, "github", "error", "names"),
)


@frozen
class _Novelty(Event):
    """What a later version of Gamma might send."""


def check_sink(plugin: Plugin[Sink], *, options: object = None) -> None:
    """Checks a `gamma.sinks` plugin, and raises `AssertionError` at the first broken rule.

    The sink renders an empty report, one with no verdict yet, one with every outcome, and one
    with markup and control characters in its source, paths, test names and notes. Each time:

    - it gives `bytes` under plain file names, and the same again from a new instance;
    - `.json`, `.sarif`, `.xml` and `.svg` files parse, and `.html` files hold no injected tag;
    - no control character of the project's reaches `sys.stdout` or `sys.stderr`.

    A `LiveSink` also hears every kind of event, a kind that it cannot know, and a campaign that
    ends before it begins. The sink really runs, so point any that sends or appends somewhere
    at a stand-in.

    `options` is an instance of the plugin's options class, or its `[plugins.NAME]` table.
    """
    create = factory(plugin, Sink, options)
    reports = {
        "a report with every outcome": sample_report(),
        "an empty report": Report((), {}),
        "a report with no verdict yet": sample_report(sample_result("pending")),
        "a report with hostile text": evolve(full_report(_HOSTILE), min_score=80.0),
    }
    for which, report in reports.items():
        for presentation in _PRESENTATIONS:
            sink = create()
            with _watched(f"`render` on {which}"):
                files = sink.render(report, presentation)
                again = create().render(report, presentation)
            _check_files(files, which)
            require(
                files == again,
                f"`render` gives different files each time on {which}",
                "sort sets, and take the time from `report.created`",
            )
            if isinstance(sink, LiveSink):
                _tell(sink, presentation, _events(report), which)
    if isinstance(sink, LiveSink):
        _tell(sink, Presentation(), [], "a campaign that fails at once")
        with _watched("an unknown kind of event", "ignore the events that you do not know"):
            listener = sink.listen(Presentation())
            listener(_Novelty())
            listener(api.Ended())


def _events(report: Report) -> list[Event]:
    said = "".join(report.notes) or "a line"
    return [
        api.Status("Building", said),
        api.Relayed(said),
        api.Caution(said),
        api.Progress("Judging", 0, len(report.results)),
        *map(api.Judged, report.results),
        api.Settled(report, report.findings),
        api.Progress("Judging", len(report.results), len(report.results)),
        api.Finished(report, (Path(said, "report.json"),)),
    ]


def _tell(sink: LiveSink, presentation: Presentation, events: list[Event], which: str) -> None:
    with _watched(f"listening to {which}"):
        listener = sink.listen(presentation)
        for event in (*events, api.Ended()):
            listener(event)


@contextlib.contextmanager
def _watched(what: str, remedy: str = "handle that input") -> Iterator[None]:
    written = io.BytesIO()
    screen = io.TextIOWrapper(written, "utf-8", newline="", write_through=True)
    with unfailing(what, remedy), contextlib.redirect_stdout(screen):  # noqa: SIM117
        with contextlib.redirect_stderr(screen):
            yield
    # A logging handler may keep the stream, so it is left open.
    shown = written.getvalue().decode(errors="replace")
    for control in _CONTROLS:
        require(
            control not in shown,
            f"{what} prints the project's {control!r} raw, which can drive a terminal or CI",
            "pass source, paths, names and notes through `api.printable`",
        )


def _check_files(files: Mapping[str, bytes], which: str) -> None:
    require(
        isinstance(files, Mapping),
        f"`render` gives a `{type(files).__name__}`, not a mapping",
        "return file names with their contents, or `{}`",
    )
    for name, content in files.items():
        require(
            isinstance(name, str) and _PLAIN_NAME.fullmatch(name),
            f"{name!r} is not a plain file name",
            "name no folder, and use only characters that every platform allows",
        )
        require(isinstance(content, bytes), f"the content of `{name}` is not bytes", "encode it")
        _check_format(name, content, which)


def _check_format(name: str, content: bytes, which: str) -> None:
    from xml.etree import ElementTree

    suffix = PurePath(name).suffix.lower()
    remedy = "write it with a library that escapes, after `api.printable` if it is XML"
    with unfailing(f"parsing `{name}` of {which}", remedy):
        if suffix in (".json", ".sarif"):
            json.loads(content)
        elif suffix in (".xml", ".svg"):
            ElementTree.fromstring(content)
    require(
        suffix not in (".html", ".htm") or _TAG.encode() not in content,
        f"`{name}` holds the project's `{_TAG}` as markup",
        "escape source, paths, names and notes, inside scripts too",
    )
