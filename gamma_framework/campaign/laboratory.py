"""The plugins that run tests, put together for one campaign."""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import frozen

from gamma_framework.api import Containment, Executor, Harness
from gamma_framework.campaign.settings import Plugins, Tests
from gamma_framework.model.errors import CampaignError
from gamma_framework.model.suite import Binary
from gamma_framework.model.trial import Launch
from gamma_framework.process.runner import TrialRunner
from gamma_framework.process.spread import cores
from gamma_framework.process.tools import run_tool
from gamma_framework.registry.plugins import CONTAINMENT, EXECUTORS, HARNESSES, Registry, require
from gamma_framework.schedule.oracle import Group, Oracle

_LISTING_SECONDS = 600


@frozen
class _Build:
    root: Path
    binaries: Sequence[Binary]
    test_args: Sequence[str]

    def capture(self, launch: Launch) -> str:
        done = run_tool(launch.argv, launch.cwd, launch.env, _LISTING_SECONDS)
        return done.checked(f"`{Path(launch.argv[0]).name} {' '.join(launch.argv[1:])}` failed")


@frozen
class Laboratory:
    containment: str
    _harnesses: Sequence[Harness]
    _executor: Executor
    _capacity: int
    _test_args: Sequence[str]

    def oracle(self, root: Path, binaries: Sequence[Binary]) -> Oracle:
        build = _Build(root, binaries, self._test_args)
        groups = [Group(s, harness) for harness in self._harnesses for s in harness.suites(build)]
        return Oracle(groups, self._executor, self._capacity)


@contextlib.contextmanager
def open_laboratory(
    registry: Registry, plugins: Plugins, tests: Tests, cache: Path
) -> Iterator[Laboratory]:
    harnesses = [registry.create(HARNESSES, plugins.harness or "libtest")]
    name, containment = _containment(registry, plugins.containment)
    executor = registry.create(EXECUTORS, plugins.executor)
    folder = cache / "trials"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    runner = TrialRunner(containment, folder)
    with contextlib.ExitStack() as stack:
        stack.callback(runner.close)
        capacity = executor.start(runner, tests.jobs or cores())
        stack.callback(executor.close)
        stack.callback(runner.cancel)
        yield Laboratory(name, harnesses, executor, capacity, tests.cargo_test_args)


def _containment(registry: Registry, wanted: str | None) -> tuple[str, Containment]:
    names = [wanted] if wanted else require(CONTAINMENT)
    backends = {name: registry.create(CONTAINMENT, name) for name in names}
    support = {name: backend.probe() for name, backend in backends.items()}
    best = max(support, key=lambda name: (support[name].available, support[name].sealed))
    if not support[best].available:
        raise CampaignError(
            "no containment backend works on this host",
            detail="\n".join(f"{name}: {found.detail}" for name, found in support.items()),
        )
    return best, backends[best]
