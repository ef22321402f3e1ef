"""Runs Cargo as a trial, for a copy in which a build script or a proc macro may have a mutant."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from attrs import define, evolve, field

from gamma_framework.model.errors import CampaignError
from gamma_framework.model.trial import Completed, Launch, Limits, Purpose, Stop, Trial
from gamma_framework.model.writes import Writes
from gamma_framework.process.environment import BUILDING
from gamma_framework.process.runner import TrialRunner
from gamma_framework.process.writes import remove_leftovers


class ToolStoppedError(CampaignError):
    def __init__(self, program: str, stop: Stop, fault: str) -> None:
        super().__init__(f"`{Path(program).name}` was stopped: {fault or f'{stop} limit'}")
        self.stop = stop


@define
class ProtectedTools:
    """With no mutant, what the tools write is learnt. Under one, they may write only there."""

    _runner: TrialRunner
    _wrapper: Path
    _folders: Sequence[Path]
    """Where the tools build. The first also holds their output."""
    memory: int | None = None
    was_refused: bool = False
    """Whether the last tool was kept from changing a file."""
    _purpose: Purpose = Purpose.BASELINE
    _writes: list[Writes] = field(factory=list)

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
        self._folders[0].mkdir(parents=True, exist_ok=True)
        self._runner.rules.open_builds(self._folders)
        # A trial keeps only the end of its output, and mixes the two streams.
        outputs = [self._folders[0] / f"gamma.{stream}" for stream in ("stdout", "stderr")]
        argv = (str(self._wrapper), "--redirect", *map(str, outputs), *launch.argv)
        redirected = evolve(launch, argv=argv).with_env(**{BUILDING: "1"})
        limits = Limits(wall=seconds, memory=self.memory)
        evidence = self._runner.run(Trial(redirected, limits, purpose=self._purpose))
        self.was_refused = bool(evidence.usage.writes.refused)
        if self._purpose is Purpose.MUTANT_BUILD:
            self._writes.append(evidence.usage.writes)
        if evidence.exit_code is None:
            raise ToolStoppedError(launch.argv[0], evidence.stop or Stop.FAULT, evidence.fault)
        stdout, stderr = (
            path.read_text("utf-8", errors="replace") if path.exists() else "" for path in outputs
        )
        if relay:
            for line in stderr.splitlines():
                relay(line)
        return Completed(evidence.exit_code, stdout, stderr)
