"""Cargo, run in the scratch workspace."""

import contextlib
import shutil
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from attrs import Factory, define, evolve

from gamma_framework.ground.host.files import copy_folder_in_use, remove
from gamma_framework.ground.host.tools import RunTool, ToolTimeoutError, run_tool, run_unprotected
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.project import Package, Target
from gamma_framework.ground.model.suite import Binary
from gamma_framework.ground.model.trial import Completed, Launch
from gamma_framework.judging.process.environment import BUILDING, CHECKS, SURVEY
from gamma_framework.rust.cargo.checks import Crate, files_listed, recorded_crates
from gamma_framework.rust.cargo.invocation import Invocation
from gamma_framework.rust.cargo.messages import BuildOutput, read_build
from gamma_framework.rust.cargo.recipe import Recipe
from gamma_framework.rust.cargo.recorder import LaunchRecorder
from gamma_framework.rust.cargo.runner import RunnerSetup
from gamma_framework.rust.cargo.stalls import ending_if_stalled
from gamma_framework.rust.cargo.toolchain import Toolchain
from gamma_framework.rust.cargo.unused import Skipped

# The first build may have had nothing to compile, so a multiple of its time can be too short.
_SHORTEST_DERIVED_TIMEOUT = 60.0
_NOT_COPIED = (
    "incremental",
    "compile-seconds",
    "checks*",
    "*.slot",
    "*gamma-expanded-*",
    "trybuild",
)
# The short form keeps rustc from drawing snippets of very long guarded lines.
_AS_JSON = "--message-format=json-diagnostic-short"
_UNREADABLE_CRATE = ("E0463", "E0786")


