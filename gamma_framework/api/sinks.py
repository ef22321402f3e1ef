"""The contract of `gamma.sinks`: a finished report in, named bytes out."""

from collections.abc import Mapping
from typing import Literal, Protocol, runtime_checkable

from attrs import frozen

from gamma_framework.ground.model.events import Listener
from gamma_framework.ground.model.report import Report

When = Literal["auto", "always", "never"]
"""With `auto`, the sink decides by whether it writes to a terminal."""


@frozen
class Presentation:
    """The user's output options."""

    color: When = "auto"
    progress: When = "auto"
    show_killed: bool = False
    show_unviable: bool = False
    dashboard: bool = False
    annotations: Literal["auto", "github", "none"] = "auto"
    sarif_level: Literal["note", "warning", "error"] = "note"
    diag_names: Literal["hashed", "names", "omitted"] = "hashed"
    show_mutants: bool = False
    json: bool = False


@runtime_checkable
class Sink(Protocol):
    """A projection of the report. Source, paths and test names in it are untrusted text."""

    def render(self, report: Report, presentation: Presentation) -> Mapping[str, bytes]:
        """File names and contents, which the kernel writes to the artifact folder.

        The same report gives the same bytes.
        """


@runtime_checkable
class WholeProjectSink(Sink, Protocol):
    """A sink that renders the whole project after a narrow run, in place of that run's report."""

    @property
    def whole_project(self) -> bool:
        """Whether it wants that."""


@runtime_checkable
class InterimSink(Sink, Protocol):
    """A sink whose files are also written now and then during a long run, from another thread."""

    @property
    def interim(self) -> bool:
        """Whether it wants that. Mutants with no verdict yet are `pending`."""


@runtime_checkable
class LiveSink(Sink, Protocol):
    """A sink that also follows the campaign as it runs."""

    def listen(self, presentation: Presentation) -> Listener:
        """A function that gets every event, in order, on one thread."""
