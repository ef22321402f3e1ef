"""The sinks of a campaign: events while it runs, and files when it ends."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import fields

from gamma_framework.api import LiveSink, Presentation, Sink
from gamma_framework.campaign.report import red
from gamma_framework.campaign.settings.options import Output, Plugins
from gamma_framework.formats.atomic import write_atomically
from gamma_framework.formats.report import REPORT_NAME
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.events import Ended, Event, Finished
from gamma_framework.model.report import Report
from gamma_framework.registry.plugins import SINKS, Registry, require
from gamma_framework.workspace.files import remove

PREVIOUS = "previous"
_LISTING = ".gamma-artifacts"


def last_report(folder: Path) -> Path:
    """That of the last run that ended, which a later one may have set aside. It may not exist."""
    current, previous = folder / REPORT_NAME, folder / PREVIOUS / REPORT_NAME
    return previous if previous.is_file() and not current.is_file() else current


class Publisher:
    def __init__(self, sinks: Mapping[str, Sink], output: Output, folder: Path) -> None:
        self.folder = folder
        self._sinks = sinks
        self._presentation = Presentation(
            **{field.name: getattr(output, field.name) for field in fields(Presentation)}
        )
        live = (sink for sink in sinks.values() if isinstance(sink, LiveSink))
        self._listeners = [sink.listen(self._presentation) for sink in live]

    def emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def withdraw(self) -> None:
        """Sets the last run's files aside, so that a failed run leaves none looking current."""
        remove(self.folder / red.FOLDER)
        listing = self.folder / _LISTING
        names = listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []
        for path in (self.folder / Path(name).name for name in names):
            if path.is_file():
                (self.folder / PREVIOUS).mkdir(exist_ok=True)
                path.replace(self.folder / PREVIOUS / path.name)

    def publish(self, report: Report) -> None:
        """A sink that fails costs no other sink its output."""
        written, failures = [], []
        for name, sink in self._sinks.items():
            try:
                for file, content in sink.render(report, self._presentation).items():
                    if Path(file).name != file:
                        raise ValueError(f"`{file}` is not a plain file name")
                    write_atomically(self.folder / file, content)
                    written.append(self.folder / file)
            except Exception as error:
                failures.append(f"{name}: {type(error).__name__}: {error}")
        if written:
            write_atomically(
                self.folder / _LISTING, "\n".join(path.name for path in written).encode()
            )
        self.emit(Finished(report, tuple(written)))
        if failures:
            raise CampaignError("some reports could not be written", detail="\n".join(failures))


@contextlib.contextmanager
def open_publisher(
    registry: Registry, plugins: Plugins, output: Output, folder: Path
) -> Iterator[Publisher]:
    require(SINKS)
    publisher = Publisher(registry.choose(SINKS, plugins.sinks), output, folder)
    try:
        yield publisher
    finally:
        publisher.emit(Ended())
