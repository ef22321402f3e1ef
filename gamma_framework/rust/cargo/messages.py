"""What `--message-format=json` says about a build."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import blake3
from attrs import frozen

from gamma_framework.ground.model.project import Target
from gamma_framework.ground.model.text import Span
from gamma_framework.rust.cargo.metadata import read_target


@frozen
class Place:
    file: str
    """Relative to the workspace root, with forward slashes."""
    span: Span


@frozen
class Diagnostic:
    is_error: bool
    code: str
    message: str
    primary: tuple[Place, ...]
    """The location of the diagnostic, then that of each macro call that led there."""
    related: tuple[Place, ...] = ()
    rendered: str = ""
    in_proc_macro: bool = False
    """Whether it is about the code of a proc-macro crate."""


@frozen
class Artifact:
    manifest: Path
    target: Target
    test_executable: str | None
    programs: tuple[str, ...]
    """Its executable and dynamic libraries, which a test may run or load."""
    files: tuple[str, ...] = ()


@frozen
class BuildOutput:
    succeeded: bool
    diagnostics: tuple[Diagnostic, ...]
    artifacts: tuple[Artifact, ...]
    stderr: str
    script_results: frozenset[str] = frozenset()
    """What each build script told Cargo."""

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.diagnostics if diagnostic.is_error]

    @property
    def script_failed(self) -> bool:
        """Whether a build script ended itself with a failure, and not the host."""
        is_own = "(exit status: " in self.stderr or "(exit code: " in self.stderr
        has_room = "No space left" not in self.stderr
        return "failed to run custom build command" in self.stderr and is_own and has_room

    def stamp(self) -> str:
        """A hash of the artifacts' times.

        Two builds have the same one only if nothing was rebuilt.
        """
        names = sorted(name for artifact in self.artifacts for name in artifact.files)
        times = [(path, path.exists() and path.stat().st_mtime_ns) for path in map(Path, names)]
        return blake3.blake3(ascii(times).encode()).hexdigest(12)


def read_build(succeeded: bool, stdout: str, stderr: str, root: Path) -> BuildOutput:
    diagnostics: list[Diagnostic] = []
    artifacts: list[Artifact] = []
    scripts = set()
    # Proc macros may print too, and `splitlines` would also split inside JSON strings.
    for line in stdout.split("\n"):
        if line.startswith('{"reason":"compiler-message"'):
            data = json.loads(line)
            in_proc_macro = "proc-macro" in data["target"]["kind"]
            diagnostics.append(read_diagnostic(data["message"], root, in_proc_macro))
        elif line.startswith('{"reason":"build-script-executed"'):
            scripts.add(line)
        elif line.startswith('{"reason":"compiler-artifact"'):
            data = json.loads(line)
            executable = data["executable"] if data["profile"]["test"] else None
            manifest = Path(data["manifest_path"])
            target = read_target(data["target"])
            runs = data["executable"] or any("dylib" in kind for kind in data["target"]["kind"])
            programs = tuple(name for name in data["filenames"] if runs and Path(name).is_file())
            artifacts.append(
                Artifact(manifest, target, executable, programs, (*data["filenames"],))
            )
    # A library is compiled with and without its unit tests, so its diagnostics come twice.
    unique = tuple(dict.fromkeys(diagnostics))
    return BuildOutput(succeeded, unique, tuple(artifacts), stderr, frozenset(scripts))


def relative_name(file: str, root: Path) -> str:
    """As in `Place`, for a name that rustc gave."""
    return os.path.normpath(file).removeprefix(f"{root}{os.sep}").replace(os.sep, "/")


def read_diagnostic(data: dict[str, Any], root: Path, in_proc_macro: bool = False) -> Diagnostic:
    def places(span: dict[str, Any] | None) -> Iterator[Place]:
        while span:
            file = relative_name(span["file_name"], root)
            yield Place(file, Span(span["byte_start"], span["byte_end"]))
            span = span["expansion"] and span["expansion"]["span"]

    spans = data["spans"]
    others = [span for span in spans if not span["is_primary"]]
    others += [s for child in data["children"] if child["level"] == "note" for s in child["spans"]]
    return Diagnostic(
        is_error=data["level"].startswith("error"),
        code=data["code"]["code"] if data["code"] else "",
        message=data["message"],
        primary=tuple(place for span in spans if span["is_primary"] for place in places(span)),
        related=tuple(place for span in others for place in places(span)),
        rendered=data["rendered"] or "",
        in_proc_macro=in_proc_macro,
    )
