"""Learns how Cargo would start a test executable, by standing in for it."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from attrs import frozen

from gamma_framework.cargo.toolchain import Toolchain
from gamma_framework.model.trial import Launch


@frozen
class Recorder:
    program: str
    _toolchain: Toolchain

    @classmethod
    def create(cls, wrapper: Path, job: str, folder: Path, toolchain: Toolchain) -> "Recorder":
        """`job` is the name that tells the wrapper what to do."""
        program = Path(tempfile.mkdtemp(dir=folder), job + wrapper.suffix)
        shutil.copy(wrapper, program)
        return cls(str(program), toolchain)

    @property
    def as_runner(self) -> list[str]:
        value = self.program if self._toolchain.runner_is_text else [self.program]
        program = json.dumps(value, ensure_ascii=False)
        return ["--config", f'target."{self._toolchain.target}".runner={program}']

    def launches(self) -> dict[int, Launch]:
        records = {int(path.stem): path for path in Path(self.program).parent.glob("*.launch")}
        return {number: self._launch(records[number].read_bytes()) for number in sorted(records)}

    def _launch(self, record: bytes) -> Launch:
        cwd, count, *rest = map(os.fsdecode, record.split(b"\0")[:-1])
        argv, pairs = rest[: int(count)], rest[int(count) :]
        env = dict(zip(pairs[::2], pairs[1::2], strict=True))
        return Launch((*self._toolchain.runner, *argv), cwd, env)
