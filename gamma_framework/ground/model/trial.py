"""One launch of a test process, and what was seen of it. All of these pickle."""

from collections.abc import Mapping
from enum import Flag, StrEnum, auto

from attrs import evolve, frozen

from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.writes import WritePolicy, Writes


@frozen
class Launch:
    """A command, with all that is needed to start it."""

    argv: tuple[str, ...]
    cwd: str
    env: Mapping[str, str]
    """The whole environment."""
    policy: WritePolicy | None = None
    """For a containment backend that protects files. With `None`, nothing is watched or refused."""

    def extended(self, *words: str) -> "Launch":
        return evolve(self, argv=(*self.argv, *words))

    def with_env(self, **variables: str) -> "Launch":
        return evolve(self, env={**self.env, **variables})


@frozen
class Completed:
    """How a trusted tool ended."""

    status: int
    stdout: str
    stderr: str

    def checked(self, failure: str, help: str = "") -> str:
        """Stdout, or a `CampaignError` that says `failure` and quotes stderr."""
        if self.status != 0:
            raise CampaignError(failure, detail=self.stderr.strip(), help=help)
        return self.stdout


@frozen
class Activation:
    """Selects one arm of one guard in the schema."""

    function: int
    site: int
    arm: int


def gate_of(site: int) -> int:
    """The bit that opens a site's guard. Sites may share one, which only costs them a call."""
    return 1 << site % 63


FORCED = 2**32 - 2
"""As an arm, fails the process at the site. As the site too, fails it when it starts."""


@frozen
class Limits:
    """`None` is no limit. Times are in seconds and memory is in bytes."""

    steps: int | None = None
    cpu: float | None = None
    wall: float | None = None
    """With a CPU limit, time in which the tree is busy does not count."""
    memory: int | None = None
    stall: float | None = None
    """Time with no step and no use of the CPU. With this set, a sure deadlock ends at once."""
    foresight: float = 0.0
    """A tree that is out of CPU leaks if it would pass its ceiling in this many times as long."""
    seeks_cycle: bool = False
    """Whether a process that is out of steps first tries to show that it would never end."""
    steps_per_second: float = 0.0
    """For an optimised executable: the unoptimised one's rate, by which steps count as CPU time."""
    most_speedup: float = 1.0
    """Steps never count as more than this many times the real CPU time."""


@frozen
class Expected:
    """What the tests of a trial did with no mutant, on the host of the campaign."""

    exit_code: int | None
    """`None` for a batch, which never ran as one and cannot settle a kill."""
    cpu: float
    wall: float
    memory: int


class Need(Flag):
    """What a trial gets only when it is asked for."""

    NOTHING = 0
    LARGE_STACK = auto()
    """Guards make stack frames larger."""
    SHRINKING = auto()
    """proptest may look for the smallest input that fails, which is otherwise turned off."""
    OUTPUT = auto()
    """The test shows what it prints at once, and not only when it has ended."""
    ALL_FILES = auto()
    """Its writes are neither watched nor refused. With a mutant, that needs the user's consent."""
    USER_ENVIRONMENT = auto()
    """It gets the user's own `TMPDIR` and `RUST_BACKTRACE`, and no rustc wrapper of Gamma's."""
    NETWORK = auto()
    """With a mutant too, it may connect beyond loopback."""
    OWN_COPY = auto()
    """If the host allows, no other trial sees what it changes in the scratch workspace."""


class Purpose(StrEnum):
    """Why a trial runs, which decides where it may change files."""

    BASELINE = "baseline"
    """With no mutant. It may write anywhere, and mutants may then write there too."""
    CONTROL = "control"
    """With no mutant, under the rules for one."""
    MUTANT = "mutant"
    MUTANT_BUILD = "mutant-build"
    """A build of a plain edit. What it leaves is not removed, since the tests may need it."""


@frozen
class Trial:
    """One process to start, with the mutant to select in it and the limits to hold it to."""

    launch: Launch
    limits: Limits = Limits()
    activation: Activation | None = None
    census: int = 0
    """The number of sites whose reach is recorded; 0 records none."""
    carries_on: bool = False
    """Whether it finds the temporary files of the trial before it, as under one `cargo test`."""
    expected: Expected | None = None
    needs: Need = Need.NOTHING
    purpose: Purpose = Purpose.BASELINE
    """A trial with an `activation` has a mutant, whatever this says."""
    prepares: bool = False
    """Whether the next trial needs the files that this one leaves, so both run on one host."""
    traced: range = range(0)
    """The sites whose runs and values are recorded."""
    function_count: int = 0
    """Functions with a number below this report that they run."""
    evaluates_constants: bool = False
    """Whether the process only computes its constants, and runs no test."""
    statics: tuple[tuple[int, int], ...] | None = None
    """The offset and size of each static to compare when the process ends. `None` is unknown."""


class Stop(StrEnum):
    """Why a process did not end by itself."""

    STEPS = "steps"
    CYCLE = "cycle"
    """It came back to exactly the same state, with no input in between."""
    CPU = "cpu"
    WALL = "wall"
    STALL = "stall"
    MEMORY = "memory"
    LEAK = "leak"
    """It was out of CPU time, and on its way to the memory ceiling."""
    FAULT = "fault"
    """Gamma or the host failed, which says nothing about the mutant."""


@frozen
class Usage:
    """Of a process tree: CPU time in seconds, and memory in bytes."""

    cpu: float = 0.0
    memory: int = 0
    exhausted: bool = False
    """Whether the operating system ended a process, or refused it memory, at the ceiling."""
    writes: Writes = Writes()
    """Given by `Tree.close`, if the launch had a policy."""


UNKNOWN_STATE = "unknown"
"""In `Evidence.left_state`, for what could not be measured."""


@frozen
class Evidence:
    """What was seen of one trial."""

    exit_code: int | None
    stop: Stop | None = None
    output: bytes = b""
    """The end of stdout and stderr together."""
    activated: bool = False
    """Whether the selected arm ran."""
    steps: int = 0
    reach: bytes = b""
    """One byte for each site, if coverage was asked for: zero when the site did not run."""
    wall: float = 0.0
    usage: Usage = Usage()
    """Total CPU time and peak memory."""
    fault: str = ""
    """The cause of `Stop.FAULT`. It is published, so it holds no path and no test's output."""
    left_files: bool = False
    """Whether it left a file that a later test of the same `cargo test` could find."""
    trace: bytes = b""
    """A record for each site of `Trial.traced`. Its layout is private."""
    entered: bytes = b""
    """A byte for each function up to `Trial.function_count`: zero when it did not run."""
    left_state: tuple[str, ...] = (UNKNOWN_STATE,)
    """Names what it left changed, that a later test in the same process could find."""
    may_read_clock: bool = True
    """False if its tests are known not to have read a clock, slept or set a timer."""
    ran_in_child: bool = False
    """Whether code with guards ran in another process than the one that was launched."""
    activated_only_in_children: bool = False
    """Whether the selected arm ran, and never in the process that was launched."""
