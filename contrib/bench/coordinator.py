"""What a campaign on a cluster costs the one process that coordinates it."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import psutil
from attrs import frozen

from bench.cluster import cluster
from bench.errors import BenchError
from bench.limits import Limits, capped
from bench.listings import GAMMA_COMMAND

_FUNCTION = (
    "pub fn f{n}(a: i64, b: i64) -> i64 {{ if a < b {{ a + b * {n} }} else {{ a - b / 3 }} }}\n"
)
_CHECK = "assert_eq!((f{n}(2, 5), f{n}(9, 6)), ({first}, 7));"
_MUTANTS_EACH, _FUNCTIONS_A_TEST, _FUNCTIONS_A_PACKAGE = 25, 5, 250


@frozen
class Load:
    mutants: int
    trials: int
    coordinator: float
    scheduler: float
    """CPU seconds of each, from shipping to the end of the reports."""
    peak_memory: int

    def __str__(self) -> str:
        own, theirs = (1000 * cpu / self.trials for cpu in (self.coordinator, self.scheduler))
        return (
            f"{self.mutants:,} mutants, {self.trials:,} trials: {own:.2f} ms a trial in the "
            f"coordinator and {theirs:.2f} ms in the scheduler; "
            f"the coordinator's peak is {self.peak_memory >> 20} MiB"
        )


def measure(folder: Path, mutants: int, limits: Limits, log: Path) -> Load:
    root = folder / "workspace"
    _generate(root, -(-mutants // _MUTANTS_EACH))
    with cluster(folder / "cluster", workers=2) as dask, log.open("wb") as output:
        (root / "gamma.toml").write_text(f'[plugins.dask]\nscheduler = "{dask.address}"\n')
        command = [*GAMMA_COMMAND, "run", "--workspace", "--no-doctests", "--executor=dask"]
        env = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}
        gamma = subprocess.Popen(
            capped([*command, "--incremental=no"], limits),
            cwd=root,
            env=env,
            stdout=subprocess.DEVNULL,
            stderr=output,
        )
        watched = [psutil.Process(gamma.pid), psutil.Process(dask.processes[0].pid)]
        first = last = [0.0, 0.0]
        peak, deadline = 0, time.monotonic() + limits.seconds
        try:
            while gamma.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(psutil.Error, OSError, IndexError):
                    status = Path(f"/proc/{gamma.pid}/status").read_text()
                    peak = int(status.partition("VmHWM:")[2].split()[0]) << 10
                    last = [sum(process.cpu_times()[:2]) for process in watched]
                    first = first if b"Shipping" in log.read_bytes() else last
                time.sleep(0.1)
        finally:
            gamma.kill()
        if gamma.wait():
            raise BenchError(f"the campaign failed or passed its time limit; see {log}")
    report = json.loads((root / "target/cargo-gamma/gamma-report.json").read_bytes())
    tests = sum(len(file["tests"]) for file in report["testFiles"].values())
    return Load(
        sum(len(file["mutants"]) for file in report["files"].values()),
        # The baseline runs each test twice, on the coordinator's host.
        report["gamma"]["statistics"]["launches"] - 2 * tests,
        last[0] - first[0],
        last[1] - first[1],
        peak,
    )


def _generate(root: Path, functions: int) -> None:
    for start in range(0, functions, _FUNCTIONS_A_PACKAGE):
        numbers = range(start + 2, min(start + _FUNCTIONS_A_PACKAGE, functions) + 2)
        code = [_FUNCTION.format(n=n) for n in numbers]
        for at in range(0, len(numbers), _FUNCTIONS_A_TEST):
            own = numbers[at : at + _FUNCTIONS_A_TEST]
            checks = " ".join(_CHECK.format(n=n, first=2 + 5 * n) for n in own)
            code.append(f"#[test] fn t{at}() {{ {checks} }}\n")
        (package := root / f"p{start}" / "src").mkdir(parents=True)
        (package / "lib.rs").write_text("".join(code))
        manifest = f'[package]\nname = "p{start}"\nversion = "0.1.0"\nedition = "2021"\n'
        package.with_name("Cargo.toml").write_text(manifest)
    (root / "Cargo.toml").write_text('[workspace]\nresolver = "2"\nmembers = ["p*"]\n')
