"""Records how Cargo would start a test executable, by acting as Cargo's runner."""

import json
import os
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.trial import Launch
from gamma_framework.judging.process.interposer import remove_interposer
from gamma_framework.rust.cargo.runner import RunnerSetup

_END = b"\0end"


@frozen
class LaunchRecorder:
    program: str
    _cwd: Path
    """Where Cargo runs."""
    _target: str
    _setup: RunnerSetup

    @property
    def as_runner(self) -> list[str]:
        # Cargo splits a string at its spaces. The path relative to the scratch copy has none.
        text = self._setup.runner_is_text
        value = os.path.relpath(self.program, self._cwd) if text else [self.program]
        runner = json.dumps(value, ensure_ascii=False)
        return ["--config", f'target."{self._target}".runner={runner}']

    def launches(self) -> dict[int, Launch]:
        records = {int(path.stem): path for path in Path(self.program).parent.glob("*.launch")}
        return {number: self._launch(records[number]) for number in sorted(records)}

    def _launch(self, path: Path) -> Launch:
        launch = read_launch(path)
        return evolve(launch, argv=(*self._setup.runner, *launch.argv))


def read_launch(path: Path) -> Launch:
    if not (record := path.read_bytes()).endswith(_END):
        raise CampaignError(f"No space left for {path}, which is cut short")
    cwd, count, *rest = map(os.fsdecode, record.split(b"\0")[:-1])
    argv, pairs = rest[: int(count)], rest[int(count) :]
    env = dict(zip(pairs[::2], pairs[1::2], strict=True))
    remove_interposer(env)
    return Launch(tuple(argv), cwd, env)
