"""The `GuardedBuild` that a command plugin receives."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from gamma_framework.api import BuiltTests, CompilerMessage, Guard
from gamma_framework.ground.host.files import remove
from gamma_framework.ground.model.events import Listener
from gamma_framework.ground.model.mutant import Mutant, MutantKind
from gamma_framework.ground.model.project import Project
from gamma_framework.ground.model.trial import Evidence, Launch, Limits, Purpose, Trial
from gamma_framework.ground.settings.options import Settings
from gamma_framework.judging.process.environment import WARNS
from gamma_framework.judging.runners import Runners, open_runners
from gamma_framework.rust.baseline.users_run import unbuilt_error
from gamma_framework.rust.builds.linking import Linker
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.cargo.messages import Artifact, Diagnostic
from gamma_framework.rust.cargo.protected_tools import keeping_links
from gamma_framework.rust.cargo.recorder import read_launch
from gamma_framework.rust.discovery.discovery import Discovery
from gamma_framework.rust.instrument.build import Guards
from gamma_framework.rust.instrument.builder import Builder, open_builder
from gamma_framework.rust.instrument.compile_loop import CompileLoop, OriginalDoesNotBuildError
from gamma_framework.rust.workspace.scratch import Scratch

_ANY_MARK = 255


@contextlib.contextmanager
def open_guarded_build(
    project: Project, settings: Settings, emit: Listener
) -> Iterator["KernelGuardedBuild"]:
    discovery = Discovery(project, settings)
    with (
        open_builder(discovery.scope, emit) as opened,
        open_runners(discovery.registry, settings, project.root, opened.cache) as runners,
        contextlib.ExitStack() as stack,
    ):
        builder = evolve(opened, protects_files=runners.protects_files).with_libraries()
        remove(folder := builder.cache / "command")
        (folder / "output").mkdir(parents=True)
        if not settings.cache.leak_dirs:
            stack.callback(remove, folder)
        runners.local.rules.allow([folder / "output"])
        try:
            yield KernelGuardedBuild(discovery, builder, runners, folder)
        except OriginalDoesNotBuildError as error:
            raise unbuilt_error(error.build, builder, runners) from None


class KernelGuardedBuild:
    """`api.GuardedBuild` documents each member."""

    def __init__(
        self, discovery: Discovery, builder: Builder, runners: Runners, folder: Path
    ) -> None:
        self._builder, self._runner, self._project = builder, runners.local, discovery.project
        self._packages, population = discovery.scope.members.mutated, discovery.population()
        loop = CompileLoop(population, self._packages, builder, runners.local, may_restart=False)
        built = loop.build()
        builder.retain(built.retained)
        self._driver, self._artifacts = loop.driver, built.output.artifacts
        self.folder, self.jobs, self.site_count = folder, runners.jobs, built.site_count
        guarded = (m for m in population.mutants if m.id in built.guards.activations)
        self.guards = {mutant.id: _guard(mutant, built.guards) for mutant in guarded}
        self._linker = functools.cache(self._new_linker)

    def _artifacts_of(self, package: str) -> list[Artifact]:
        (manifest,) = (own.manifest for own in self._project.packages if own.name == package)
        own = (a for a in self._artifacts if a.manifest == self._builder.scratch.path_of(manifest))
        return [artifact for artifact in own if not artifact.test_executable]

    def programs(self, package: str) -> Mapping[str, str]:
        own = (a for a in self._artifacts_of(package) if a.target.kind == "bin" and a.programs)
        return {artifact.target.name: artifact.programs[0] for artifact in own}

    def _new_linker(self, package: str) -> Linker:
        libraries = (a for a in self._artifacts_of(package) if a.target.is_library)
        own = [artifact for artifact in libraries if artifact.target.kind != "proc-macro"]
        names = {Path(file).stem.removeprefix("lib") for a in own for file in a.files}
        crates = [c for c in self._driver.all_crates() if not c.has_tests]
        crates = [c for c in crates if any(a.target.root in c.roots for a in own)]
        crates.sort(key=lambda c: (c.record.name in names, c.record.stat().st_mtime_ns))
        (folder := self.folder / "libraries" / package).mkdir(parents=True)
        launch = read_launch(crates[-1].record) if crates else None
        return Linker(launch, self._driver.toolchain.rustc, folder, self._driver.wrapper.parent)

    def describe(self, package: str) -> Any:
        return self._linker(package).describe(self._driver.setup.rustdoc)

    def link(self, package: str, source: Path, *, check: bool) -> Sequence[CompilerMessage]:
        return self._linker(package).link(source, check)

    @functools.cached_property
    def _plain(self) -> tuple[Scratch, Driver]:
        builder = self._builder
        scratch, driver = builder.prepare_plain_copy({}, self._packages, is_guarded_current=True)
        folders = [driver.target_dir]
        driver.run = keeping_links(self._runner, builder.wrapper, scratch, self._project, folders)
        return scratch, driver

    def build_tests(
        self, additions: Mapping[str, Mapping[int, str]], *, guarded: bool
    ) -> BuiltTests:
        scratch, driver = (self._builder.scratch, self._driver) if guarded else self._plain
        scratch.copy_for_writing((scratch.checkout / file).resolve() for file in additions)
        paths = {file: scratch.root / file for file in additions}
        before = {file: path.read_bytes() for file, path in paths.items() if path.exists()}
        texts = {f: _with_lines(before.get(f, b""), own) for f, own in additions.items()}
        try:
            for path in paths.values():
                path.parent.mkdir(exist_ok=True)
            scratch.write(texts)
            built = driver.build(None, **({} if guarded else {WARNS: "1"}))
            messages = tuple(_message(found, texts) for found in built.diagnostics)
            if not built.succeeded:
                return BuiltTests(messages or (CompilerMessage("", 0, True, built.stderr),), ())
            names = {scratch.path_of(own.manifest): own.name for own in self._project.packages}
            return BuiltTests(messages, tuple(driver.binaries(built, names, self.folder)))
        finally:
            scratch.write(before)
            for file in paths.keys() - before.keys():
                remove(paths[file])

    def run(self, launch: Launch, limits: Limits, mutant: str | None = None) -> Evidence:
        if mutant:
            return self._runner.run_strictly(Trial(launch, limits, self.guards[mutant].activation))
        trial = Trial(launch, limits, census=self.site_count, traced=range(self.site_count))
        return self._runner.run_strictly(evolve(trial, purpose=Purpose.MUTANT))


def _guard(mutant: Mutant, guards: Guards) -> Guard:
    at, rule = guards.activations[mutant.id], guards.probe_rules.get(mutant.id)
    marks = rule.infects | rule.doubts if rule and rule.decides else _ANY_MARK
    is_constant = mutant.kind is MutantKind.CONSTANT or at.function in guards.run_by_compiler
    known = at, guards.site_of(mutant.id), marks, is_constant
    if (function := guards.traced_functions.get(at.function)) is None:
        return Guard(*known, range(0), (), None)
    watch = guards.watches[at.site]
    around = function.sites[: watch.inside[0]] + function.sites[watch.inside[1] :]
    watched = dict.fromkeys(n for n in (*around, watch.value, watch.condition) if n is not None)
    result = None if "return" in mutant.replacement else function.result
    return Guard(*known, range(function.first, function.last + 1), tuple(watched), result)


def _with_lines(source: bytes, additions: Mapping[int, str]) -> bytes:
    """Guards move no line, so the same numbers serve a file that has them."""
    lines = [b"", *(line + b"\n" for line in source.split(b"\n"))]
    return b"".join(line + additions.get(number, "").encode() for number, line in enumerate(lines))


def _message(found: Diagnostic, texts: Mapping[str, bytes]) -> CompilerMessage:
    """It is placed in a file that was added to, if it has to do with one."""
    place = next((own for own in (*found.primary, *found.related) if own.file in texts), None)
    line = texts[place.file].count(b"\n", 0, place.span.start) + 1 if place else 0
    return CompilerMessage(place.file if place else "", line, found.is_error, found.message)
