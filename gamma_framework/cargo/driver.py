"""Cargo, run in the scratch workspace."""

import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import frozen

from gamma_framework.cargo.config import read_toml
from gamma_framework.cargo.messages import BuildOutput, read_build
from gamma_framework.cargo.metadata import cargo
from gamma_framework.cargo.toolchain import Toolchain
from gamma_framework.model.project import Target
from gamma_framework.model.suite import Binary
from gamma_framework.model.trial import Launch
from gamma_framework.process.tools import run_tool

_STACK_FACTOR = 8


@frozen
class Driver:
    root: Path
    target_dir: Path
    toolchain: Toolchain
    wrapper: Path
    arguments: tuple[str, ...]
    """Packages, features and whatever else the user passes to Cargo."""

    @property
    def environment(self) -> dict[str, str]:
        env = {
            **os.environ,
            "CARGO_TARGET_DIR": str(self.target_dir),
            "CARGO_BUILD_BUILD_DIR": str(self.target_dir),
            "CARGO_TERM_COLOR": "never",
            # Nobody debugs a schema, and one that fails to compile saves no incremental state.
            "CARGO_PROFILE_DEV_DEBUG": "0",
            "CARGO_PROFILE_TEST_DEBUG": "0",
            "CARGO_INCREMENTAL": "0",
            # A build script may ask the checkout's repository, but not refresh its index.
            "GIT_OPTIONAL_LOCKS": "0",
            "RUSTC_WRAPPER": str(self.wrapper),
            "RUSTC": self.toolchain.rustc,
            "GAMMA_TREE": str(self.root),
        }
        # Gamma may itself be running under Gamma.
        env.pop("GAMMA_SLOT", None)
        if self.toolchain.wrapper:
            env["GAMMA_USER_WRAPPER"] = self.toolchain.wrapper
        return env

    def build(self) -> BuildOutput:
        """Builds the tests. A failed build stops where a check would, so no check precedes it."""
        argv = [cargo(), "build", "--tests", "--profile=test", "--keep-going", *self.arguments]
        # The short form keeps rustc from drawing snippets of very long guarded lines.
        argv.append("--message-format=json-diagnostic-short")
        done = run_tool(argv, self.root, self.environment)
        return read_build(done.status == 0, done.stdout, done.stderr, self.root)

    def binaries(self, build: BuildOutput, packages: Mapping[Path, str]) -> list[Binary]:
        """The test executables of `packages`, which are named by their scratch manifests."""
        launches = {launch.argv[len(self.toolchain.runner)]: launch for launch in self._launches()}
        found = [
            Binary(
                packages[artifact.manifest],
                artifact.target,
                launches[artifact.test_executable],
                libtest=_uses_libtest(artifact.manifest, artifact.target),
            )
            for artifact in build.artifacts
            if artifact.test_executable in launches and artifact.manifest in packages
        ]
        return sorted(found, key=lambda b: (b.package, b.target.kind, b.target.name))

    def _launches(self) -> list[Launch]:
        """Has `cargo test` start a recorder in place of each executable, to learn its launch."""
        with tempfile.TemporaryDirectory(dir=self.target_dir) as folder:
            recorder = json.dumps([str(self.wrapper), "--record", folder], ensure_ascii=False)
            setting = f'target."{self.toolchain.target}".runner={recorder}'
            argv = [cargo(), "test", "--tests", *self.arguments, "--config", setting]
            run_tool(argv, self.root, self.environment).checked("Cargo cannot start the tests")
            records = [path.read_bytes() for path in Path(folder).iterdir()]
        return [_launch(record, self.toolchain.runner) for record in records]


def _launch(record: bytes, runner: Sequence[str]) -> Launch:
    cwd, count, *rest = map(os.fsdecode, record.split(b"\0")[:-1])
    argv, pairs = rest[: int(count)], rest[int(count) :]
    env = dict(zip(pairs[::2], pairs[1::2], strict=True))
    # Printing a backtrace makes a failing test about fifty times as slow.
    env["RUST_BACKTRACE"] = "0"
    # Guards make stack frames larger, and a test must not overflow because of that.
    stack = env.get("RUST_MIN_STACK", "")
    env["RUST_MIN_STACK"] = str(_STACK_FACTOR * (int(stack) if stack.isdecimal() else 2 << 20))
    return Launch((*runner, *argv), cwd, env)


def _uses_libtest(manifest: Path, target: Target) -> bool:
    """Cargo's messages do not say; the manifest does."""
    if b"harness" not in manifest.read_bytes():
        return True
    content = read_toml(manifest)
    if target.is_library:
        return bool(content.get("lib", {}).get("harness", True))
    tables = (table for table in content.get(target.kind, []) if table.get("name") == target.name)
    return all(table.get("harness", True) for table in tables)
