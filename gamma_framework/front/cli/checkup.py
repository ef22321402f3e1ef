"""What `gamma doctor` looks at. A check that fails raises a `GammaError`."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from gamma_framework.front.cli.options import Flags
from gamma_framework.front.configuration import configure, locate
from gamma_framework.ground.host.tools import run_tool
from gamma_framework.ground.model.errors import GammaError
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.registry.plugins import (
    ANALYSES,
    CONTAINMENT,
    HARNESSES,
    KINDS,
    PROVERS,
    Registry,
    installed,
    require,
)
from gamma_framework.ground.settings.options import Settings
from gamma_framework.judging.process.containment import choose_containment
from gamma_framework.judging.process.protection import prove_alone
from gamma_framework.judging.runners import choose_harnesses
from gamma_framework.rust.cargo.metadata import cargo, load_project
from gamma_framework.rust.cargo.toolchain import find_toolchain
from gamma_framework.rust.discovery.discovery import Discovery
from gamma_framework.rust.instrument.runtime import build_wrapper, lost_features
from gamma_framework.rust.workspace.cache import check_owner, check_redirected, default_cache

_DOCTEST_RUNNERS = (1, 89)
_LOW_DISK = 1 << 30


@frozen
class Diagnosis:
    message: str
    remedy: str = ""
    """What to do, if this is not as it should be."""
    available: bool = True

    @property
    def level(self) -> str:
        if self.remedy:
            return "warning"
        return "ok" if self.available else "n/a"


def _settings(flags: Flags) -> Settings:
    """The defaults if the configuration is broken, which has a check of its own."""
    try:
        return configure(flags)[1]
    except GammaError:
        return Settings()


def _toolchain(flags: Flags) -> Iterator[Diagnosis]:
    folder = locate(flags)
    version = run_tool([cargo(), "--version"], folder).checked("Cargo does not run").strip()
    toolchain = find_toolchain(folder)
    yield Diagnosis(f"{version}; {toolchain.version.splitlines()[0]}; {toolchain.target}")
    with tempfile.TemporaryDirectory() as scratch:
        lost = lost_features(build_wrapper(Path(scratch, "tools"), toolchain.rustc, folder))
    yield Diagnosis("the guard runtime compiles and links")
    yield from (Diagnosis(loss, "update Gamma, or use an earlier Rust") for loss in lost)
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _DOCTEST_RUNNERS:
        yield Diagnosis("doctests cannot judge with this Cargo", "update Rust to 1.89 or later")
    for name, harness in installed(HARNESSES).items():
        for program, command in harness.plugin.programs.items():
            if shutil.which(program):
                yield Diagnosis(f"{program} is installed")
            elif name == _settings(flags).harness:
                yield Diagnosis(f"{program} is missing", f"`{command}`")


def _plugins(flags: Flags) -> Iterator[Diagnosis]:
    found = {
        kind: installed(kind) if kind in (PROVERS, ANALYSES) else require(kind) for kind in KINDS
    }
    yield Diagnosis(", ".join(f"{kind.noun} {len(entries)}" for kind, entries in found.items()))


def _containment(flags: Flags) -> Iterator[Diagnosis]:
    settings = _settings(flags)
    registry = Registry(settings.plugin_options)
    chosen, containment, support = choose_containment(registry, settings.plugins.containment)
    yield Diagnosis(f"{chosen} will be used: {support.detail}", support.remedy)
    if support.advice:
        yield Diagnosis(support.advice)
    if prove_alone(containment, support, locate(flags), settings.tests.allow_unprotected):
        yield Diagnosis(f"a write outside the scratch space was refused, by {support.files}")
    else:
        yield Diagnosis("files outside the scratch space are not protected", available=False)
    for name in sorted(require(CONTAINMENT).keys() - {chosen}):
        other = registry.create(CONTAINMENT, name).probe()
        yield Diagnosis(f"{name}: {other.detail}", available=other.available)


def _workspace(flags: Flags) -> Iterator[Diagnosis]:
    project = load_project(locate(flags))
    yield Diagnosis(f"{project.root} has {counted(len(project.packages), 'package')}")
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
            yield Diagnosis(f"{existing} is read-only, and {what} goes there", f"pass `{flag}`")
        elif free < _LOW_DISK:
            yield Diagnosis(
                f"{existing} has {free >> 20} MiB free", f"free some space, or pass `{flag}`"
            )
        else:
            yield Diagnosis(f"{what} goes under {folder}")


def _configuration(flags: Flags) -> Iterator[Diagnosis]:
    project, settings = configure(flags)
    discovery = Discovery(project, settings)
    harnesses = choose_harnesses(discovery.registry, settings.harness)
    population = discovery.population()
    found = counted(len(population.mutants), "mutant")
    files = counted(len(population.files), "file")
    remedy = "" if population.mutants else "widen the selection; `gamma list files` shows it"
    yield Diagnosis(f"it selects {found} in {files}, for {' and '.join(harnesses)}", remedy)
    for note in population.notes:
        yield Diagnosis(note, "the campaign goes on without it")


CHECKS = {
    "toolchain": _toolchain,
    "plugins": _plugins,
    "containment": _containment,
    "workspace": _workspace,
    "configuration": _configuration,
}
