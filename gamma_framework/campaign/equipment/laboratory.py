"""The plugins that run tests, put together for one campaign."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from gamma_framework.api import Containment, Executor, Harness, Support
from gamma_framework.campaign.settings.options import Memory, Settings, Tests, size_of
from gamma_framework.model.errors import CampaignError, UsageError
from gamma_framework.model.trial import Launch, Limits, Trial
from gamma_framework.process.runner import TrialRunner
from gamma_framework.process.spread import cores
from gamma_framework.registry.plugins import CONTAINMENT, EXECUTORS, HARNESSES, Registry, require
from gamma_framework.schedule.budgets import Budgets
from gamma_framework.workspace.files import remove

_USUAL_HARNESS = "libtest"
_RELAUNCHED = "GAMMA_RELAUNCHED"


@frozen
class Laboratory:
    containment: str
    sealed: bool
    memory: str
    """As `Statistics.memory`."""
    harnesses: dict[str, Harness]
    executor: Executor
    jobs: int
    """On this host."""

    def warm_up(self, idle: Launch) -> None:
        """A backend starts its helpers on first use, which may as well be during the build."""
        for _ in range(min(self.jobs, cores())):
            self.executor.submit(Trial(idle, Limits(wall=10)))


@contextlib.contextmanager
def open_laboratory(registry: Registry, settings: Settings, cache: Path) -> Iterator[Laboratory]:
    plugins = settings.plugins
    harnesses = choose_harnesses(registry, plugins.harness, settings.tests.nextest)
    name, containment, support = choose_containment(registry, plugins.containment)
    memory = _memory_regime(settings.memory, name, support)
    executor = registry.create(EXECUTORS, plugins.executor)
    with contextlib.ExitStack() as stack:
        folder = cache / "trials"
        _clear(folder)
        folder.mkdir()
        # Not in the cache: the path of a socket must be short, and tests expect no project above.
        temporary = Path(tempfile.mkdtemp(prefix="gamma-"))
        (folder / "temporary").write_text(str(temporary), errors="surrogateescape")
        if not settings.cache.leak_dirs:
            stack.callback(_clear, folder)
        runner = TrialRunner(containment, folder, temporary)
        stack.callback(runner.close)
        jobs = executor.start(runner, settings.tests.jobs or cores())
        stack.callback(executor.close)
        stack.callback(runner.cancel)
        yield Laboratory(name, support.sealed, memory, harnesses, executor, jobs)


def _clear(folder: Path) -> None:
    """Also after a run that was killed."""
    if (note := folder / "temporary").is_file():
        temporary = Path(note.read_text(errors="surrogateescape"))
        if temporary.name.startswith("gamma-"):
            remove(temporary)
    remove(folder)


def choose_harnesses(registry: Registry, named: str | None, nextest: bool) -> dict[str, Harness]:
    """The one that runs the test executables, then those that bring tests of their own."""
    if nextest and named not in (None, "nextest"):
        raise UsageError(f"`--nextest` and `--harness {named}` contradict each other")
    main = "nextest" if nextest else named or _USUAL_HARNESS
    others = (n for n, e in require(HARNESSES).items() if e.plugin.default and n != _USUAL_HARNESS)
    return {name: registry.create(HARNESSES, name) for name in dict.fromkeys((main, *others))}


def choose_containment(registry: Registry, wanted: str | None) -> tuple[str, Containment, Support]:
    backends = _probed(registry, wanted)
    # Among equals the first by name, so `macos` comes before `pgroup`.
    best = max(backends, key=lambda found: (found[2].available, found[2].sealed))
    if not best[2].available:
        raise CampaignError(
            "no containment backend works on this host",
            detail="\n".join(f"{name}: {support.detail}" for name, _, support in backends),
            help=best[2].remedy,
        )
    return best


def relaunch_if_better(settings: Settings) -> None:
    """Replaces this process with the same command in a scope that contains tests better."""
    if settings.memory.no_relaunch or os.environ.pop(_RELAUNCHED, ""):
        return
    for _, _, support in _probed(Registry(settings.plugin_options), settings.plugins.containment):
        if support.relaunch:
            command = [*support.relaunch, sys.executable, *sys.orig_argv[1:]]
            os.execvpe(command[0], command, {**os.environ, _RELAUNCHED: "1"})


def _probed(registry: Registry, wanted: str | None) -> list[tuple[str, Containment, Support]]:
    backends = {
        n: registry.create(CONTAINMENT, n) for n in ([wanted] if wanted else require(CONTAINMENT))
    }
    return [(name, backend, backend.probe()) for name, backend in backends.items()]


def _memory_regime(memory: Memory, name: str, support: Support) -> str:
    limited = memory.memory_limit or (memory.baseline_memory_limit and memory.memory == "off")
    if limited and not memory.enforced:
        raise UsageError(f"a memory limit and `--memory {memory.memory}` contradict each other")
    if support.memory != "none":
        return (
            support.memory
            if memory.enforced
            else "measured"
            if memory.memory == "measure"
            else "off"
        )
    if memory.demanded:
        raise CampaignError(
            f"the {name} backend cannot hold a memory ceiling on this host",
            detail=support.detail,
            help=support.remedy or "pass `--memory off` to run without one",
        )
    return "off"


def budgets_of(tests: Tests, memory: Memory) -> Budgets:
    return Budgets(
        tests.test_timeout_multiplier,
        tests.minimum_test_timeout,
        stall_detection=not tests.no_stall_detection,
        enforces_memory=memory.enforced,
        memory_multiplier=memory.memory_multiplier,
        memory_headroom=size_of(memory.memory_headroom),
        memory_limit=size_of(memory.memory_limit) if memory.memory_limit else None,
    )
