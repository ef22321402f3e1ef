"""Runs Cargo as a trial, for a copy in which a build script or a proc macro may have a mutant."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from attrs import define, evolve, field

from gamma_framework.ground.host.tools import RunTool, ToolTimeoutError, run_unprotected
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.trial import Completed, Launch, Limits, Need, Purpose, Stop, Trial
from gamma_framework.ground.model.writes import Writes
from gamma_framework.judging.process import slot
from gamma_framework.judging.process.environment import BUILDING
from gamma_framework.judging.process.runner import TrialRunner
from gamma_framework.judging.process.writes import remove_leftovers
from gamma_framework.rust.workspace.scratch import Scratch
from gamma_framework.rust.workspace.target import rerun_build_scripts

_RELAY_SECONDS = 0.1


class ToolStoppedError(CampaignError):
    def __init__(self, program: str, stop: Stop, fault: str) -> None:
        super().__init__(f"`{Path(program).name}` was stopped: {fault or f'{stop} limit'}")
        self.stop = stop


def copy_refused_files(runner: TrialRunner, scratch: Scratch) -> bool:
    """Gives the copy its own version of each linked file that unmutated code tried to change.

    Says whether there were any. That code must then run again.
    """
    return scratch.copy_for_writing(map(Path, sorted(runner.rules.take_refused())))


@define
class ProtectedTools:
    """With no mutant, what the tools write is learnt. Under one, they may write only there."""

    _runner: TrialRunner
    _wrapper: Path
    _folders: Sequence[Path]
    """Where the tools build. The first also holds their output."""
    _scratch: Scratch
    _project: Project
    needs: Need = Need.NOTHING
    memory: int | None = None
    was_refused: bool = False
    """Whether the last tool was kept from changing a file."""
    on_end: Callable[[Writes], None] | None = None
    _purpose: Purpose = Purpose.BASELINE
    _writes: list[Writes] = field(factory=list)

    def __attrs_post_init__(self) -> None:
        self._runner.rules.allow([self._scratch.root])

    @contextlib.contextmanager
    def under_mutant(self) -> Iterator[None]:
        """The tests may need what the build leaves, so that is removed only at the end."""
        self._purpose = Purpose.MUTANT_BUILD
        try:
            yield
        finally:
            self._purpose = Purpose.BASELINE
            while self._writes:
                remove_leftovers(self._writes.pop())

    def run(
        self, launch: Launch, seconds: float | None, relay: Callable[[str], None] | None = None
    ) -> Completed:
        while True:
            self._runner.rules.add_read_only(self._scratch.linked)
            done = self._run_once(launch, seconds, relay)
            if not copy_refused_files(self._runner, self._scratch):
                return done
            rerun_build_scripts(self._scratch, self._project)

    def _run_once(
        self, launch: Launch, seconds: float | None, relay: Callable[[str], None] | None
    ) -> Completed:
        self._folders[0].mkdir(parents=True, exist_ok=True)
        self._runner.rules.open_builds(self._folders)
        # A trial keeps only the end of its output, and mixes the two streams.
        outputs = [self._folders[0] / f"gamma.{stream}" for stream in ("stdout", "stderr")]
        argv = (str(self._wrapper), "--redirect", *map(str, outputs), *launch.argv)
        redirected = evolve(launch, argv=argv).with_env(**{BUILDING: "1"})
        if own_slot := launch.env.get(slot.VARIABLE):
            redirected = redirected.with_env(GAMMA_BUILD_SLOT=own_slot)
        limits = Limits(wall=seconds, memory=self.memory)
        with _relaying(outputs[1], relay):
            evidence = self._runner.run(
                Trial(redirected, limits, needs=self.needs, purpose=self._purpose)
            )
        self.was_refused = bool(evidence.usage.writes.refused)
        if self.on_end:
            self.on_end(evidence.usage.writes)
        if self._purpose is Purpose.MUTANT_BUILD:
            self._writes.append(evidence.usage.writes)
        if evidence.exit_code is None:
            raise ToolStoppedError(launch.argv[0], evidence.stop or Stop.FAULT, evidence.fault)
        stdout, stderr = (
            path.read_text("utf-8", errors="replace") if path.exists() else "" for path in outputs
        )
        return Completed(evidence.exit_code, stdout, stderr)


def keeping_links(
    runner: TrialRunner,
    wrapper: Path,
    scratch: Scratch,
    project: Project,
    folders: Sequence[Path],
    on_end: Callable[[Writes], None] | None = None,
) -> RunTool:
    """Runs tools with no mutant. If the copy has links into the checkout, none is written through.

    What they write elsewhere gives mutants no right to write there. `on_end` is told what each did.
    """
    if not (scratch.linked or on_end):
        return run_unprotected
    tools = ProtectedTools(
        runner, wrapper, folders, scratch, project, Need.USER_ENVIRONMENT, on_end=on_end
    )

    def run(
        launch: Launch, seconds: float | None, relay: Callable[[str], None] | None
    ) -> Completed:
        runner.rules.add_read_only(scratch.linked)
        try:
            with runner.rules.learning_nothing():
                return tools.run(launch, seconds, relay)
        except ToolStoppedError as error:
            raise ToolTimeoutError(error.message) if error.stop is Stop.WALL else error from None

    return run


@contextlib.contextmanager
def _relaying(path: Path, relay: Callable[[str], None] | None) -> Iterator[None]:
    """Passes on each line that is written to `path` meanwhile."""
    path.write_bytes(b"")
    if relay is None:
        yield
        return
    ended = threading.Event()

    def follow() -> None:
        with path.open("rb") as file:
            rest, is_last = b"", False
            while not is_last:
                is_last = ended.wait(_RELAY_SECONDS)
                *lines, rest = (rest + file.read()).split(b"\n")
                for line in lines:
                    relay(line.decode(errors="replace").rstrip())

    (follower := threading.Thread(target=follow)).start()
    try:
        yield
    finally:
        ended.set()
        follower.join()
