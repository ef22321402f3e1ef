"""Chooses the containment backend, and says what it does about memory on this host."""

import os
import sys
from collections.abc import Iterable
from concurrent.futures import Future, wait
from typing import Any

from gamma_framework.api import Containment, Support
from gamma_framework.ground.model.errors import CampaignError, UsageError
from gamma_framework.ground.registry.plugins import CONTAINMENT, Registry, require
from gamma_framework.ground.settings.options import Memory, Settings

_RELAUNCHED = "GAMMA_RELAUNCHED"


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


def relaunch_if_better(settings: Settings, after: Iterable[Future[Any]] = ()) -> None:
    """Replaces this process with the same command in a scope that contains tests better.

    The tasks in `after` end first, so that they leave no process or file behind.
    """
    if settings.memory.no_relaunch or os.environ.pop(_RELAUNCHED, ""):
        return
    for _, _, support in _probed(Registry(settings.plugin_options), settings.plugins.containment):
        if support.relaunch:
            wait(after)
            command = [*support.relaunch, sys.executable, *sys.orig_argv[1:]]
            os.execvpe(command[0], command, {**os.environ, _RELAUNCHED: "1"})


def _probed(registry: Registry, wanted: str | None) -> list[tuple[str, Containment, Support]]:
    backends = {
        n: registry.create(CONTAINMENT, n) for n in ([wanted] if wanted else require(CONTAINMENT))
    }
    return [(name, backend, backend.probe()) for name, backend in backends.items()]


def memory_regime(memory: Memory, name: str, support: Support) -> str:
    limited = memory.memory_limit or (memory.baseline_memory_limit and memory.memory == "off")
    if limited and not memory.enforced:
        raise UsageError(f"a memory limit and `--memory {memory.memory}` contradict each other")
    if support.memory != "none":
        unenforced = "measured" if memory.memory == "measure" else "off"
        return support.memory if memory.enforced else unenforced
    if memory.demanded:
        raise CampaignError(
            f"the {name} backend cannot hold a memory ceiling on this host",
            detail=support.detail,
            help=support.remedy or "pass `--memory off` to run without one",
        )
    return "off"
