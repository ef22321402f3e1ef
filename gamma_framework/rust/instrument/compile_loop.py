"""Compiles the schema again and again, each time without what the compiler rejected.

Cargo builds it whole as seldom as possible. In between, rustc checks only what had errors.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from pathlib import Path

from attrs import evolve

from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.events import Caution, Status
from gamma_framework.ground.model.mutant import Population
from gamma_framework.ground.model.text import counted
from gamma_framework.ground.model.without_tests import UNGUARDABLE, before_running
from gamma_framework.ground.syntax.tree import Trees
from gamma_framework.judging.process.runner import TrialRunner
from gamma_framework.judging.process.slot import BuildCoverage
from gamma_framework.rust.cargo import checks
from gamma_framework.rust.cargo.messages import BuildOutput, Diagnostic
from gamma_framework.rust.cargo.protected_tools import keeping_links
from gamma_framework.rust.discovery.scope import compiled_files
from gamma_framework.rust.instrument.blame import (
    Blame,
    blame,
    is_intrinsic,
    is_run_by_compiler,
    run_by_compiler,
)
from gamma_framework.rust.instrument.build import InstrumentedBuild, constants_of, guards_of
from gamma_framework.rust.instrument.builder import Builder
from gamma_framework.rust.instrument.compile_errors import KnownErrors
from gamma_framework.rust.instrument.compile_fail import exposed_to_doctests
from gamma_framework.rust.instrument.compiled_sources import CompiledSources
from gamma_framework.rust.instrument.constant_graph import ConstantGraph
from gamma_framework.rust.instrument.constant_text import NAMED_IN_OUTPUT
from gamma_framework.rust.instrument.guard_plan import Function, plan_schema
from gamma_framework.rust.instrument.lints import linted
from gamma_framework.rust.instrument.placement import Placement
from gamma_framework.rust.instrument.positions import checked_lines
from gamma_framework.rust.instrument.recording import BUILD_READS
from gamma_framework.rust.instrument.recursion import recursive_functions
from gamma_framework.rust.instrument.rendered import Rendered
from gamma_framework.rust.instrument.retained import Retained, digest_of
from gamma_framework.rust.instrument.runtime import lost_features
from gamma_framework.rust.instrument.schema import Part, Schema
from gamma_framework.rust.instrument.survey import Survey
from gamma_framework.rust.workspace.target import rerun_build_scripts

# Fewer seldom have an error, so a build comes first.
_CHECKED_FROM_MUTANTS = 200
_NO_SURVEY = (
    "the code does not compile with its constants marked as deprecated, which is how Gamma finds "
    "their uses, so each of their mutants gets a build of its own"
)


class OriginalDoesNotBuildError(Exception):
    def __init__(self, build: BuildOutput) -> None:
        self.build = build


class CompileLoop:
    def __init__(
        self,
        population: Population,
        tested: Collection[str],
        builder: Builder,
        runner: TrialRunner,
        may_restart: bool,
    ) -> None:
        """Puts guards in `population`, and builds the tests of the packages in `tested`.

        With `may_restart`, a build raises `SourcesChangedError` if other files are to be mutated.
        """
        self._population, self._builder = population, builder
        self._documented = builder.scope.judging_tests.documented().keys() & tested
        self.sources = population.sources
        self.mutants = [mutant for mutant in population.mutants if not mutant.suppression]
        self._retained = retained = builder.retained()
        # These files had uses of constants, and Cargo need not compile them again if those stay.
        self._recording = recording = builder.recording
        kept = {
            *self.sources,
            *retained.surveyed.digests,
            *(recording.markers if recording else ()),
        }
        self.driver = builder.prepare_guarded_copy(
            kept, {*tested, *(m.package for m in self.mutants)}
        )
        for warning in lost_features(self.driver.wrapper):
            builder.emit(Caution(warning))
        scope, scratch, folders = builder.scope, builder.scratch, [self.driver.target_dir]
        if recording:
            roots = (
                target.root for package in scope.project.packages for target in package.targets
            )
            inside = (root for root in roots if root.resolve().is_relative_to(scope.project.root))
            recording.open(self.driver, (scratch.path_of(root.resolve()) for root in inside))
        else:
            (self.driver.target_dir / BUILD_READS).unlink(missing_ok=True)
        on_end = recording.on_build if recording else None
        self.driver.run = keeping_links(
            runner, builder.wrapper, scratch, scope.project, folders, on_end
        )
        known = compiled_files(scope.project, scope.settings)
        self.compiled = CompiledSources(scope, scratch, known, may_restart)
        texts = scratch.all_rust(self.sources, kept)
        texts = {f: t for f, t in texts.items() if f in self.sources or f not in known.overwritten}
        self._trees, self._digest = Trees(texts), digest_of(dict(sorted(texts.items())))
        self._schema = Schema(self._trees, builder.scratch, kept & texts.keys())
        self._schema.markers = recording.patches(texts) if recording else {}
        self._survey = Survey(self._trees, self.mutants, retained, self._is_own)
        self._rounds = self._errors = 0
        self._rounds_left = builder.scope.settings.build.rollback_rounds
        self._is_planned = False

    def build(self) -> InstrumentedBuild:
        self._rounds_left = most = self._builder.scope.settings.build.rollback_rounds
        if not self._is_planned:
            self._start(self._survey.recalled(self._population.with_siblings is not None))
        while self._rounds_left > 0:
            known = self._known_errors
            files, build = self._build(self._plan.functions)
            if not build.succeeded:
                found = blame(build.errors, files, known.placement)
                known.learn(found or self._bisect())
                if found:
                    self._check(self._doubtful(build.errors, files, self._all_parts()))
            elif not self._survey.still_holds(stamp := build.stamp()):
                self._start(None)
            elif not known.forget_outdated(stamp):
                finished = self._finished(files, build, stamp)
                self.compiled.read_build(self.driver, self.sources.keys())
                return finished
        raise CampaignError(
            f"the mutants still do not compile after {counted(most, 'round')}",
            help="raise `--rollback-rounds`",
        )

    def find_hidden_sources(self) -> None:
        """Only checks the original code, for a run that may otherwise build nothing."""
        if self._check_plain({})[0].succeeded:
            self.compiled.read_build(self.driver, self.sources.keys())

    def _notice_overwritten(self) -> bool:
        """Says whether the build wrote any source file, if only with the same text."""
        changed = self._schema.changed_by_build()
        self.compiled.add_overwritten([file for file, differs in changed.items() if differs])
        return bool(changed)

    def _is_own(self, file: str) -> bool:
        project = self._builder.scope.project
        manifests = (folder / "Cargo.toml" for folder in (project.root / file).parents)
        nearest = next(filter(Path.is_file, manifests), None)
        return file in self.sources or any(nearest == p.manifest for p in project.packages)

    def _start(self, constants: ConstantGraph | None) -> None:
        """Plans the schema. With no `constants` from an earlier run, it may first need a survey."""
        builder, population, retained = self._builder, self._population, self._retained
        settings, project = builder.scope.settings, builder.scope.project
        is_new = population.with_siblings is None and retained.sources != self._digest
        is_large = len(self.mutants) >= _CHECKED_FROM_MUTANTS
        # With no survey, a package's errors show only once those that it uses have none.
        has_packages = is_new and is_large and len({m.package for m in self.mutants}) > 1
        is_surveyed = constants is None and (self._survey.is_needed or has_packages)
        if is_surveyed:
            constants = self._survey.run(self._check_plain, not settings.tests.no_doctests)
        graph = constants or ConstantGraph()
        guarded = self._survey.guardable(graph)
        self._settled = {m.id: UNGUARDABLE for m in self.mutants} | {
            m.id: before_running(m.suppression) for m in population.mutants if m.suppression
        }
        for mutant in guarded:
            del self._settled[mutant.id]
        needed = self._survey.is_needed
        self._plan = plan_schema(
            guarded,
            self.sources,
            not settings.tests.no_infection,
            retained,
            None if needed else population.with_siblings,
            {p.name for p in project.packages if any(t.edition == "2015" for t in p.targets)},
            graph if needed else None,
            self._trees,
        )
        self._build_coverage = BuildCoverage(self.driver.build_slot, self._plan.site_count)
        others = (text for file, text in self._trees.texts.items() if file not in self.sources)
        checked = checked_lines(self.sources, others)
        self._known_errors = KnownErrors.recall(self._plan, retained, checked, graph, self._digest)
        self._is_planned = True
        if is_surveyed and is_large and constants is not None:
            self._check(self._all_parts())

    def _check_plain(self, texts: Mapping[str, bytes]) -> tuple[BuildOutput, set[str]]:
        """Also gives the files that were compiled."""
        self._schema.write_texts(texts)
        self._builder.emit(Status("Checking", "the original code"))
        project = self._builder.scope.project
        output = self.driver.survey({p.name for p in project.packages} - project.run_by_build())
        if self._notice_overwritten():
            # Only a run that meets the guards shows whether a script would replace them.
            rerun_build_scripts(self._builder.scratch, project)
        return output, {file for crate in self.driver.crates() for file in crate.files or ()}

    def _all_parts(self) -> set[Part]:
        uses = (use for own in self._known_errors.constants.rewritten.values() for use in own)
        parts = {self._schema.part_at(use.file, use.span) for use in uses}
        return parts | {(function.file, function.outermost) for function in self._plan.functions}

    def _check(self, parts: Set[Part]) -> None:
        """Learns the errors of `parts`, in all the crates that Cargo has just compiled."""
        crates, driver, known = self.driver.crates(), self.driver, self._known_errors
        while self._rounds_left > 1:
            if not (chosen := checks.crates_with({file for file, _ in parts}, crates)):
                return
            is_listed = all(crate.files for crate in chosen)
            only = {file for crate in chosen for file in crate.files or ()} if is_listed else None
            files = self._schema.write_parts(parts, self._plan.functions, known.placement, only)
            if not any(rendered.arms or rendered.uses for rendered in files.values()):
                return
            self._announce("Checking", files)
            errors = checks.check(chosen, driver.wrapper, driver.root, driver.recipe.timeout)
            self._count(errors)
            if not (found := blame(errors, files, known.placement)):
                return
            known.learn(found)
            parts = self._doubtful(errors, files, parts)

    def _doubtful(
        self, errors: Sequence[Diagnostic], files: Mapping[str, Rendered], tried: Set[Part]
    ) -> Set[Part]:
        """The parts that may still have errors."""
        places = (
            p for error in errors for p in (*error.primary, *error.related) if p.file in files
        )
        parts = {self._schema.part_at(p.file, files[p.file].source_span(p.span)) for p in places}
        if any(is_run_by_compiler(error.rendered) for error in errors):
            placement = self._known_errors.placement
            constant = (f for f in self._plan.functions if f.body.runtime.constant)
            parts |= {(f.file, f.outermost) for f in constant if not placement.runs_in_compiler(f)}
        # After an error in a macro's expansion, rustc may never have looked at the rest.
        has_stopped = any(e.primary and not (e.code or is_intrinsic(e)) for e in errors)
        return parts | tried if has_stopped else parts

    def stop_recording(self) -> bool:
        """Takes out the code with which functions say that they run. Says whether there was any."""
        if not (self._recording and self._schema.markers):
            return False
        self._recording.is_complete, self._schema.markers = False, {}
        self._known_errors.drop_unselected()
        return True

    def original_files(self) -> AbstractContextManager[None]:
        """Puts back the source as it was written, unseen by Cargo. Afterwards, build again."""
        return self._schema.showing_original()

    def build_original(self) -> BuildOutput:
        """Builds the code as the user wrote it."""
        self._announce("Building", self._schema.write((), Placement(), {}))
        if not (build := self.driver.build_schema()).succeeded:
            raise OriginalDoesNotBuildError(build)
        return build

    def keep_only_copies(self, sites: Set[int]) -> bool:
        """Takes every guard out of the functions that hold `sites`. Says whether any was there."""
        known = self._known_errors
        if known.drop_unselected():
            return True
        placement, found = known.placement, Blame()
        for function in self._plan.functions:
            if function.constant or sites.isdisjoint(s.number for s in function.sites.values()):
                continue
            body = function.body
            for mutant in placement.live(
                m for site in function.sites.values() for m in site.mutants
            ):
                if not body.runtime.declared:
                    found.removed[mutant.id] = UNGUARDABLE
                elif placement.piece_of(mutant, function) is not body.node:
                    found.isolated[mutant.id] = body.node
            found.without_probes |= {function.number} - known.without_probes
        known.learn(found)
        return bool(found)

    def leave_unguarded(self, sites: Set[int]) -> bool:
        """Puts back the functions that hold `sites` as they were written. Says if any changed.

        Each of their mutants then costs a build, so those that can fill a stack go first.
        """
        reached = [f for f in self._plan.functions if not sites.isdisjoint(f.numbers)]
        texts = {f: self._trees.texts[f.file][f.span.start : f.span.end].decode() for f in reached}
        recursive = recursive_functions(texts.values())
        # A test that compiles code of its own can fail on a macro's guards, and reach none.
        in_macros = (function for function in self._plan.functions if function.body.in_macro_rule)
        constants = (function for function in self._plan.functions if function.constant)
        choices = ([f for f in reached if texts[f] in recursive], reached, in_macros, constants)
        return any(map(self._unguard, choices))

    def leave_evaluated_unguarded(self, output: str) -> bool:
        """The same for the code that a test's `output` shows to be needed as it was written."""
        named, known = set(map(int, NAMED_IN_OUTPUT.findall(output))), self._known_errors
        uses = (use for own in known.constants.rewritten.values() for use in own)
        if found := Blame(uses={use: use.fixed() for use in uses if use.item in named}):
            known.learn(found)
        return self._unguard(run_by_compiler(output, self._plan.functions)) or bool(found)

    def _unguard(self, functions: Iterable[Function]) -> bool:
        found, placement = Blame(), self._known_errors.placement
        for function in filter(placement.is_written, functions):
            found.removed |= {m.id: UNGUARDABLE for m in placement.live(function.mutants)}
            found.broken_constants.update([function.constant.id] if function.constant else ())
        self._known_errors.learn(found)
        return bool(found)

    def _build(self, functions: Sequence[Function]) -> tuple[dict[str, Rendered], BuildOutput]:
        known = self._known_errors
        files = self._schema.write(functions, known.placement, known.unselected)
        self._announce("Building", files)
        build = self.driver.build_schema()
        self._notice_overwritten()
        self._count(build.errors)
        return files, build

    def _announce(self, verb: str, files: Mapping[str, Rendered]) -> None:
        self._rounds += 1
        arms = (arm.mutant for rendered in files.values() for arm in rendered.arms)
        count = sum(mutant.id in self._plan.wanted for mutant in arms if mutant)
        what = counted(count, "mutant") if count else "the original code"
        why = f", after {counted(self._errors, 'compile error')}" if self._errors else ""
        self._builder.emit(
            Status(verb, f"{what} (round {self._rounds}{why})" if self._rounds > 1 else what)
        )

    def _count(self, errors: Sequence[Diagnostic]) -> None:
        self._errors = sum(bool(error.primary) for error in errors)
        # A constant stops at the first function that it calls, so each may take a round.
        output = "".join(error.rendered for error in errors)
        written = filter(self._known_errors.placement.is_written, self._plan.functions)
        self._rounds_left -= not run_by_compiler(output, written)

    def _bisect(self) -> Blame:
        """The last resort, for errors in no instrumented function: finds one that causes them."""
        self.build_original()
        known, rounds_left = self._known_errors, self._rounds_left
        if known.drop_unselected() or self.stop_recording():
            return Blame()
        written = list(filter(known.placement.is_written, self._plan.functions))
        constants = [function for function in written if function.constant]
        functions = [function for function in written if not function.constant]

        def breaks(count: int) -> bool:
            files, build = self._build(constants + functions[:count])
            self._rounds_left = rounds_left
            return not (build.succeeded or blame(build.errors, files, known.placement))

        # The compiler may only have crashed, or been killed.
        if not breaks(len(functions)):
            return Blame()
        if known.constants.recomputed and breaks(0):
            return Blame(broken_constants=set(known.constants.recomputed))
        if not functions:
            return Blame()
        culprit = functions[bisect_left(range(1, len(functions)), True, key=breaks)]
        return Blame(removed={m.id: UNGUARDABLE for m in known.placement.live(culprit.mutants)})

    def _finished(
        self, files: Mapping[str, Rendered], build: BuildOutput, stamp: str
    ) -> InstrumentedBuild:
        known, plan, builder = self._known_errors, self._plan, self._builder
        if self._survey.has_failed:
            builder.emit(Caution(_NO_SURVEY))
        rejected = known.removed | linted(build.diagnostics, files)
        guards, settled = guards_of(plan, files, build, rejected)
        constants, exposed = constants_of(plan.functions, known.constants)
        exposed |= exposed_to_doctests(
            plan, known.constants, self._trees, builder, self.driver, self._documented
        )
        in_compiler = frozenset(
            f.number for f in plan.functions if known.placement.runs_in_compiler(f)
        )
        surveyed = self._survey.to_retain(known.constants, stamp)
        finished = InstrumentedBuild(
            build,
            evolve(guards, rebuilt_if_undetected=exposed, run_by_compiler=in_compiler),
            {**settled, **self._settled},
            plan.site_count,
            self._rounds,
            Retained(known.retain(files, stamp), self._digest, stamp, surveyed),
            constants,
        )
        # Such a mutant changes what a build script leaves, or what goes into a program.
        return finished.without(finished.guards.at(self._build_coverage.sites()))
