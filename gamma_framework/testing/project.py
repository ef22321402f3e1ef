"""A tiny Cargo project, under the same Cargo that a campaign gives to plugins."""

import atexit
import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from attrs import frozen

from gamma_framework.api import Build, Package
from gamma_framework.rust.baseline.suites import CargoAccess, FinishedBuild
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.cargo.metadata import load_project
from gamma_framework.rust.cargo.probe import ProbePackage
from gamma_framework.rust.cargo.recipe import Recipe
from gamma_framework.rust.cargo.runner import RunnerSetup, find_runner
from gamma_framework.rust.cargo.toolchain import Toolchain, find_toolchain
from gamma_framework.rust.instrument.runtime import build_wrapper
from gamma_framework.testing.corpus import MANIFEST


@frozen
class SampleProject(CargoAccess):
    """It is a `Workbench`."""

    packages: tuple[Package, ...]

    def build(self) -> Build:
        driver, (package,) = self._driver, self.packages
        folder = Path(tempfile.mkdtemp(dir=self.root.parent))
        binaries = driver.binaries(driver.build(), {package.manifest: package.name}, folder)
        libraries = {p.name: t for p in self.packages for t in p.targets if t.doctest}
        return FinishedBuild(
            driver, folder, binaries, libraries, (), lambda _: None, lambda _: None
        )


@cache
def _tools() -> tuple[Toolchain, RunnerSetup, Path]:
    folder = Path(tempfile.mkdtemp(prefix="gamma-kit-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    toolchain = find_toolchain(folder)
    setup = find_runner(ProbePackage(folder / "probe", folder, ()), toolchain.target)
    return toolchain, setup, build_wrapper(folder / "tools", toolchain.rustc, folder)


@contextlib.contextmanager
def sample_project(files: Mapping[str, str]) -> Iterator[SampleProject]:
    with tempfile.TemporaryDirectory(prefix="gamma-kit-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve() / "kit"
        for name, text in {"Cargo.toml": MANIFEST, **files}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text.encode())
        packages = load_project(root).packages
        arguments = (*(f"--package={package.spec}" for package in packages), "--profile=test")
        recipe = Recipe(
            arguments, "test", {}, tuple(p.name for p in packages), plain_libraries=True
        )
        yield SampleProject(Driver(root, root.with_name("target"), *_tools(), recipe), packages)
