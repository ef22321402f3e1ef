"""Asks nextest which tests it would run, and under what constraints."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from attrs import evolve

from gamma_framework.api import Build, Launch, Resource, Suite, UsageError

_PRESENTATION = ("--no-capture", "--nocapture", "--show-output", "--quiet", "-q")
_Lister = Callable[[Sequence[str]], set[str]]


def list_suites(build: Build, profile: str | None) -> list[Suite]:
    program = shutil.which("cargo-nextest")
    if program is None:
        raise UsageError(
            "the nextest harness needs `cargo-nextest`, which is not on the PATH",
            help="install it with `cargo install --locked cargo-nextest`, or leave `--nextest` out",
        )
    chosen = {"NEXTEST_PROFILE": profile} if profile else {}
    nextest = evolve(build.cargo(), argv=(program, "nextest")).with_env(**chosen)
    # Any of these would change the output that is read.
    quiet = {k: v for k, v in nextest.env.items() if not k.startswith("NEXTEST_MESSAGE_FORMAT")}
    nextest = evolve(nextest, env=quiet)
    described = _describe(build, nextest) if any(b.libtest for b in build.binaries) else {}
    # nextest writes its reports here, which is no test's doing.
    store = build.root / _configuration(build.root).get("store", {}).get("dir", "target/nextest")
    if store.resolve().is_relative_to(build.root):
        store.mkdir(parents=True, exist_ok=True)
        (store / "CACHEDIR.TAG").touch()
    filters = tuple(_filters(build.test_args))
    suites = []
    for number, binary in enumerate(build.binaries):
        file = build.file_of(binary.target)
        if not binary.libtest:
            whole = binary.launch.extended(*build.test_args)
            suites.append(Suite(binary.package, binary.name, file, whole, ()))
            continue
        # nextest lists every executable that it is told of, on every launch.
        own = {
            k: v
            for k, v in described["rust-binaries"].items()
            if v["binary-path"] == binary.executable
        }
        path = build.folder / f"nextest-{number}.json"
        path.write_text(json.dumps({**described, "rust-binaries": own}), encoding="utf-8")
        reuse = (f"--binaries-metadata={path}", f"--cargo-metadata={build.folder / 'cargo.json'}")
        lister = _lister(build, nextest.extended("list", *reuse, "--message-format=json"))
        if cases := tuple(sorted(lister(["--", *filters]))):
            run = nextest.extended("run", *reuse, "--color=never", "--no-input-handler")
            suite = Suite(binary.package, binary.name, file, run, cases, process_per_case=True)
            suite = evolve(suite, details={"filters": filters})
            suites.append(_constrained(suite, build.root, lister))
    return suites


def _describe(build: Build, nextest: Launch) -> dict[str, Any]:
    """nextest's own description of the build. Cargo finds that build fresh."""
    arguments = [word.replace("--profile=", "--cargo-profile=") for word in build.cargo_args]
    kept = [word for word in arguments if word in ("--offline", "--locked", "--frozen")]
    # Only filters on dependencies need them, and nextest reads this file on every launch.
    deep = "deps(" in json.dumps(_configuration(build.root))
    metadata = build.cargo("metadata", "--format-version=1", *kept, *["--no-deps"] * (not deep))
    text = build.run(metadata).checked("Cargo cannot describe the workspace to nextest")
    (build.folder / "cargo.json").write_text(text, encoding="utf-8")
    targets = "--lib" if all(binary.target.is_library for binary in build.binaries) else "--tests"
    listing = nextest.extended("list", "--list-type=binaries-only", "--message-format=json")
    text = build.run(listing.extended(targets, *arguments)).checked("nextest cannot read the build")
    return dict(json.loads(text))


def _lister(build: Build, listing: Launch) -> _Lister:
    def names(words: Sequence[str]) -> set[str]:
        text = build.run(listing.extended(*words)).checked("nextest cannot list the tests")
        return {
            name
            for suite in json.loads(text)["rust-suites"].values()
            for name, case in suite["testcases"].items()
            if case["filter-match"]["status"] == "matches"
        }

    return names


def _constrained(suite: Suite, root: Path, lister: _Lister) -> Suite:
    """One nextest keeps its own tests apart, but knows nothing of the others that run beside it."""
    configuration = _configuration(root)
    profiles = configuration.get("profile", {})
    active = [
        profiles.get(name, {}) for name in (suite.launch.env.get("NEXTEST_PROFILE"), "default")
    ]
    resources: dict[str, tuple[Resource, ...]] = {}
    solitary: set[str] = set()
    for rule in [rule for profile in active for rule in (*profile.get("overrides", ()), profile)]:
        group, threads = rule.get("test-group"), rule.get("threads-required", 1)
        size = configuration.get("test-groups", {}).get(group, {}).get("max-threads")
        if size is None and threads == 1:
            continue
        names = lister(["--run-ignored=all", "--filterset", rule.get("filter", "all()")])
        if threads != 1:
            solitary |= names
        for name in names if isinstance(size, int) else ():
            capacity = size if size > 0 else max(1, (os.cpu_count() or 1) + size)
            resources.setdefault(name, (Resource(group, capacity),))
    return evolve(suite, resources=resources, solitary=tuple(sorted(solitary)))


def _configuration(root: Path) -> dict[str, Any]:
    path = root / ".config" / "nextest.toml"
    try:
        return (
            tomlkit.parse(path.read_text(encoding="utf-8-sig")).unwrap() if path.is_file() else {}
        )
    except ValueError as error:
        raise UsageError(f".config/nextest.toml is not valid TOML: {error}") from None


def _filters(test_args: Sequence[str]) -> Iterator[str]:
    """nextest takes libtest's filters, and Gamma decides the rest."""
    words = iter(test_args)
    for word in words:
        if word == "--test-threads":
            next(words, None)
        elif word.startswith("--skip="):
            yield from word.split("=", 1)
        elif word not in _PRESENTATION and not word.startswith("--test-threads="):
            yield word
