"""What `gamma doctor` looks at. Each check goes on when another has failed."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from attrs import frozen

from gamma_framework.cargo.metadata import cargo, load_project
from gamma_framework.cargo.toolchain import find_toolchain
from gamma_framework.config.configuration import configure, locate
from gamma_framework.config.options import Settings
from gamma_framework.discovery.discovery import Discovery
from gamma_framework.instrument.runtime import build_wrapper
from gamma_framework.model.errors import GammaError
from gamma_framework.model.text import counted
from gamma_framework.process.tools import run_tool
from gamma_framework.registry.plugins import (
    CONTAINMENT,
    HARNESSES,
    KINDS,
    PROVERS,
    Registry,
    installed,
    require,
)
from gamma_framework.trials.containment import choose_containment
from gamma_framework.trials.runners import choose_harnesses
from gamma_framework.workspace.cache import check_owner, check_redirected, default_cache

_DOCTEST_RUNNERS = (1, 89)
_LOW_DISK = 1 << 30


@frozen
class Finding:
    area: str
    level: Literal["ok", "n/a", "warning", "error"]
    message: str
    remedy: str = ""
    detail: str = ""
    status: int = 0


_Found = Iterator[tuple[str, str] | Finding]
"""What was found and, if it is not as it should be, the remedy."""


def check_up(flags: Mapping[str, Any]) -> Iterator[Finding]:
    checks: dict[str, Callable[[Mapping[str, Any]], _Found]] = {
        "toolchain": _toolchain,
        "plugins": _plugins,
        "containment": _containment,
        "workspace": _workspace,
        "configuration": _configuration,
    }
    for area, check in checks.items():
        try:
            for found in check(flags):
                if isinstance(found, Finding):
                    yield found
                else:
                    message, remedy = found
                    yield Finding(area, "warning" if remedy else "ok", message, remedy)
        except GammaError as error:
            remedy = error.help or "correct that, and run `gamma doctor` again"
            yield Finding(area, "error", error.message, remedy, error.detail, error.status)


def _settings(flags: Mapping[str, Any]) -> Settings:
    """The defaults if the configuration is broken, which has a check of its own."""
    try:
        return configure(flags)[1]
    except GammaError:
        return Settings()


def _toolchain(flags: Mapping[str, Any]) -> _Found:
    folder = locate(flags)
    version = run_tool([cargo(), "--version"], folder).checked("Cargo does not run").strip()
    toolchain = find_toolchain(folder)
    yield f"{version}; {toolchain.version.splitlines()[0]}; {toolchain.target}", ""
    with tempfile.TemporaryDirectory() as scratch:
        build_wrapper(Path(scratch, "tools"), toolchain.rustc, folder)
    yield "the guard runtime compiles and links", ""
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _DOCTEST_RUNNERS:
        yield "doctests cannot judge with this Cargo", "update Rust to 1.89 or later"
    for name, harness in installed(HARNESSES).items():
        for program, command in harness.plugin.programs.items():
            if shutil.which(program):
                yield f"{program} is installed", ""
            elif name == _settings(flags).harness:
                yield f"{program} is missing", f"`{command}`"


def _plugins(flags: Mapping[str, Any]) -> _Found:
    found = {kind: installed(kind) if kind is PROVERS else require(kind) for kind in KINDS}
    yield ", ".join(f"{kind.noun} {len(entries)}" for kind, entries in found.items()), ""


def _containment(flags: Mapping[str, Any]) -> _Found:
    settings = _settings(flags)
    registry = Registry(settings.plugin_options)
    chosen, _, support = choose_containment(registry, settings.plugins.containment)
    yield f"{chosen} will be used: {support.detail}", support.remedy
    files = f"protected by {support.files}" if support.files else "not protected"
    yield Finding(
        "containment",
        "ok" if support.files else "n/a",
        f"files outside the scratch space are {files}",
    )
    for name in sorted(require(CONTAINMENT).keys() - {chosen}):
        other = registry.create(CONTAINMENT, name).probe()
        yield Finding("containment", "ok" if other.available else "n/a", f"{name}: {other.detail}")


def _workspace(flags: Mapping[str, Any]) -> _Found:
    project = load_project(locate(flags))
    yield f"{project.root} has {counted(len(project.packages), 'package')}", ""
    cache = default_cache(project.root)
    if redirected := _settings(flags).cache.cache_dir:
        check_redirected(cache := redirected.absolute(), project.root)
    check_owner(cache, project.root)
    for what, folder, flag in (
        ("the cache", cache, "--cache-dir"),
        ("the report", project.target_dir, "--artifact-dir"),
    ):
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        free = shutil.disk_usage(existing).free
        if not os.access(existing, os.W_OK):
            yield f"{existing} is read-only, and {what} goes there", f"pass `{flag}`"
        elif free < _LOW_DISK:
            yield f"{existing} has {free >> 20} MiB free", f"free some space, or pass `{flag}`"
        else:
            yield f"{what} goes under {folder}", ""


def _configuration(flags: Mapping[str, Any]) -> _Found:
    project, settings = configure(flags)
    discovery = Discovery(project, settings)
    harnesses = choose_harnesses(discovery.registry, settings.harness)
    population = discovery.population()
    found, files = (
        counted(len(population.mutants), "mutant"),
        counted(len(population.files), "file"),
    )
    yield (
        f"it selects {found} in {files}, for {' and '.join(harnesses)}",
        "" if population.mutants else "widen the selection; `gamma list files` shows it",
    )
    for note in population.notes:
        yield note, "the campaign goes on without it"