@define
class Driver:
    root: Path
    target_dir: Path
    toolchain: Toolchain
    setup: RunnerSetup
    wrapper: Path
    recipe: Recipe
    run: RunTool = run_unprotected
    """Runs each command that can compile. The default is for a copy with no mutant switched on."""
    _first_seconds: float | None = None
    _launches: Mapping[object, Mapping[str, Launch]] = Factory(dict)

    @property
    def invocation(self) -> Invocation:
        return Invocation(
            self.root, self.target_dir, self.toolchain, self.setup, self.wrapper, self.recipe
        )

    def cargo(self, *arguments: str) -> Launch:
        skipped = self.recipe.skipped
        spared = {**skipped.other_members, **(skipped.unused if self._skips_unused else {})}
        return self.invocation.launch(arguments, spared)

    def compiled_without_guards(self) -> set[str]:
        """The members that some Cargo built for another target, or with another compiler."""
        return {note.name for note in self.invocation.unguarded_notes.glob("*")}

    @property
    def build_command(self) -> list[str]:
        if self.recipe.libraries_only:
            return ["test", "--no-run", "--lib", _AS_JSON]
        libraries = ["--lib"] * self.recipe.plain_libraries
        return ["build", "--tests", "--keep-going", *libraries, _AS_JSON]

    def build(self, seconds: float | None = None, **variables: str) -> BuildOutput:
        """Builds the tests, and whatever else turns out to be needed."""
        done = self._timed(self.build_command, seconds, variables)
        built = read_build(done.status == 0, done.stdout, done.stderr, self.root)
        if not built.succeeded and _may_lack_a_crate(built) and self.build_skipped_packages():
            return self.build(None, **variables)
        if built.succeeded and self._examples_needed.exists() and SURVEY not in variables:
            self.build_examples()
        return built

    def build_schema(self, **variables: str) -> BuildOutput:
        """Also has the wrapper write down its commands, for `crates`."""
        self._keep_commands()
        return self.build(None, **variables, **{CHECKS: str(self._commands)})

    def survey(self, packages: Iterable[str]) -> BuildOutput:
        """Builds the dependencies, and only checks `packages` and all the tests."""
        return self.build_schema(**{SURVEY: " ".join(sorted(packages))})

    def crates(self) -> list[Crate]:
        """Those of the workspace that the last build of the schema compiled, or tried to."""
        return recorded_crates(self._commands, self.root)

    def unread_crates(self) -> list[Crate]:
        """Those of all builds of the schema, newest first. A reader deletes each one's record."""
        self._keep_commands()
        crates = recorded_crates(self._commands.with_suffix(".unread"), self.root)
        return sorted(crates, key=lambda crate: -crate.record.stat().st_mtime_ns)

    def all_crates(self) -> list[Crate]:
        """Those of all builds of the schema, including the ones that Cargo has found fresh."""
        self._keep_commands()
        return recorded_crates(self._commands.with_suffix(".all"), self.root)

    def _keep_commands(self) -> None:
        unread, every = self._commands.with_suffix(".unread"), self._commands.with_suffix(".all")
        for folder in (self._commands, unread, every):
            folder.mkdir(parents=True, exist_ok=True)
        for record in self._commands.iterdir():
            shutil.copyfile(record, every / record.name)
            record.replace(unread / record.name)

    @property
    def _commands(self) -> Path:
        return self.target_dir / "checks"

    def build_suites(self, names: Iterable[str], seconds: float) -> BuildOutput:
        """Builds the test executables with these names, as `Binary.name` gives them."""
        targets = sorted(f"--{name.replace('/', '=', 1)}" for name in names)
        command = ("test", "--no-run", *targets, _AS_JSON)
        launch = self.cargo(*command, *self.recipe.arguments)
        done = self.run(launch, seconds, self.recipe.relay)
        return read_build(done.status == 0, done.stdout, done.stderr, self.root)

    def copy_dependencies(self, built: Path, members: Iterable[Package]) -> None:
        """Starts a new target folder with what another has of the packages that are no members."""
        if not built.exists():
            return
        partial = self.target_dir.with_suffix(".partial")
        remove(partial)
        by_name = shutil.ignore_patterns(*_NOT_COPIED)

        def left_out(folder: str, names: list[str]) -> set[str]:
            # Tests may be writing in `tmp`.
            return by_name(folder, names) | ({"tmp"} if Path(folder) == built else set())

        # A trial that expands a macro again runs rustc in `built`.
        copy_folder_in_use(built, partial, left_out)
        names = [f"--package={package.name}" for package in members]
        clean = self.cargo("clean", *names, f"--profile={self.recipe.profile}")
        clean = clean.with_env(CARGO_TARGET_DIR=str(partial), CARGO_BUILD_BUILD_DIR=str(partial))
        targets = [[], [f"--target={self.toolchain.target}"]]
        if all(run_tool([*clean.argv, *own], clean.cwd, clean.env).status == 0 for own in targets):
            partial.rename(self.target_dir)
        remove(partial)

    @property
    def build_slot(self) -> Path:
        """If this file exists, the guards that run during a build mark it."""
        return self.target_dir / "build.slot"

    @property
    def _everything_needed(self) -> Path:
        return self.target_dir / "dependencies-needed"

    @property
    def _skips_unused(self) -> bool:
        needed = self._everything_needed.exists() or self._examples_needed.exists()
        return bool(self.recipe.skipped.unused) and not needed

    def build_skipped_packages(self) -> bool:
        """From now on, builds the unused dependencies too, or else the other workspace members.

        Returns false if nothing was being skipped.
        """
        if self._skips_unused:
            self.target_dir.mkdir(parents=True, exist_ok=True)
            self._everything_needed.touch()
        elif self.recipe.skipped.other_members:
            self.recipe = evolve(self.recipe, skipped=Skipped())
        else:
            return False
        self._first_seconds = None
        return True

    @property
    def _examples_needed(self) -> Path:
        return self.target_dir / "examples-needed"

    def build_examples(self) -> None:
        """Builds the examples, now and in later builds.

        `cargo test` does, so a test may run one.
        """
        self._examples_needed.touch()
        self._timed(["build", "--examples", "--keep-going"], None, {})

    def _timed(
        self, command: Sequence[str], seconds: float | None, variables: Mapping[str, str]
    ) -> Completed:
        recipe, started = self.recipe, time.monotonic()
        limits = [recipe.timeout] if recipe.timeout is not None else []
        if recipe.timeout_multiplier and self._first_seconds is not None:
            derived = recipe.timeout_multiplier * self._first_seconds
            limits.append(max(derived, _SHORTEST_DERIVED_TIMEOUT))
        launch = self.cargo(*command, *recipe.arguments).with_env(**variables)
        limit = seconds or min(limits, default=None)
        if self.build_slot.exists():
            launch = launch.with_env(GAMMA_SLOT=str(self.build_slot), **{BUILDING: "1"})
        watch = ending_if_stalled(launch.argv, bool(self.toolchain.wrapper))
        try:
            with contextlib.nullcontext() if limit else watch:
                done = self.run(launch, limit, recipe.relay)
        except ToolTimeoutError:
            flag = "--build-timeout" if limit == recipe.timeout else "--build-timeout-multiplier"
            raise CampaignError(
                f"the build did not end within {limit:.3g} s", help=f"raise `{flag}`"
            ) from None
        if SURVEY not in variables:
            self._first_seconds = self._first_seconds or time.monotonic() - started
        return done

    def recorder(self, job: str, folder: Path) -> LaunchRecorder:
        """`job` is the name that tells the wrapper what to do."""
        program = Path(tempfile.mkdtemp(dir=folder), job + self.wrapper.suffix)
        shutil.copy(self.wrapper, program)
        return LaunchRecorder(str(program), self.invocation.cwd, self.toolchain.target, self.setup)

    def binaries(
        self, build: BuildOutput, packages: Mapping[Path, str], folder: Path
    ) -> list[Binary]:
        """The test executables of `packages`, which are named by their scratch manifests."""
        launches = self._test_launches(build, folder)
        if launches.keys() - {artifact.test_executable for artifact in build.artifacts}:
            raise CampaignError(
                "`cargo test` starts other executables than `cargo build --tests` has built",
                help="this is a fault in Gamma; `--show-build` shows Cargo's output",
            )
        found = [
            Binary(
                packages[artifact.manifest],
                artifact.target,
                executable,
                launches[executable],
                libtest=_uses_libtest(artifact.manifest, artifact.target),
            )
            for artifact in build.artifacts
            if (executable := artifact.test_executable or "") in launches
            and artifact.manifest in packages
        ]
        # Keep Cargo's order, since a test may rely on files that an earlier executable wrote.
        order = {executable: number for number, executable in enumerate(launches)}
        return sorted(found, key=lambda binary: order[binary.executable])

    def _test_launches(self, build: BuildOutput, folder: Path) -> Mapping[str, Launch]:
        """By executable. An edit changes them only if it changes a build script's result."""
        key = (
            frozenset(a.test_executable for a in build.artifacts),
            build.script_results,
            self._skips_unused,
            bool(self.recipe.skipped.other_members),
        )
        if key not in self._launches:
            recorder = self.recorder("record-0", folder)
            targets = "--lib" if self.recipe.libraries_only else "--tests"
            test = self.cargo("test", targets, *self.recipe.arguments, *recorder.as_runner)
            self.run(test, None, None).checked("Cargo cannot start the tests")
            skipped = len(self.setup.runner)
            self._launches = {key: {one.argv[skipped]: one for one in recorder.launches().values()}}
        return self._launches[key]

    def sources_of(self, binary: Binary) -> list[Path]:
        """Every file that rustc read for `binary`, from the `.d` file beside the executable."""
        names = files_listed(Path(binary.executable).with_suffix(".d"))
        return [self.root / name for name in names] or [binary.target.root]


def _may_lack_a_crate(failed: BuildOutput) -> bool:
    """Whether a skipped package may have caused the failure.

    A linker error has no source location, and may be due to a build script that never ran.
    """
    errors = failed.errors
    return any(e.code in _UNREADABLE_CRATE for e in errors) or not any(e.primary for e in errors)


def _uses_libtest(manifest: Path, target: Target) -> bool:
    """Reads `harness` from the manifest, because Cargo's messages do not include it."""
    if b"harness" not in manifest.read_bytes():
        return True
    import tomlkit  # Cargo allows more than Python's `tomllib` does.

    content = tomlkit.parse(manifest.read_text(encoding="utf-8-sig")).unwrap()
    if target.is_library:
        return bool(content.get("lib", {}).get("harness", True))
    tables = (table for table in content.get(target.kind, []) if table.get("name") == target.name)
    return all(table.get("harness", True) for table in tables)
