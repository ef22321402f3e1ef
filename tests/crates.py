"""Small real Cargo projects, run through the real command line."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
import time
from functools import cached_property
from pathlib import Path
from unittest import mock

import psutil
from forked import CAN_FORK, run_forked

from gamma_framework.api import CommandContext, Plugin, Subcommand
from gamma_framework.rust.cargo.toolchain import find_toolchain
from gamma_framework.rust.instrument import runtime
from gamma_framework.rust.workspace.cache import claim
from gamma_framework.testing import run_command

GAMMA = [sys.executable, "-m", "gamma_framework"]
SECONDS = 300


def manifest(name="subject", edition="2021", extra=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "{edition}"\n{extra}\n'


def snapshot(root):
    """Everything under `root` but build output, with its time and content."""
    files = (path for path in root.rglob("*") if "target" not in path.relative_to(root).parts)
    return {p: (p.lstat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in files}


def command_context(*args):
    """The context that a command plugin gets with these arguments, which may include `--dir`."""
    given = []

    def keep(*, context: CommandContext):
        given.append(context)

    run_command(Plugin(lambda: Subcommand(keep, ("--dir",)), api=1, summary="Keeps it"), *args)
    return given[0]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


@functools.cache
def compiled_tools():
    folder = tempfile.TemporaryDirectory(prefix="gamma-tools-")
    atexit.register(folder.cleanup)
    toolchain = find_toolchain(Path(folder.name))
    how = toolchain.rustc, Path(folder.name)
    wrapper = runtime.build_wrapper(Path(folder.name, "tools"), *how)
    runtime.build_replay(wrapper, *how)
    if sys.platform == "linux":
        runtime.build_variables_library(wrapper, *how)
    return folder, runtime.runtime_key(toolchain.version)


class Crate:
    """A checkout in `home/checkout`, with a cache of its own in `home/cache`."""

    def __init__(self, home: Path, files, *, edition="2021", folder="checkout"):
        self.home = home
        self.root = home / folder
        self.env = {**os.environ, "XDG_CACHE_HOME": str(home / "cache")}
        for name in ("CARGO_TARGET_DIR", "GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "RUSTFLAGS"):
            self.env.pop(name, None)
        files = {"src/lib.rs": files} if isinstance(files, str) else files
        self.write({"Cargo.toml": manifest(edition=edition), **files})

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            is_text = isinstance(content, str)
            path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if is_text else content)

    def command(self, *argv, env=None, cwd=".", stdin=None):
        return subprocess.run(
            [str(word) for word in argv],
            cwd=self.root / cwd,
            env={**self.env, **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=SECONDS,
            check=False,
        )

    def gamma(self, *args, status=0, **how):
        if "cwd" not in how:
            self._copy_tools_to_cache(args, how.get("env") or {})
        env = {**self.env, **(how.get("env") or {})}
        # A new Python is the only one that heeds its own variables.
        needs_own_python = "stdin" in how or any(
            name.startswith(("PYTHON", "LD_", "LC_", "LANG")) and value != os.environ.get(name)
            for name, value in env.items()
        )
        if needs_own_python or not CAN_FORK:
            done = self.command(*GAMMA, *args, **how)
        else:
            done = run_forked([*map(str, args)], self.root / how.get("cwd", "."), env, SECONDS)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def start(self, *args):
        self._copy_tools_to_cache(args, {})
        return subprocess.Popen(
            [*GAMMA, *args],
            cwd=self.root,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *args, **how):
        return Run(self.gamma("run", *args, **how), self.root / "target" / "cargo-gamma")

    def _copy_tools_to_cache(self, args, variables):
        """Each new cache would otherwise spend seconds on compiling the same files."""
        env = {**self.env, **variables}
        is_campaign = args[:1] in (("run",), ("watch",))
        is_usual = {"--cache-dir", "--dry-run"}.isdisjoint(args) and not any(
            name.startswith(("RUSTC", "RUSTUP", "PATH")) for name in variables
        )
        if not (is_campaign and is_usual) or Path(env["XDG_CACHE_HOME"]).exists():
            return
        folder, key = compiled_tools()
        with mock.patch.dict(os.environ, env), claim(self.root.resolve()) as cache:
            shutil.copytree(Path(folder.name, "tools"), cache / f"build-{key}" / "tools")

    def audit_all(self, run, *args):
        count = len(run.mutants)
        said = self.gamma("audit", "--sample", count, *args).stdout
        assert f"{count} of {count} verdicts agree" in said
        return said

    def last_run(self):
        return Run(subprocess.CompletedProcess((), 0, "", ""), self.root / "target" / "cargo-gamma")

    def install(self, group, name, code):
        """Writes a third party's plugin, and gives the environment in which Gamma finds it."""
        self.write(
            {
                "../site/extra.py": code,
                "../site/gamma_extra-1.2.dist-info/METADATA": "Name: gamma-extra\nVersion: 1.2\n",
                "../site/gamma_extra-1.2.dist-info/entry_points.txt": f"[gamma.{group}]\n{name} = extra:PLUGIN",
            }
        )
        return {"PYTHONPATH": str(self.home / "site")}

    def listed(self, *args, **how):
        return json.loads(self.gamma("list", "mutants", "--json", *args, **how).stdout)

    def git(self, *args, cwd="."):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        done = self.command("git", *identity, *args, cwd=cwd)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, cwd="."):
        for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            self.git(*args, cwd=cwd)

    def processes(self):
        """The live processes that run a program from this crate's cache."""
        return [
            process
            for process in psutil.process_iter(["exe", "status", "cmdline"], ad_value="")
            if (process.info["exe"] or "").startswith(str(self.home / "cache"))
            and process.info["status"] != psutil.STATUS_ZOMBIE
        ]


class Run:
    def __init__(self, done, artifacts):
        self.stdout, self.stderr = done.stdout, done.stderr
        self.artifacts = artifacts
        self.report = json.loads((artifacts / "gamma-report.json").read_bytes())

    @cached_property
    def mutants(self):
        return [
            {**mutant, **mutant["gamma"], "file": name}
            for name, file in self.report["files"].items()
            for mutant in file["mutants"]
        ]

    def where(self, item=None, mutator="", replacement=None):
        return [
            mutant
            for mutant in self.mutants
            if item in (None, mutant["itemPath"])
            and mutant["mutatorName"].startswith(mutator)
            and replacement in (None, mutant["replacement"])
        ]

    def outcomes(self, *args, **named):
        return [mutant["outcome"] for mutant in self.where(*args, **named)]

    def tests(self, mutant, role="killedBy"):
        files = self.report["testFiles"].values()
        names = {test["id"]: test["name"] for file in files for test in file["tests"]}
        return [names[test] for test in mutant[role]]

    @property
    def rebuilt(self):
        """How many mutants had a build of their own."""
        lines = [line.split() for line in self.stderr.splitlines() if "as plain edits" in line]
        return sum(int(words[1]) for words in lines)

    @property
    def verdicts(self):
        return {mutant["id"]: mutant["outcome"] for mutant in self.mutants}

    @property
    def statistics(self):
        return self.report["gamma"]["statistics"]
