"""Asks nextest which tests it would run."""

import json
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from gamma_framework.api import Binary, Build, Launch, Suite, UsageError, requested_thread_limit
from gamma_nextest.configuration import Table, load, thread_limit
from gamma_nextest.constraints import Constraints

_PRESENTATION = ("--no-capture", "--nocapture", "--show-output", "--quiet", "-q")
_IGNORED = frozenset({"--ignored", "--include-ignored"})
_SIGNS_OF_LISTING = (b"--list", b"libtest_mimic", b"libtest2")


def list_suites(build: Build, profile: str | None) -> list[Suite]:
    nextest, configuration = _nextest(build, profile), load(build.root)
    listable = [binary for binary in build.binaries if _may_list(binary)]
    described = _describe(build, nextest, configuration) if listable else {}
    # nextest writes its reports here, and they must not count as a test's writes.
    store = build.root / configuration.get("store", {}).get("dir", "target/nextest")
    if store.resolve().is_relative_to(build.root):
        store.mkdir(parents=True, exist_ok=True)
        (store / "CACHEDIR.TAG").touch()
    filters = tuple(_filters(build.test_args))
    suites = []
    for number, binary in enumerate(build.binaries):
        whole = binary.launch.extended(*build.test_args)
        suite = Suite(binary.package, binary.name, build.file_of(binary.target), whole, ())
        reuse = _reuse(build, described, binary, number) if binary in listable else ()
        listing = nextest.extended("list", *reuse, "--message-format=json")
        cases = _cases(build, binary, listing, filters) if reuse else None
        if cases is None:
            suites.append(suite)
        elif cases:
            run = nextest.extended("run", *reuse, "--color=never", "--no-input-handler")
            details = {"filters": filters} | ({} if binary.libtest else {"custom": ()})
            suite = evolve(suite, launch=run, cases=cases, details=details, process_per_case=True)
            show = nextest.extended("show-config", "test-groups", *reuse, "--color=never")
            constraints = Constraints(build, configuration, show.extended("--run-ignored=all"))
            suites.append(constraints.apply(suite))
    limits = (
        requested_thread_limit(build.test_args, (binary.launch.env for binary in build.binaries)),
        thread_limit(configuration, nextest.env),
    )
    limit = min(filter(None, limits), key=lambda limit: limit.count, default=None)
    return limit.apply(build, suites) if limit else suites


def _nextest(build: Build, profile: str | None) -> Launch:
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
    return evolve(nextest, env=quiet)


def _may_list(binary: Binary) -> bool:
    """A custom harness that does not know `--list` would run all its tests when it is asked."""
    if binary.libtest:
        return True
    content = Path(binary.executable).read_bytes()
    return any(sign in content for sign in _SIGNS_OF_LISTING)


def _describe(build: Build, nextest: Launch, configuration: Table) -> dict[str, Any]:
    """nextest's own description of the build. Cargo has nothing to rebuild for it."""
    arguments = [word.replace("--profile=", "--cargo-profile=") for word in build.cargo_args]
    kept = [word for word in arguments if word in ("--offline", "--locked", "--frozen")]
    # Only filters on dependencies need them, and nextest reads this file on every launch.
    deep = "deps(" in json.dumps(configuration)
    metadata = build.cargo("metadata", "--format-version=1", *kept, *["--no-deps"] * (not deep))
    text = build.run(metadata).checked("Cargo cannot describe the workspace to nextest")
    (build.folder / "cargo.json").write_text(text, encoding="utf-8")
    targets = "--lib" if all(binary.target.is_library for binary in build.binaries) else "--tests"
    listing = nextest.extended("list", "--list-type=binaries-only", "--message-format=json")
    text = build.run(listing.extended(targets, *arguments)).checked("nextest cannot read the build")
    return dict(json.loads(text))


def _reuse(build: Build, described: Table, binary: Binary, number: int) -> tuple[str, ...]:
    """Options that describe only one executable, since nextest lists every one on each launch."""
    own = {
        k: v for k, v in described["rust-binaries"].items() if v["binary-path"] == binary.executable
    }
    path = build.folder / f"nextest-{number}.json"
    path.write_text(json.dumps({**described, "rust-binaries": own}), encoding="utf-8")
    return f"--binaries-metadata={path}", f"--cargo-metadata={build.folder / 'cargo.json'}"


def _cases(
    build: Build, binary: Binary, listing: Launch, filters: Sequence[str]
) -> tuple[str, ...] | None:
    """`None` for a custom harness that cannot list its tests."""
    done = build.run(listing.extended("--", *filters))
    if done.status != 0 and not binary.libtest:
        return None
    text = done.checked("nextest cannot list the tests")
    suites = json.loads(text)["rust-suites"].values()
    tests = [case for suite in suites for case in suite["testcases"].values()]
    skipped = any(suite.get("status", "listed") != "listed" for suite in suites)
    if not (tests or skipped or binary.libtest):
        return None
    if _IGNORED.isdisjoint(filters) and any(case["ignored"] for case in tests):
        # nextest calls a test ignored even when a filter leaves it out as well.
        done = build.run(listing.extended("--run-ignored=only", "--", *filters))
        build.count_ignored(len(_matching(done.checked("nextest cannot list the ignored tests"))))
    return _matching(text)


def _matching(listing: str) -> tuple[str, ...]:
    return tuple(
        sorted(
            name
            for suite in json.loads(listing)["rust-suites"].values()
            for name, case in suite["testcases"].items()
            if case["filter-match"]["status"] == "matches"
        )
    )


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
