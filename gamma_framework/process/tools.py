"""Runs a trusted program, such as Cargo, to its end."""

import contextlib
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from attrs import frozen

from gamma_framework.model.errors import CampaignError


@frozen
class Completed:
    status: int
    stdout: str
    stderr: str

    def checked(self, failure: str) -> str:
        """Stdout, or a `CampaignError` that says `failure` and quotes stderr."""
        if self.status != 0:
            raise CampaignError(failure, detail=self.stderr.strip())
        return self.stdout


class Tool:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    def finish(self, timeout: float | None = None) -> Completed:
        stdout, stderr = self._process.communicate(timeout=timeout)
        return Completed(self._process.returncode, stdout, stderr)


@contextlib.contextmanager
def start_tool(
    argv: Sequence[str | Path], cwd: str | Path, env: Mapping[str, str] | None = None
) -> Iterator[Tool]:
    """Starts a program. Leaving the block early ends it and all that it started."""
    try:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise CampaignError(
            f"cannot run `{argv[0]}`: {error.strerror}",
            help="check that it is installed and on the PATH; Rust comes from https://rustup.rs",
        ) from error
    with process:
        try:
            yield Tool(process)
        finally:
            if process.poll() is None:
                _end_tree(process.pid)


def run_tool(
    argv: Sequence[str | Path],
    cwd: str | Path,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Completed:
    with start_tool(argv, cwd, env) as tool:
        try:
            return tool.finish(timeout)
        except subprocess.TimeoutExpired:
            raise CampaignError(f"`{argv[0]}` did not end within {timeout:g} s") from None


def _end_tree(pid: int) -> None:
    import psutil

    # Each process is frozen before its children are listed, so none can start unseen.
    frozen_processes = []
    with contextlib.suppress(psutil.Error):
        frozen_processes.append(psutil.Process(pid))
    for process in frozen_processes:
        with contextlib.suppress(psutil.Error):
            process.suspend()
            frozen_processes.extend(process.children())
    for process in frozen_processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
