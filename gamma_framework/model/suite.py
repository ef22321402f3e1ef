"""Tests, as harnesses describe them to the kernel."""

from attrs import frozen

from gamma_framework.model.project import Target
from gamma_framework.model.trial import Launch


@frozen
class Binary:
    """A test executable, with the launch that `cargo test` would give it."""

    package: str
    target: Target
    launch: Launch
    libtest: bool = True
    """False when the manifest says `harness = false`."""


@frozen
class Suite:
    """Cases that one process can run together."""

    package: str
    name: str
    """Unique in its package, such as `lib` or `test/parser`."""
    file: str
    """The suite's root source file, relative to the workspace root."""
    launch: Launch
    cases: tuple[str, ...]
    """Empty when the suite can only run whole."""


@frozen
class Facts:
    """What a harness read from one finished or stopped process."""

    ok: bool
    """Whether the test command would count this run as a success."""
    passed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    running: str | None = None
    """The case that had started and not ended."""


@frozen(order=True)
class CaseId:
    """Names a test in reports. An empty `name` stands for the whole suite."""

    package: str
    suite: str
    name: str

    def __str__(self) -> str:
        return f"{self.package} {self.suite} {self.name}".rstrip()
