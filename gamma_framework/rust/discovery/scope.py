"""The part of the workspace that a run builds and tests."""

from concurrent.futures import Future
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.ground.host.parallel import in_background
from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.project import Package, Project
from gamma_framework.ground.settings.options import Settings
from gamma_framework.rust.cargo.resolution import Resolution, resolve
from gamma_framework.rust.cargo.toolchain import Toolchain, find_toolchain
from gamma_framework.rust.discovery.compiled_files import (
    CompiledFiles,
    compiled_files_path,
    read_compiled_files,
)
from gamma_framework.rust.discovery.judging_tests import JudgingTests
from gamma_framework.rust.discovery.packages import Members, packages_named
from gamma_framework.rust.workspace.cache import default_cache


@frozen
class BuildScope:
    project: Project
    settings: Settings
    members: Members
    judging_tests: JudgingTests
    toolchain: Future[Toolchain]
    """This and the next are asked of Cargo while Gamma reads the source."""
    resolution: Future[Resolution]

    @classmethod
    def of(
        cls,
        project: Project,
        settings: Settings,
        members: Members,
        toolchain: Future[Toolchain] | None = None,
    ) -> "BuildScope":
        cargo_args, select = settings.build.cargo_args, settings.select
        toolchain = toolchain or in_background(find_toolchain, project.folder, cargo_args)
        built, arguments = packages_named(project, members.built), settings.features.arguments
        resolution = in_background(resolve, project, built, (*arguments, *cargo_args))
        diffed = select.since is not None or select.in_diff is not None
        judging_tests = JudgingTests.of(project, members.tested, settings.tests, diffed)
        return cls(project, settings, members, judging_tests, toolchain, resolution)

    @property
    def mutated(self) -> list[Package]:
        return packages_named(self.project, self.members.mutated)

    @property
    def built(self) -> list[Package]:
        return packages_named(self.project, self.members.built)

    @property
    def artifacts(self) -> Path:
        return artifact_folder(self.project, self.settings)

    @property
    def compiled_files_path(self) -> Path:
        return _compiled_files_path(self.project, self.settings)


def compiled_files(project: Project, settings: Settings) -> CompiledFiles:
    """What earlier builds have shown. Once a build script changes, it may write other files."""
    known = read_compiled_files(_compiled_files_path(project, settings))
    scripts = (t.root for p in project.packages for t in p.targets if t.kind == "custom-build")
    now = digest(b"".join(path.read_bytes() for path in scripts if path.is_file()))
    return known if known.scripts == now else evolve(known, overwritten=(), scripts=now)


def _compiled_files_path(project: Project, settings: Settings) -> Path:
    cache = settings.cache.cache_dir or default_cache(project.root)
    build = settings.build
    return compiled_files_path(
        cache, (settings.features.arguments, build.cargo_args, build.profile)
    )


def artifact_folder(project: Project, settings: Settings) -> Path:
    return (settings.output.artifact_dir or project.target_dir / "cargo-gamma").absolute()
