"""What containment adds to one launch of a trivial program."""

import contextlib
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from attrs import evolve

from bench.errors import BenchError
from gamma_framework.api import Containment, Launch, WritePolicy
from gamma_framework.ground.registry.plugins import CONTAINMENT, Registry, installed

BARE = "bare spawn"
_WARM_UP = 10
_CEILING = 1 << 30


def measure(rounds: int) -> dict[str, float]:
    """Median seconds for a launch, from its start until all is cleaned up."""
    if not (program := shutil.which("true")):
        raise BenchError("`true` is not on PATH")
    launch = Launch((program,), str(Path.cwd()), dict(os.environ))
    with contextlib.ExitStack() as stack:
        output = stack.enter_context(Path(os.devnull).open("wb")).fileno()
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        protected = evolve(launch, policy=WritePolicy((str(scratch),)))
        ways: dict[str, Callable[[], None]] = {BARE: partial(_bare, launch, output)}
        for name in installed(CONTAINMENT):
            backend = Registry({}).create(CONTAINMENT, name)
            if (support := backend.probe()).available:
                stack.callback(backend.close)
                label = f"{name} ({'sealed' if support.sealed else 'best effort'})"
                ways[label] = partial(_contained, backend, launch, output)
                if support.files and not support.interposes:
                    ways[f"{name}, with a write policy"] = partial(
                        _contained, backend, protected, output
                    )
        times: dict[str, list[float]] = {name: [] for name in ways}
        # Interleaved, so that a change in the host's load falls on all alike.
        for _ in range(_WARM_UP + rounds):
            for name, way in ways.items():
                started = time.perf_counter()
                way()
                times[name].append(time.perf_counter() - started)
    return {name: statistics.median(taken[_WARM_UP:]) for name, taken in times.items()}


def table(medians: Mapping[str, float]) -> str:
    width = max(map(len, medians))
    return "\n".join(
        f"{name:{width}}  {median * 1000:6.2f} ms"
        + ("" if name == BARE else f"  {(median - medians[BARE]) * 1000:+.2f} ms")
        for name, median in medians.items()
    )


def _bare(launch: Launch, output: int) -> None:
    subprocess.run(
        launch.argv,
        cwd=launch.cwd,
        env=launch.env,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        check=True,
    )


def _contained(backend: Containment, launch: Launch, output: int) -> None:
    tree = backend.spawn(launch, output, [], _CEILING)
    try:
        if tree.wait(60) != 0:
            raise BenchError(f"`{launch.argv[0]}` did not succeed under containment")
    finally:
        tree.close()
