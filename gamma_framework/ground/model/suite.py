"""Tests, as harnesses describe them to the kernel."""

from collections.abc import Mapping

from attrs import Factory, evolve, field, frozen

from gamma_framework.ground.model.project import Target
from gamma_framework.ground.model.trial import Launch

TEST_THREADS = "test-threads"
"""The resource that every test holds, where a project limits how many run at once."""


@frozen
class Binary:
    """A test executable, with the launch that `cargo test` would give it."""

    package: str
    target: Target
    executable: str
    launch: Launch
    libtest: bool = True
    """False when the manifest says `harness = false`."""

    @property
    def name(self) -> str:
        """The usual name of its suite."""
        return "lib" if self.target.is_library else f"{self.target.kind}/{self.target.name}"


@frozen
class Resource:
    """Something that only `capacity` tests may use at once."""

    name: str
    capacity: int = 1


def _each_once(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


@frozen
class Suite:
    """Cases that are launched in the same way. It is plain data, so it can be stored and sent."""

    package: str
    name: str
    """Unique in its package, such as `lib` or `test/parser`."""
    file: str
    """The suite's root source file, relative to the workspace root."""
    launch: Launch
    cases: tuple[str, ...] = field(converter=_each_once)
    """Empty when the suite can only run whole. Tests that share a name are one case."""
    separate: bool = False
    """Whether each launch runs just one case, so that the suite never runs whole."""
    resources: Mapping[str, tuple[Resource, ...]] = Factory(dict)
    """By case. The empty name stands for every case."""
    solitary: tuple[str, ...] = ()
    """The cases beside which nothing else may run."""
    broken: Mapping[str, str] = Factory(dict)
    """Tests that failed before they could be launched, with their output."""
    details: Mapping[str, tuple[str, ...]] = Factory(dict)
    """Whatever else the harness needs to launch and read it."""
    process_per_case: bool = False
    """Whether its cases share no process even when the suite runs whole."""


def with_thread_limit(suite: Suite, count: int) -> Suite:
    """Replaces any limit that the suite has."""
    others = (claim for claim in suite.resources.get("", ()) if claim.name != TEST_THREADS)
    resources = {**suite.resources, "": (*others, Resource(TEST_THREADS, count))}
    # A custom harness may start as many threads as the limit allows.
    return evolve(suite, resources=resources, solitary=suite.solitary if suite.cases else ("",))


@frozen
class Facts:
    """What a harness read from one finished or stopped process."""

    ok: bool
    """Whether the test command would count this run as a success."""
    passed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    running: str | None = None
    """The case that had started and not ended."""
    cut_short: bool = False
    """Whether the process ended before it had run all its cases."""
    timed_out: bool = False
    """Whether the harness's own time limit ended a case."""
    fault: str = ""
    """What went wrong in the harness itself, which says nothing about the tests."""
    signal: int = 0
    """The signal that ended a case, for a harness whose own exit code does not show it."""


@frozen(order=True, cache_hash=True)
class CaseId:
    """Names a test in reports. An empty `name` stands for the whole suite."""

    package: str
    suite: str
    name: str

    @property
    def whole_suite(self) -> "CaseId":
        """The id of its suite as a whole."""
        return CaseId(self.package, self.suite, "")

    def __str__(self) -> str:
        return f"{self.package} {self.suite} {self.name}".rstrip()
