"""Writes one mutant into a copy of the source, and builds it."""

import contextlib
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from attrs import evolve, frozen

from gamma_framework.ground.host import files
from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.mutant import Mutant, MutantKind
from gamma_framework.ground.model.verdict import Outcome, Verdict
from gamma_framework.ground.model.without_tests import (
    BREAKS_BUILD_SCRIPT,
    BREAKS_MACRO_USERS,
    BUILD_FAILED_ELSEWHERE,
    BUILD_WAS_REFUSED,
    stopped_build,
)
from gamma_framework.judging.process.environment import ENDS_LONG_EVALUATION
from gamma_framework.judging.thresholds import BUILD_FACTOR, BUILD_MEMORY, SHORTEST_BUILD
from gamma_framework.rust.cargo.driver import Driver
from gamma_framework.rust.cargo.messages import BuildOutput, Diagnostic
from gamma_framework.rust.cargo.protected_tools import ProtectedTools, ToolStoppedError
from gamma_framework.rust.instrument.blame import rejected_by
from gamma_framework.rust.instrument.lints import DENIED_LINTS
from gamma_framework.rust.instrument.respelling import PANIC_LINTS, allowing_panics, beside_original
from gamma_framework.rust.workspace.scratch import Scratch
from gamma_framework.rust.workspace.snapshot import TreeSnapshot


@frozen
class RebuildResult:
    verdict: Verdict
    output: str = ""
    """What the compiler or the deciding tests printed."""


class RebuildUnavailable(CampaignError):  # noqa: N818
    """The unedited code does not build, or its tests fail."""


def stale_reason(mutant: Mutant, root: Path) -> str | None:
    """Why the edit no longer fits the file under `root`, or `None` if it fits."""
    path = root / mutant.file
    if not path.resolve().is_relative_to(root.resolve()):
        return f"{mutant.file} is outside the workspace"
    if not path.is_file():
        return f"{mutant.file} is gone"
    source = path.read_bytes()
    if digest(source) != mutant.digest:
        return f"{mutant.file} has changed since this mutant was found"
    if source[mutant.span.start : mutant.span.end] != mutant.original.encode():
        return f"its bytes in {mutant.file} are not the text that it replaces"
    return None


