"""Every option of a campaign: the one source of flags, their help and `gamma.toml` keys."""

import math
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from attrs import Factory, asdict, field, frozen

from gamma_framework.api.sinks import When
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.model.text import seconds_of

DEFAULT_HARNESS = "libtest"
NARROWING = (
    *("packages", "files", "exclude_files", "re", "exclude_re", "mutators"),
    *("since", "in_diff", "mutants", "only_survivors"),
)

Check = Callable[[Any], str | None]


@frozen
class Option:
    help: str
    flag: str | None = None
    """Where it is not the field's name, as `--file` is not `files`. Empty if there is no flag."""
    short: str | None = None
    configurable: bool = True
    replaces: bool = False
    """Whether the flag replaces a configured list instead of extending it."""
    check: Check | None = None
    """Says what a bad value should have been."""


def option(default: Any, help: str, **details: Any) -> Any:
    return field(default=default, metadata={"option": Option(help, **details)})


def between(low: float, high: float = math.inf) -> Check:
    wanted = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
    return lambda value: None if low <= value <= high and math.isfinite(value) else wanted


def _capacities(values: tuple[str, ...]) -> str | None:
    valid = all(re.fullmatch(r".+=\s*0*[1-9]\d{0,8}", value) for value in values)
    return None if valid else "NAME=N, with N a whole number above 0"


def _size(text: str) -> str | None:
    valid = re.fullmatch(r"\d{1,15}(\.\d+)?\s*([kmgt]i?)?b?", text.strip(), re.IGNORECASE)
    return None if valid else "a size such as 512MiB or 2GB"


def _ceiling(text: str) -> str | None:
    return _size(text) or (None if 0 < size_of(text) < 1 << 62 else "above 0 and below 4096PiB")


def _time(text: str) -> str | None:
    parts = r"(\d{1,6}(\.\d+)?\s*(h|hours?|m|min|minutes?|s|sec|seconds?)\s*)+"
    valid = re.fullmatch(rf"{parts}|\d{{1,7}}", text.strip(), re.IGNORECASE) and seconds_of(text)
    return None if valid else "a time above 0, such as 90s, 10m or 1h30m"


def size_of(text: str) -> int:
    import humanfriendly

    return int(
        humanfriendly.parse_size(text, binary="i" in text.lower() or "b" not in text.lower())
    )


@frozen
class Select:
    dir: Path = option(Path(), "Work as if in this folder.", short="-d", configurable=False)
    manifest_path: Path | None = option(
        None, "Work as if beside this Cargo.toml.", configurable=False
    )
    packages: tuple[str, ...] = option((), "Mutate this package.", flag="--package", short="-p")
    workspace: bool = option(False, "Mutate every package of the workspace.")
    mutators: tuple[str, ...] = option(
        (), "Names, families, aliases or @presets; `!` subtracts.", replaces=True
    )
    files: tuple[str, ...] = option(
        (), "Mutate only the files that match this glob.", flag="--file"
    )
    exclude_files: tuple[str, ...] = option(
        (), "Leave out the files that match this glob.", flag="--exclude-file"
    )
    re: tuple[str, ...] = option((), "Keep the mutants whose `gamma list` line matches this regex.")
    exclude_re: tuple[str, ...] = option((), "Leave out the mutants whose line matches this regex.")
    in_diff: Path | None = option(
        None, "Mutate only the lines that this diff changes; `-` reads standard input.", short="-D"
    )
    since: str | None = option(
        None, "Mutate only the lines changed since this branch left that git ref."
    )
    shard_count: int | None = option(
        None, "Split the mutants into this many shards.", check=between(1)
    )
    shard_index: int | None = option(None, "Take this shard, counting from 0.", check=between(0))
    errors: tuple[str, ...] = option(
        (), "An error value for functions that return a Result.", flag="--error"
    )
    mutants: tuple[str, ...] = option(
        (),
        "Take only the mutant, or the finding, with this id.",
        flag="--mutant",
        configurable=False,
    )
    only_survivors: bool = option(False, "Take only those that survived when last judged.")
    exclude_trait_impls: tuple[str, ...] = option(
        (), "Ignore the mutants in every `impl` of these traits.", flag=""
    )
    provers: tuple[str, ...] = option((), "Add a prover, or remove one with `!`.", flag="--prover")


