"""Gets each doctest's executable from rustdoc, and finds out which doctest it belongs to.

rustdoc passes an executable to a runner without the doctest's name. So the runner prints a number
and fails, and rustdoc shows that output under the name. It shows nothing for a `should_panic`
doctest, so those run again one at a time and are matched by their order.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import PurePosixPath

from attrs import evolve, frozen

from gamma_framework.api import Build, CampaignError, Completed, Launch, Recorder

_RESULT = re.compile(
    r"^test (.* \(line \d+\))( - compile| - compile fail| - should panic)? \.\.\. (ok|FAILED)\r?$",
    re.MULTILINE,
)
_IGNORED = re.compile(r"^test (.* \(line \d+\))(?: - [a-z ]+)? \.\.\. ignored\b", re.MULTILINE)
_SECTION = re.compile(r"^---- (.* \(line \d+\)) stdout ----\r?$", re.MULTILINE)
_IN_OUT_DIR = re.compile(r"^(?:/|\w:/|target/).*?\bbuild/.*?/out/")
_NUMBER = re.compile(r"^gamma-recorded (\d+)\r?$", re.MULTILINE)
# The 2024 edition merges a crate's doctests into one executable, which starts the program in this
# variable once for each doctest. The variable is internal to rustdoc, so there is a fallback.
_CHILD = "RUSTDOC_DOCTEST_BIN_PATH"
_THREADS = "RUST_TEST_THREADS"
_TAKE_A_VALUE = frozenset({"--skip", "--test-threads", "--format", "--color", "--logfile", "-Z"})
_CHOOSE = frozenset({"--skip", "--exact", "--ignored", "--include-ignored"})


@frozen
class Doctest:
    package: str
    name: str
    """As rustdoc gives it: `FILE - ITEM (line N)`."""
    launch: Launch | None
    should_panic: bool = False
    failure: str = ""
    """Why it has no launch."""

    @property
    def file(self) -> str:
        return posixpath.normpath(_file_in(self.name))


def collect(build: Build) -> list[Doctest]:
    recorder = build.recorder(status=1)
    filters = list(_filters(build.test_args))
    done = _rustdoc(build, recorder, filters)
    launches = dict(recorder.launches())
    results = _RESULT.findall(done.stdout)
    if done.status != 0 and not (launches or results):
        raise CampaignError(
            "the doctests do not compile",
            detail=done.stderr.strip(),
            help="make `cargo test --doc` pass, or pass `--no-doctests`",
        )
    _count_ignored(build, done.stdout)
    found = []
    _, *sections = _SECTION.split(done.stdout)
    for name, text in zip(sections[::2], sections[1::2], strict=True):
        output = text.partition("\nfailures:\n")[0]
        if recorded := _NUMBER.search(output):
            found.append(_doctest(name, launches.pop(int(recorded[1]))))
        else:
            found.append(Doctest(_owner(build, name), name, None, failure=output.strip()))
    # A remaining launch whose number was printed is a merged executable: rustdoc does not capture
    # the output of those.
    for number in sorted(launches.keys() & set(map(int, _NUMBER.findall(done.stdout)))):
        found += _unmerged(build, launches.pop(number))
    quiet = [name for name, kind, result in results if result == "ok" and not kind]
    if launches:
        found += _meant_to_fail(build, quiet, filters)
    elif quiet:
        build.warn("doctests do not judge: this Cargo gives them no runner, as 1.89 and later do")
    own = (doctest for doctest in found if doctest.package in build.libraries)
    return [evolve(doctest, name=_portable(build, doctest.name)) for doctest in own]


def _portable(build: Build, name: str) -> str:
    """rustdoc names an included file by its whole path, which differs in each copy."""
    _, separator, rest = name.partition(" - ")
    inside = _file_in(name).removeprefix(f"{build.root.as_posix()}/")
    if (short := _IN_OUT_DIR.sub("OUT_DIR/", inside)) == _file_in(name):
        return name
    return short + separator + rest


def _count_ignored(build: Build, output: str) -> None:
    build.count_ignored(len(_IGNORED.findall(output)))


def _rustdoc(build: Build, recorder: Recorder, test_args: Sequence[str]) -> Completed:
    options = ("--doc", "--no-fail-fast", *build.cargo_args, *recorder.as_runner)
    launch = build.cargo("test", *options, "--", "--format=pretty", "--color=never", *test_args)
    return build.run(launch.with_env(RUST_TEST_NOCAPTURE="0"))


def _meant_to_fail(build: Build, names: Sequence[str], filters: Sequence[str]) -> list[Doctest]:
    # rustdoc splits a filter at its spaces, so filter by the line number alone.
    lines = sorted({name.split()[-1] for name in names})
    modes = [word for word in filters if word.endswith("ignored")]
    recorder = build.recorder(status=0)
    done = _rustdoc(build, recorder, ["--test-threads=1", *modes, *lines])
    merged = set(map(int, _NUMBER.findall(done.stdout)))
    launches = [launch for number, launch in recorder.launches().items() if number not in merged]
    found = _in_order(done.stdout, launches)
    if found is None:
        build.warn(
            "`should_panic` doctests do not judge, because rustdoc's output is not as expected"
        )
    return [doctest for doctest in found or () if doctest.name in names]


def _unmerged(build: Build, merged: Launch) -> list[Doctest]:
    recorder = build.recorder(status=0)
    done = build.run(merged.with_env(**{_CHILD: recorder.program, _THREADS: "1"}))
    _count_ignored(build, done.stdout)
    # One thread was forced only to learn the order, so restore the project's own setting.
    own = {name: value for name, value in merged.env.items() if name == _THREADS}
    children = [
        evolve(merged, env={k: v for k, v in child.env.items() if k != _THREADS} | own)
        for child in recorder.launches().values()
    ]
    if (found := _in_order(done.stdout, children)) is not None:
        return found
    if (library := build.libraries.get(_package(merged))) is None:
        return []
    name = f"{build.file_of(library)} - all merged doctests"
    return [_doctest(name, merged.with_env(**{_CHILD: merged.argv[-1]}))]


def _in_order(output: str, launches: Sequence[Launch]) -> list[Doctest] | None:
    """Matches the tests of a serial run with the runner's launches, by their order."""
    ran = [
        (name, result) for name, kind, result in _RESULT.findall(output) if "compile" not in kind
    ]
    if len(ran) != len(launches):
        return None
    return [
        _doctest(name, launch, should_panic=result == "FAILED")
        for (name, result), launch in zip(ran, launches, strict=True)
    ]