class PlainEdits:
    def __init__(
        self,
        scratch: Scratch,
        driver: Driver,
        tools: ProtectedTools,
        run_by_compiler: Collection[str],
    ) -> None:
        """`run_by_compiler` names the packages that proc macros are made of."""
        self._scratch, self._driver, self._tools = scratch, driver, tools
        self._run_by_compiler = run_by_compiler
        self._seconds = SHORTEST_BUILD
        self._timed_files: set[str] = set()
        self._lints = Counter[str]()
        self._tree = TreeSnapshot({}, [], scratch.cache / "sources")
        self.respelled: dict[str, Mapping[str, bytes]] = {}
        """By id, the files of each mutant that compiled only in another spelling."""

    def build_original(self) -> BuildOutput:
        started = time.monotonic()
        if not (build := self._driver.build()).succeeded:
            raise RebuildUnavailable(
                "the tests do not compile, even with no mutant", detail=_errors(build)
            )
        self._seconds = max(self._seconds, BUILD_FACTOR * (time.monotonic() - started))
        self._lints = Counter(diagnostic.code for diagnostic in build.diagnostics)
        self._tree = TreeSnapshot.start([self._scratch.root], self._tree.backup)
        return build

    @contextlib.contextmanager
    def built(self, mutant: Mutant, may_respell: bool) -> Iterator[BuildOutput | RebuildResult]:
        """Holds the edit in place. It gives a verdict if the build has settled one."""
        path = self._scratch.root / mutant.file
        original = path.read_bytes()
        try:
            with self._tools.under_mutant():
                built = self._build(mutant, original, may_respell)
                outcome = built.verdict.outcome if isinstance(built, RebuildResult) else None
                if outcome is not Outcome.TIMEOUT or mutant.file in self._timed_files:
                    yield built
                    return
        finally:
            # A build script may have changed any file.
            self._tree.restore()
            self._tree.touch(path)
        # The limit may have come from a build with little to do, so this times one after an edit.
        self._timed_files.add(mutant.file)
        self.build_original()
        with self.built(mutant, may_respell) as again:
            yield again

    def is_compiled(self, mutant: Mutant, original: bytes) -> bool:
        """Whether its `cfg` holds. Call it inside `built`."""
        self._write(mutant.file, evolve(mutant, replacement='compile_error!("")').apply(original))
        return not self._driver.build().succeeded

    def _build(
        self, mutant: Mutant, original: bytes, may_respell: bool
    ) -> BuildOutput | RebuildResult:
        edited = {mutant.file: mutant.apply(original)}
        built = self._limited_build(mutant, edited[mutant.file])
        if isinstance(built, RebuildResult):
            if not may_respell or built.verdict.outcome is not Outcome.UNVIABLE:
                return built
            edited = {mutant.file: beside_original(mutant, original)}
            if isinstance(again := self._limited_build(mutant, edited[mutant.file]), RebuildResult):
                return built
            built, self.respelled[mutant.id] = again, edited
        lints = self._denied_lints(built)
        for lint in (lint for lint in lints if not (may_respell and lint.code in PANIC_LINTS)):
            return RebuildResult(rejected_by(lint), lint.rendered)
        # These builds only warn of lints, so the attribute changes nothing in this one.
        for file in {lint.primary[0].file for lint in lints if lint.primary}:
            text = edited.get(file) or (self._scratch.root / file).read_bytes()
            self.respelled[mutant.id] = edited = edited | {file: allowing_panics(text)}
        return built

    def _denied_lints(self, build: BuildOutput) -> list[Diagnostic]:
        counts = Counter(diagnostic.code for diagnostic in build.diagnostics) - self._lints
        denied = counts.keys() & DENIED_LINTS
        return [diagnostic for diagnostic in build.diagnostics if diagnostic.code in denied]

    def _limited_build(self, mutant: Mutant, text: bytes) -> BuildOutput | RebuildResult:
        """Builds under a time and a memory limit, since the compiler itself may run the mutant."""
        self._write(mutant.file, text)
        flags = {ENDS_LONG_EVALUATION: "1"}
        self._tools.memory = BUILD_MEMORY
        try:
            build = self._driver.build(self._driver.recipe.timeout or self._seconds, **flags)
        except ToolStoppedError as error:
            return RebuildResult(stopped_build(error.stop))
        finally:
            self._tools.memory = None
        if build.succeeded:
            return build
        # Cargo itself may be refused a write, which does not explain an error in the edited file.
        own = (e for e in build.errors if e.primary and not e.in_proc_macro)
        if self._tools.was_refused and all(e.primary[0].file != mutant.file for e in own):
            return RebuildResult(BUILD_WAS_REFUSED, _errors(build))
        return RebuildResult(_unbuilt(mutant, build, self._run_by_compiler), _errors(build))

    def _write(self, file: str, content: bytes) -> None:
        files.write(path := self._scratch.root / file, content)
        if path.read_bytes() != content:
            raise CampaignError(f"the edit of {path.name} did not reach the disk")


def _unbuilt(mutant: Mutant, build: BuildOutput, run_by_compiler: Collection[str]) -> Verdict:
    errors = [error for error in build.errors if error.primary]
    if not errors:
        return BREAKS_BUILD_SCRIPT if build.script_failed else BUILD_FAILED_ELSEWHERE
    elsewhere = all(e.primary[0].file != mutant.file and not e.in_proc_macro for e in errors)
    # In a helper, a constant or a `macro_rules!` can also break a crate with no proc macro's part.
    in_helper = mutant.package in run_by_compiler and mutant.kind is MutantKind.FUNCTION
    if elsewhere and (mutant.in_proc_macro or in_helper):
        return BREAKS_MACRO_USERS
    return rejected_by(errors[0])


def _errors(build: BuildOutput) -> str:
    return "".join(error.rendered for error in build.errors).strip() or build.stderr
