"""The plugins that run tests, put together for one campaign."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from gamma_framework.api import Containment, Executor, Harness
from gamma_framework.campaign.settings import Settings
from gamma_framework.model.errors import CampaignError, UsageError
from gamma_framework.process.runner import TrialRunner
from gamma_framework.process.spread import cores
from gamma_framework.registry.plugins import CONTAINMENT, EXECUTORS, HARNESSES, Registry, require
from gamma_framework.workspace.files import remove

_USUAL_HARNESS = "libtest"


@frozen
class Laboratory:
    containment: str
    harnesses: dict[str, Harness]
    executor: Executor
    capacity: int


@contextlib.contextmanager
def open_laboratory(registry: Registry, settings: Settings, cache: Path) -> Iterator[Laboratory]:
    plugins = settings.plugins
    harnesses = choose_harnesses(registry, plugins.harness, settings.tests.nextest)
    name, containment = choose_containment(registry, plugins.containment)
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
        capacity = executor.start(runner, settings.tests.jobs or cores())
        stack.callback(executor.close)
        stack.callback(runner.cancel)
        yield Laboratory(name, harnesses, executor, capacity)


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


def choose_containment(registry: Registry, wanted: str | None) -> tuple[str, Containment]:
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
