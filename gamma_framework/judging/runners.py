"""The plugins that run tests, put together for one campaign."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.api import Executor, Harness, RemoteExecutor
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.host.parallel import cores
from gamma_framework.ground.model.report import Statistics
from gamma_framework.ground.model.trial import Launch, Limits, Need, Trial
from gamma_framework.ground.registry.plugins import EXECUTORS, HARNESSES, Registry, require
from gamma_framework.ground.settings.options import (
    DEFAULT_HARNESS,
    Memory,
    Settings,
    Tests,
    size_of,
)
from gamma_framework.judging.budgets import Budgets
from gamma_framework.judging.cases import WatchedTree
from gamma_framework.judging.ledger import Ledger
from gamma_framework.judging.process.containment import choose_containment, memory_regime
from gamma_framework.judging.process.protection import protect
from gamma_framework.judging.process.runner import TrialRunner
from gamma_framework.judging.process.temporary import make_temporary
from gamma_framework.judging.scheduler import Scheduler

_WAITING_TESTS_FOR_A_CORE = 4


@frozen
class Runners:
    host: Statistics
    """How trials are contained."""
    harnesses: dict[str, Harness]
    executor: Executor
    jobs: int
    """On this host."""
    most_trials: int
    """More than `jobs`, unless the user gave that, since a test that waits holds no core."""
    resources: Mapping[str, int]
    budgets: Budgets
    protects_files: bool
    local: TrialRunner
    """Runs a trial on this host, whatever the executor is."""

    def statistics(self, needs: Iterable[Need]) -> Statistics:
        rules, executor = self.local.rules, self.executor
        is_exempt = rules.known.unwatched or any(Need.ALL_FILES in own for own in needs)
        files = "partly protected" if is_exempt and rules.allows_unprotected else "protected"
        jobs = executor.jobs if isinstance(executor, RemoteExecutor) else self.jobs
        return evolve(self.host, jobs=jobs, files=files if self.protects_files else "unprotected")

    def scheduler(self, ledger: Ledger, tree: WatchedTree) -> Scheduler:
        """For trials in `tree`, where mutants may then change files."""
        self.local.rules.allow(tree.roots[:1])
        self.local.rules.set_copied(tree.roots)
        return Scheduler(self.executor, self.jobs, ledger, tree, self.resources, self.most_trials)

    def warm_up(self, program: Path) -> None:
        """Runs an idle program, so that containment starts its helpers during the build.

        Every job needs one, because the baseline must start two runs of a test at the same time.
        """
        idle = Launch((str(program),), str(program.parent), {})
        for _ in range(self.jobs):
            self.executor.submit(Trial(idle, Limits(wall=10)))


@contextlib.contextmanager
def open_runners(
    registry: Registry, settings: Settings, root: Path, cache: Path
) -> Iterator[Runners]:
    """`root` is the workspace, which is shown to be protected."""
    plugins = settings.plugins
    harnesses = choose_harnesses(registry, settings.harness)
    name, containment, support = choose_containment(registry, plugins.containment)
    memory = memory_regime(settings.memory, name, support)
    executor = registry.create(EXECUTORS, plugins.executor)
    with contextlib.ExitStack() as stack:
        folder = cache / "trials"
        _clear(folder)
        folder.mkdir()
        temporary = make_temporary(support.interposes)
        (folder / "temporary").write_text(str(temporary), errors="surrogateescape")
        if not settings.cache.leak_dirs:
            stack.callback(_clear, folder)
        runner = TrialRunner(containment, folder, temporary, settings.tests.allow_write)
        stack.callback(runner.close)
        protects = protect(runner, support, cache, root, settings.tests.allow_unprotected)
        given = settings.tests.jobs or (cores() if isinstance(executor, RemoteExecutor) else None)
        most = executor.start(runner, given or cores() * _WAITING_TESTS_FOR_A_CORE)
        jobs = most if given else min(most, cores())
        stack.callback(executor.close)
        stack.callback(runner.cancel)
        host = Statistics(containment=name, sealed=support.sealed, memory=memory)
        limits = settings.tests.capacities, budgets_of(settings.tests, settings.memory)
        yield Runners(host, harnesses, executor, jobs, most, *limits, protects, runner)


def _clear(folder: Path) -> None:
    """Removes the trials' files, including those that a killed run left."""
    if (note := folder / "temporary").is_file():
        temporary = Path(note.read_text(errors="surrogateescape"))
        if temporary.name.startswith("gamma-"):
            remove(temporary)
    remove(folder)


def choose_harnesses(registry: Registry, main: str) -> dict[str, Harness]:
    """The one that runs the test executables, then those that bring tests of their own."""
    others = (n for n, e in require(HARNESSES).items() if e.plugin.default and n != DEFAULT_HARNESS)
    return {name: registry.create(HARNESSES, name) for name in dict.fromkeys((main, *others))}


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
