"""Sorts the arguments of `cargo test` into those for the build, the scope and the executables."""

from collections.abc import Iterator, Sequence

from gamma_framework.api import Project
from gamma_migrate.draft import OldSetting

_SHORT = {"-r": "--release", "-F": "--features", "-p": "--package", "-j": "--jobs"}
_SWITCHES = {
    "--all-features": "all-features",
    "--no-default-features": "no-default-features",
    "--workspace": "test-workspace",
    "--all": "test-workspace",
}
_FOR_BUILDS = "--offline --locked --frozen --ignore-rust-version --target --config -Z".split()
_NEEDLESS = (
    "--no-fail-fast --fail-fast --quiet -q --verbose -v --color --jobs "
    "--target-dir --manifest-path --message-format"
).split()
_TARGETS = "--lib --bins --tests --all-targets --test --bin".split()
_BARE = frozenset(
    "--release --offline --locked --frozen --ignore-rust-version --no-fail-fast --fail-fast "
    "--quiet -q --verbose -v --lib --bins --tests --all-targets --doc --examples --benches".split()
).union(_SWITCHES)


def translate_arguments(settings: Sequence[OldSetting], project: Project, nextest: bool) -> None:
    targets: list[tuple[OldSetting, str, str]] = []
    for old in settings:
        words = old.value
        end = words.index("--") if "--" in words else len(words)
        for group, name, value in _options(words[:end]):
            if name in _TARGETS:
                targets.append((old.part(group), name, value))
            else:
                _option(old.part(group), name, value, nextest)
        if words[end + 1 :]:
            old.part(words[end:]).becomes("cargo-test-args", words[end + 1 :])
        elif words[end:]:
            old.part(words[end:]).unnecessary("nothing follows it")
    _choose_targets(targets, project)


def _options(words: Sequence[str]) -> Iterator[tuple[list[str], str, str]]:
    """Each option's words, long name and value. A test filter has no name."""
    waiting = list(words)
    while waiting:
        group = [word := waiting.pop(0)]
        if not word.startswith("-"):
            yield group, "", word
            continue
        is_long = word.startswith("--")
        name, _, value = word.partition("=") if is_long else (word[:2], "", word[2:].lstrip("="))
        name = _SHORT.get(name, name)
        # The word after an unknown option is its value. Read as a filter, it would skip tests.
        if not value and name not in _BARE and waiting and not waiting[0].startswith("-"):
            group.append(value := waiting.pop(0))
        yield group, name, value


def _option(part: OldSetting, name: str, value: str, nextest: bool) -> None:
    if not name:
        part.becomes("cargo-test-args", [value])
    elif name in _SWITCHES:
        part.becomes(_SWITCHES[name], True)
    elif name == "--features":
        part.becomes("features", value.replace(",", " ").split())
    elif name in ("--release", "--cargo-profile" if nextest else "--profile"):
        part.becomes("profile", value or "release")
    elif nextest and name in ("--profile", "-P"):
        part.becomes("plugins", {"nextest": {"profile": value}})
    elif name in _FOR_BUILDS:
        part.becomes("cargo-args", part.value)
    elif name in _NEEDLESS:
        part.unnecessary("Gamma decides this itself")
    elif name in ("--package", "--exclude"):
        part.lost("other tests may judge; `test-packages` names all the packages whose tests do")
    else:
        part.lost("other tests may judge; if `cargo build` takes it, add it to `cargo-args`")


def _choose_targets(chosen: Sequence[tuple[OldSetting, str, str]], project: Project) -> None:
    flags = {name for _, name, _ in chosen}
    targets = [target for package in project.packages for target in package.targets if target.test]
    kinds = {
        "--lib": [target.name for target in targets if target.is_library],
        "--bins": [target.name for target in targets if target.kind == "bin"],
    }
    # `include-tests` goes by name, and a name that the selected packages lack is an error.
    nameable = len(project.packages) == 1 or flags.isdisjoint(kinds)
    for part, name, value in chosen:
        if flags == {"--lib"}:
            part.becomes("test-lib", True)
        elif flags & {"--tests", "--all-targets"}:
            note = "benches and examples judge only if they set `test = true`"
            part.becomes("no-doctests", True, note * (name == "--all-targets"))
        elif not nameable:
            part.becomes("no-doctests", True, "every test target judges; see `exclude-tests`")
        elif names := kinds.get(name, [value]):
            part.becomes("include-tests", names)
            if name == "--lib":
                part.becomes("no-doctests", True)
        else:
            part.unnecessary("there is no such target")
