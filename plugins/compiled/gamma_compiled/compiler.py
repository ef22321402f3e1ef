"""Asks Cargo for a library's optimised IR, in the configuration that the tests had."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from gamma_framework.api import Package, Workbench

# Not `-Copt-level`: that turns debug assertions off, and deletes loops that a test would time
# out in. These passes leave every loop in place.
_SIMPLIFY = "simplifycfg,instcombine<no-verify-fixpoint>"
_PASSES = (
    f"always-inline,cgscc(inline,function(sroa,early-cse<memssa>,{_SIMPLIFY},jump-threading,"
    f"correlated-propagation,reassociate,gvn,sccp,bdce,{_SIMPLIFY},dse,adce,simplifycfg),"
    "function-attrs),globaldce"
)
_FLAGS = (
    "-Cno-prepopulate-passes",
    f"-Cpasses={_PASSES}",
    "-Ccodegen-units=1",
    "-Cdebuginfo=0",
    "-Awarnings",
)
_SELECTORS = ("--package", "-p", "--exclude", "--features", "-F")
_SELECTING_FLAGS = ("--workspace", "--all-features", "--no-default-features")


@frozen
class CompileFailure:
    locations: Sequence[tuple[str, int]]
    """The file and byte offset of everything that an error points at."""


@frozen
class Setup:
    selection: tuple[str, ...]
    needs_dev_dependencies: bool
    """Whether they turn on features of the library's own dependencies."""


@frozen
class CargoArguments:
    selection: tuple[str, ...]
    """Packages and features."""
    profile: str
    others: tuple[str, ...]


def split(arguments: Sequence[str]) -> CargoArguments:
    selection, others, profile = [], [], "test"
    words = iter(arguments)
    for word in words:
        flag, equals, value = word.partition("=")
        if flag in _SELECTORS:
            selection += [flag, value if equals else next(words, "")]
        elif word in _SELECTING_FLAGS or word.startswith(("-p", "-F")):
            selection.append(word)
        elif flag == "--profile":
            profile = value if equals else next(words, "")
        elif word in ("--release", "-r"):
            profile = "release"
        else:
            others.append(word)
    return CargoArguments(tuple(selection), profile, tuple(others))


class Compiler:
    def __init__(self, bench: Workbench, package: Package) -> None:
        self._bench = bench
        self._package = package
        self._arguments = split(bench.cargo_args)

    def _cargo(self, *arguments: str) -> str:
        return self._bench.run(self._bench.cargo(*arguments)).checked(
            f"`cargo {arguments[0]}` failed in the compiled prover's copy of the workspace",
            help="Fix the error above, or run without `--prover compiled`.",
        )

    def folder(self) -> Path:
        """The package's folder in the copy."""
        members = json.loads(self._cargo("metadata", "--no-deps", "--format-version=1"))["packages"]
        member = next(member for member in members if member["name"] == self._package.name)
        return Path(member["manifest_path"]).parent

    def _tree(self, *arguments: str) -> set[str]:
        """Each package with its features."""
        tree = self._cargo("tree", "--prefix=none", "--format={p}|{f}|", *arguments)
        return {line.rpartition("|")[0] for line in tree.splitlines() if "|" in line}

    def setup(self) -> Setup | None:
        """`None` if the package cannot be built alone with the features that the tests had."""
        campaign = self._tree(*self._arguments.selection)
        start = f"{self._package.name} v{self._package.version} "
        own = {line.rpartition("|")[2] for line in campaign if line.startswith(start)}
        if len(own) != 1:
            return None
        alone = ("--package", self._package.spec, "--no-default-features", "--features", own.pop())
        if self._tree(*alone, "--edges=normal,no-proc-macro") <= campaign:
            return Setup(alone, needs_dev_dependencies=False)
        if self._tree(*alone, "--edges=normal,dev,no-proc-macro") <= campaign:
            return Setup(alone, needs_dev_dependencies=True)
        return None

    def emit(self, setup: Setup, *, as_test: bool) -> str | CompileFailure:
        profile = self._arguments.profile
        # `cargo rustc` builds every dev-dependency under the profiles `test` and `bench`. That can
        # cost far more than the library, so those profiles are tried last.
        derived = (
            "--profile=gamma-compiled",
            f'--config=profile.gamma-compiled.inherits="{profile}"',
        )
        if not as_test:
            return self._rustc(*setup.selection, *derived)
        emitted: str | CompileFailure = CompileFailure(())
        if not setup.needs_dev_dependencies:
            emitted = self._rustc(*setup.selection, *derived, flags=("--test",))
        if isinstance(emitted, CompileFailure) and profile in ("test", "bench"):
            return self._rustc(*setup.selection, f"--profile={profile}")
        return emitted

    def _rustc(self, *arguments: str, flags: Sequence[str] = ()) -> str | CompileFailure:
        with tempfile.TemporaryDirectory(prefix="gamma-compiled-") as folder:
            # A new output path changes the arguments, so Cargo always recompiles the library.
            output = Path(folder, "library.ll")
            launch = self._bench.cargo(
                "rustc", "--lib", "--message-format=json", *arguments, *self._arguments.others
            ).extended("--", f"--emit=llvm-ir={output}", *_FLAGS, *flags)
            done = self._bench.run(launch.with_env(CARGO_INCREMENTAL="0"))
            if done.status == 0 and output.exists():
                return output.read_text(encoding="utf-8", errors="surrogateescape")
        return CompileFailure(list(_errors(done.stdout)))


def _errors(stdout: str) -> Iterator[tuple[str, int]]:
    for line in stdout.split("\n"):
        message = json.loads(line).get("message") if line.startswith('{"reason"') else None
        if message and message["level"] == "error":
            for span in message["spans"]:
                yield from _locations(span)


def _locations(span: dict[str, Any]) -> Iterator[tuple[str, int]]:
    yield span["file_name"].replace("\\", "/"), span["byte_start"]
    if span["expansion"]:
        yield from _locations(span["expansion"]["span"])