def _doctest(name: str, launch: Launch, should_panic: bool = False) -> Doctest:
    return Doctest(_package(launch), name, launch, should_panic)


def _package(launch: Launch) -> str:
    return launch.env.get("CARGO_PKG_NAME", "")


def _owner(build: Build, name: str) -> str:
    """The package of a doctest that was never launched: the one whose folders are nearest its file.

    rustdoc runs only for `build.libraries`, so one of them has it, wherever the file is.
    """
    root = f"{build.root.as_posix()}/"
    file = PurePosixPath(_file_in(name).removeprefix(root)).parts
    folders = [(p, posixpath.dirname(build.file_of(t))) for p, t in build.libraries.items()]
    folders += [
        (binary.package, binary.launch.env["OUT_DIR"].replace("\\", "/"))
        for binary in build.binaries
        if binary.package in build.libraries and "OUT_DIR" in binary.launch.env
    ]

    def nearness(folder: str) -> tuple[int, int]:
        parts = PurePosixPath(folder).parts
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(file, parts, strict=False))
        return len(list(shared)), -len(parts)

    return max(folders, key=lambda entry: nearness(entry[1]))[0]


def _file_in(name: str) -> str:
    """On Windows, rustdoc writes it with backslashes."""
    return name.partition(" - ")[0].replace("\\", "/")


def _filters(test_args: Sequence[str]) -> Iterator[str]:
    words = iter(test_args)
    for word in words:
        whole = [word, next(words, "")] if word in _TAKE_A_VALUE else [word]
        if word.partition("=")[0] in _CHOOSE or not word.startswith("-"):
            yield from whole
