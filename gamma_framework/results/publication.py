"""The sinks of a campaign: events while it runs, and files when it ends."""

import contextlib
import errno
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import fields

from gamma_framework.api import InterimSink, LiveSink, Presentation, Sink, WholeProjectSink
from gamma_framework.ground.host.atomic import write_atomically
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.errors import CampaignError, GammaError
from gamma_framework.ground.model.events import Ended, Event, Finished, Listener
from gamma_framework.ground.model.report import Report
from gamma_framework.ground.registry.plugins import SINKS, Registry, require
from gamma_framework.ground.settings.options import Output, Plugins
from gamma_framework.results.encoding import REPORT_NAME

PREVIOUS = "previous"
BASELINE_FAILURES = "baseline-failures"
_LISTING = ".gamma-artifacts"


def last_report(folder: Path) -> Path:
    """That of the last run that ended, which a later one may have set aside. It may not exist."""
    current, previous = folder / REPORT_NAME, folder / PREVIOUS / REPORT_NAME
    return previous if previous.is_file() and not current.is_file() else current


class Publisher:
    def __init__(
        self,
        sinks: Mapping[str, Sink],
        output: Output,
        folder: Path,
        listener: Listener | None = None,
    ) -> None:
        """A `listener` takes the place of the sinks that show events."""
        self.folder = folder
        self._sinks = sinks = {
            n: s for n, s in sinks.items() if not (listener and isinstance(s, LiveSink))
        }
        self._presentation = Presentation(
            **{field.name: getattr(output, field.name) for field in fields(Presentation)}
        )
        live = (sink for sink in sinks.values() if isinstance(sink, LiveSink))
        self._listeners = [listener] if listener else [s.listen(self._presentation) for s in live]

    @property
    def writes_files(self) -> bool:
        # A sink that shows events may write nothing, as the console does.
        return not all(isinstance(sink, LiveSink) for sink in self._sinks.values())

    def emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def set_aside_last_reports(self) -> None:
        """Sets the last run's files aside, so that a failed run leaves none looking current."""
        try:
            if self.writes_files:
                _try_writing(self.folder)
            self._set_aside()
        except OSError as error:
            raise self._unwritable(error) from None

    def _set_aside(self) -> None:
        remove(self.folder / BASELINE_FAILURES)
        listing = self.folder / _LISTING
        names = listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []
        for path in (self.folder / Path(name).name for name in names):
            if path.is_file():
                (self.folder / PREVIOUS).mkdir(exist_ok=True)
                path.replace(self.folder / PREVIOUS / path.name)

    def render_interim(self, report: Report) -> dict[str, bytes]:
        """Here and in `write_interim`, a failure is left for `publish` to report."""
        files: dict[str, bytes] = {}
        for sink in self._sinks.values():
            with contextlib.suppress(Exception):
                if isinstance(sink, InterimSink) and sink.interim:
                    files |= sink.render(report, self._presentation)
        return {file: content for file, content in files.items() if Path(file).name == file}

    def write_interim(self, files: Mapping[str, bytes]) -> None:
        listing = {_LISTING: "\n".join(files).encode()} if files else {}
        with contextlib.suppress(OSError):
            for file, content in {**listing, **files}.items():
                write_atomically(self.folder / file, content)

    def publish(
        self, report: Report, whole: Report | None = None, before: Report | None = None
    ) -> None:
        """A sink that fails costs no other sink its output. `Finished` describes the arguments."""
        written, failures, refusals = [], [], []
        for name, sink in self._sinks.items():
            try:
                wants_whole = isinstance(sink, WholeProjectSink) and sink.whole_project
                shown = whole if whole and wants_whole else report
                for file, content in sink.render(shown, self._presentation).items():
                    if Path(file).name != file:
                        raise ValueError(f"`{file}` is not a plain file name")
                    try:
                        write_atomically(self.folder / file, content)
                        written.append(self.folder / file)
                    except OSError as error:
                        refusals.append(error)
                        failures.append(f"{file}: {error.strerror or error}")
            except Exception as error:
                failures.append(f"{name}: {type(error).__name__}: {error}")
        try:
            if names := "\n".join(path.name for path in written):
                write_atomically(self.folder / _LISTING, names.encode())
        except OSError as error:
            refusals.append(error)
        self.emit(Finished(report, tuple(written), whole, before))
        if refusals:
            raise self._unwritable(refusals[0], "\n".join(failures))
        if failures:
            raise CampaignError("some reports could not be written", detail="\n".join(failures))

    def _unwritable(self, error: OSError, detail: str = "") -> GammaError:
        """Not a `CampaignError`, for which a full disk is taken to be the cache's."""
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        why = "the disk is full" if is_full else error.strerror or error
        return GammaError(
            f"reports cannot be written to {self.folder}: {why}",
            detail=detail,
            help=f"{'free some space, or ' * is_full}choose another folder with `--artifact-dir`",
        )


def _try_writing(folder: Path) -> None:
    """Leaves nothing behind, so a folder that is yet to be made is tried by the one above it."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    with tempfile.TemporaryFile(dir=nearest) as file:
        file.write(b"\0")


@contextlib.contextmanager
def open_publisher(
    registry: Registry,
    plugins: Plugins,
    output: Output,
    folder: Path,
    listener: Listener | None = None,
) -> Iterator[Publisher]:
    require(SINKS)
    publisher = Publisher(registry.choose(SINKS, plugins.sinks), output, folder, listener)
    try:
        yield publisher
    finally:
        publisher.emit(Ended())