@frozen
class Features:
    features: tuple[str, ...] = option((), "Cargo features to turn on.")
    all_features: bool = option(False, "Turn on every feature.")
    no_default_features: bool = option(False, "Leave the default features off.")
    feature_sets: tuple[str, ...] = option(
        (),
        "Judge with just these features, such as `default,serde`. Any set's kill counts.",
        flag="--feature-set",
        replaces=True,
    )

    @property
    def each_set(self) -> list["Features"]:
        """For each build. All of them get `features`."""
        sets = []
        for names in (text.replace(",", " ").split() for text in self.feature_sets):
            own = (*self.features, *(name for name in names if name != "default"))
            sets.append(Features(own, no_default_features="default" not in names))
        if sets and (self.all_features or self.no_default_features):
            flag = "--all-features" if self.all_features else "--no-default-features"
            raise UsageError(f"`--feature-set` and `{flag}` contradict each other")
        return list({own.name: own for own in sets}.values()) or [self]

    @property
    def name(self) -> str:
        """The same however the options were spelled or ordered. It is empty for the defaults."""
        return " ".join(sorted(set(self.arguments)))

    @property
    def arguments(self) -> list[str]:
        """The same for Cargo."""
        names = (name for entry in self.features for name in entry.replace(",", " ").split())
        return [
            *(f"--features={name}" for name in names),
            *["--all-features"] * self.all_features,
            *["--no-default-features"] * self.no_default_features,
        ]


@frozen
class BuildOptions:
    profile: str | None = option(None, "Build with this Cargo profile. Default: test.")
    cargo_args: tuple[str, ...] = option(
        (), "An argument for every Cargo build.", flag="--cargo-arg", short="-C"
    )
    build_timeout: float | None = option(
        None, "Seconds that one build may take.", check=between(0.001, 1e6)
    )
    build_timeout_multiplier: float | None = option(
        None, "A later build may take this many times as long as the first.", check=between(1, 1e3)
    )
    rebuild_lane: bool = option(
        False, "Also judge whole tables, and the constants that macros define."
    )
    show_build: bool = option(False, "Show Cargo's output.")
    rollback_rounds: int = option(
        64, "Give up if the mutants still do not compile after this many.", check=between(1)
    )


@frozen
class Cache:
    cache_dir: Path | None = option(None, "Keep the scratch workspace and the build here.")
    copy_ignored: bool = option(False, "Copy large ignored files too, in place of linking them.")
    leak_dirs: bool = option(
        False, "Say where the scratch workspace is, and keep the trials' files."
    )


@frozen
class Tests:
    jobs: int | None = option(
        None,
        "Tests to run at once. Default: one for each core.",
        short="-j",
        check=between(1, 4096),
    )
    cargo_test_args: tuple[str, ...] = option(
        (), "An argument for the test executables, as after `--`.", flag="--cargo-test-arg"
    )
    test_packages: tuple[str, ...] = option(
        (), "Judge only with this package's tests.", flag="--test-package"
    )
    test_workspace: bool = option(False, "Judge with the tests of every package.")
    own_tests: bool = option(False, "Judge each package's mutants with its own tests only.")
    test_lib: bool = option(False, "Judge with the libraries' unit tests only.")
    include_tests: tuple[str, ...] = option(
        (), "Judge only with the targets whose name matches this glob.", flag="--include-test"
    )
    exclude_tests: tuple[str, ...] = option(
        (), "Do not judge with the targets whose name matches this glob.", flag="--exclude-test"
    )
    no_doctests: bool = option(False, "Do not judge with doctests.")
    nextest: bool = option(False, "Run the tests through cargo-nextest.")
    whole_test_binaries: bool = option(False, "Run each test executable whole, not test by test.")
    resource_concurrency: tuple[str, ...] = option(
        (), "NAME=N: this many tests may use that resource at once.", check=_capacities
    )
    allow_write: tuple[Path, ...] = option(
        (), "Let mutants change files in this folder, beside those that the tests change."
    )
    allow_unprotected: bool = option(
        False, "Run mutants even where Gamma cannot keep them from changing your files."
    )
    no_stall_detection: bool = option(False, "Wait out a test that has stopped making progress.")
    no_infection: bool = option(False, "Run a mutant even where it cannot change a value.")
    no_baseline: bool = option(False, "Do not run the tests first. Every mutant meets every test.")
    test_timeout_multiplier: float = option(
        5.0, "A mutated test may take this many times as long.", check=between(1, 1e6)
    )
    minimum_test_timeout: float = option(
        20.0, "Seconds that a waiting test gets at the least.", check=between(0)
    )

    @property
    def capacities(self) -> dict[str, int]:
        pairs = (entry.rpartition("=") for entry in self.resource_concurrency)
        return {name.strip(): int(count) for name, _, count in pairs}


