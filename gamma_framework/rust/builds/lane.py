"""A copy of the workspace with no guards, which holds one plain edit at a time."""

import contextlib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence

from attrs import evolve

from gamma_framework.ground.host import files
from gamma_framework.ground.model.mutant import Mutant
from gamma_framework.ground.model.suite import CaseId
from gamma_framework.ground.model.without_tests import (
    NOT_COMPILED,
    edit_no_longer_fits,
    stopped_build,
    stops_compiling,
)
from gamma_framework.judging.cases import RunnableSuite
from gamma_framework.judging.runners import Runners
from gamma_framework.rust.baseline.suites import SuiteCollector
from gamma_framework.rust.builds.plain_edits import PlainEdits, RebuildResult, stale_reason
from gamma_framework.rust.cargo.messages import BuildOutput
from gamma_framework.rust.cargo.protected_tools import ProtectedTools, ToolStoppedError
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.workspace.snapshot import TreeSnapshot


class Lane:
    def __init__(
        self,
        builder: Builder,
        runners: Runners,
        sources: Mapping[str, bytes],
        mutants: Sequence[Mutant],
        packages: Collection[str],
        only: Collection[tuple[str, str]] | None = None,
        place: int = 0,
    ) -> None:
        """Makes the copy, in which every build runs protected.

        `sources` replace the checkout's files, which may have changed since they were read. With
        `only`, no other suite judges.
        """
        name, project = f"lane-{place}" if place else "lane", builder.scope.project
        edited, judging_tests = {m.file for m in mutants}, builder.scope.judging_tests
        built = {*packages, *(m.package for m in mutants)}
        scratch, driver = builder.prepare_plain_copy(sources, built, edited, name)
        tested = judging_tests.packages_for(mutants).intersection(packages)
        folder = builder.cache / name / "suites"
        self._rules, self._only = runners.local.rules, only
        folders, harnesses = [driver.target_dir, folder], runners.harnesses
        tools = ProtectedTools(runners.local, driver.wrapper, folders, scratch, project)
        driver.run = tools.run
        # What a build script or a proc macro writes with no mutant is learnt only if it runs.
        for file in edited:
            os.utime(scratch.root / file)
        self.edits = PlainEdits(scratch, driver, tools, project.run_by_compiler())
        self.collector = SuiteCollector(harnesses, judging_tests, tested, scratch, driver, folder)
        self.suites: dict[CaseId, RunnableSuite] = {}
        self._edit = contextlib.ExitStack()
        self._mutant: Mutant | None = None
        self._build: BuildOutput | RebuildResult | None = None
        self._collected: set[str] = set()

    def hold(self, mutant: Mutant | None, may_respell: bool = False) -> RebuildResult | None:
        """Builds that edit, or the unedited code. Gives a verdict if the build settles one."""
        if self._build is None or mutant is not self._mutant:
            self.clear()
            self._mutant = mutant
            if mutant is None:
                self._build = self.edits.build_original()
            elif reason := stale_reason(mutant, self.collector.scratch.root):
                self._build = RebuildResult(edit_no_longer_fits(reason))
            else:
                self._original = (self.collector.scratch.root / mutant.file).read_bytes()
                self._build = self._edit.enter_context(self.edits.built(mutant, may_respell))
        return self._build if isinstance(self._build, RebuildResult) else None

    def collect(self, harnesses: Iterable[str]) -> RebuildResult | None:
        """Finds their suites. That compiles doctests, so it is done only when they are wanted."""
        collector, mutant = self.collector, self._mutant
        is_shared = collector.judging_tests.shared
        for name in [name for name in harnesses if name not in self._collected]:
            assert isinstance(self._build, BuildOutput)
            self._collected.add(name)
            one = {name: collector.harnesses[name]}
            own = evolve(collector, harnesses=one, folder=collector.folder / name)
            try:
                found = own.collect(self._build)
            except ToolStoppedError as error:
                if mutant is None:
                    raise
                self._build = RebuildResult(stopped_build(error.stop))
                return self._build
            for runnable in found:
                suite = runnable.suite
                if self._only is None or (suite.package, suite.name) in self._only:
                    self.suites[runnable.id] = runnable
                    judges = mutant and (is_shared or suite.package == mutant.package)
                    for test, text in suite.broken.items() if judges else ():
                        self._build = RebuildResult(stops_compiling(runnable.case(test)), text)
                        return self._build
            files.remove(temporary := collector.driver.target_dir / "tmp")
            temporary.mkdir()
            self._rules.protect_builds([collector.driver.target_dir, collector.folder])
            watched = [collector.scratch.root, temporary]
            tree = TreeSnapshot.start(watched, collector.folder.with_name("backup"))
            self.suites = {suite: evolve(own, tree=tree) for suite, own in self.suites.items()}
        return None

    def finish(self) -> RebuildResult | None:
        """For an edit that no test has noticed: says if its `cfg` leaves it out of the build."""
        edit = self._mutant
        is_left_out = edit and edit.conditions and not self.edits.is_compiled(edit, self._original)
        self.clear()
        return RebuildResult(NOT_COMPILED) if is_left_out else None

    def clear(self) -> None:
        self._edit.close()
        self._build, self.suites, self._collected = None, {}, set()