@frozen
class Memory:
    memory: Literal["off", "measure", "enforce"] | None = option(
        None, "Whether to hold each test to a memory ceiling. Default: enforce, where possible."
    )
    memory_multiplier: float = option(
        2.0, "A mutated test may use this many times its baseline peak.", check=between(1, 1e6)
    )
    memory_headroom: str = option("128MiB", "And at least this much more.", check=_size)
    memory_limit: str | None = option(None, "One ceiling for every mutated test.", check=_ceiling)
    baseline_memory_limit: str | None = option(None, "A ceiling for the baseline.", check=_ceiling)
    no_relaunch: bool = option(False, "Do not restart in a scope that gives better containment.")

    @property
    def enforced(self) -> bool:
        return self.memory in (None, "enforce")

    @property
    def demanded(self) -> bool:
        limited = self.memory_limit or self.baseline_memory_limit
        return self.memory == "enforce" or (self.enforced and bool(limited))


@frozen
class Control:
    min_score: float | None = option(
        None, "Fail if the effective score is below this percentage.", check=between(0, 100)
    )
    max_flaky: int | None = option(
        None, "Fail if more mutants than this are flaky.", check=between(0)
    )
    fail_on_survivors: bool = option(False, "Fail if any mutant is undetected.")
    max_new_survivors: int | None = option(
        None, "With a diff: fail if more than this many are not inherited.", check=between(0)
    )
    fail_on_untested_changes: bool = option(
        False, "With a diff: fail if no test tells some changed code from the old."
    )
    dry_run: bool = option(False, "Show what would be judged, and build nothing.")
    incremental: Literal["no", "build", "verdicts"] = option(
        "build", "What to reuse of earlier runs: nothing, the build, or verdicts that still hold."
    )
    time_budget: str | None = option(
        None, "Stop after this long, such as 10m, and give the score as an interval.", check=_time
    )
    update_hints: bool = option(False, "Write what this run learnt to gamma-hints.yaml.")
    resume_testing: bool = option(
        False, "Go on with the campaign that was interrupted.", configurable=False
    )


@frozen
class Source:
    config: Path | None = option(None, "Read this file instead of gamma.toml.", configurable=False)
    no_config: bool = option(False, "Read no configuration file.", configurable=False)


@frozen
class Output:
    artifact_dir: Path | None = option(None, "Where reports go. Default: target/cargo-gamma.")
    color: When = option("auto", "Whether to use colour.")
    progress: When = option("auto", "Whether to show a progress bar.")
    json: bool = option(False, "Print the result as one JSON object.", configurable=False)
    show_mutants: bool = option(False, "List every undetected mutant, in place of the findings.")
    show_killed: bool = option(False, "Also list the killed mutants.")
    show_unviable: bool = option(False, "Also list the mutants that do not compile.")
    dashboard: bool = option(False, "Show a live panel instead of the progress bar.")
    annotations: Literal["auto", "github", "none"] = option(
        "auto", "Whether to annotate a CI job. Default: under GitHub Actions."
    )
    sarif_level: Literal["note", "warning", "error"] = option("note", "The level of SARIF results.")
    diag_names: Literal["hashed", "names", "omitted"] = option(
        "hashed", "How names appear in gamma-diagnostics.json."
    )


@frozen
class Plugins:
    harness: str | None = option(None, "Run the test executables with this harness.")
    containment: str | None = option(None, "Contain tests with this backend. Default: the best.")
    executor: str = option("local", "Run the trials with this executor.")
    sinks: tuple[str, ...] = option((), "Add an output, or remove one with `!`.", flag="--sink")


@frozen
class Settings:
    select: Select = Select()
    features: Features = Features()
    build: BuildOptions = BuildOptions()
    cache: Cache = Cache()
    tests: Tests = Tests()
    memory: Memory = Memory()
    control: Control = Control()
    source: Source = Source()
    output: Output = Output()
    plugins: Plugins = Plugins()
    plugin_options: Mapping[str, Mapping[str, object]] = Factory(dict)
    narrowed: bool = False
    """Whether the command line takes only some of the mutants that the configuration selects."""

    @property
    def harness(self) -> str:
        """The plugin that runs the test executables. `--nextest` is short for one choice."""
        named = self.plugins.harness
        if self.tests.nextest and named not in (None, "nextest"):
            raise UsageError(f"`--nextest` and `--harness {named}` contradict each other")
        return "nextest" if self.tests.nextest else named or DEFAULT_HARNESS

    @property
    def mutant_options(self) -> dict[str, object]:
        """The options that can bring a mutant into being, by field name."""
        options = {**asdict(self.features), "errors": self.select.errors}
        return {name: value for name, value in options.items() if value or name != "feature_sets"}
