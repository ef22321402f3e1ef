"""What builds have shown of the source files, where reading the source could not."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

import cattrs
from attrs import Factory, frozen

from gamma_framework.ground.host.documents import read_document, write_document
from gamma_framework.ground.model.digest import digest
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.ground.model.project import Package, Target

FORMAT_VERSION = 1


@frozen
class CompiledFiles:
    """Paths are from the workspace root. The first two are by `key_of` a target."""

    hidden: Mapping[str, tuple[str, ...]] = Factory(dict)
    """Source files that only the compiler finds, since a macro or a build script names them."""
    outside: Mapping[str, tuple[str, ...]] = Factory(dict)
    """The names of source files that are not in the workspace, such as those in `OUT_DIR`."""
    overwritten: tuple[str, ...] = ()
    """Source files that the build writes."""
    scripts: str = ""
    """A digest of the build scripts that wrote those."""


def key_of(package: Package, target: Target) -> str:
    return f"{package.name} {target.kind} {target.name}"


def compiled_files_path(cache: Path, configuration: object) -> Path:
    """`configuration` has the features, and whatever else decides which files are compiled."""
    return cache / "compiled-files" / digest(repr(configuration).encode())[:16]


def read_compiled_files(path: Path) -> CompiledFiles:
    with contextlib.suppress(OSError, CampaignError):
        return cattrs.structure(read_document(path, FORMAT_VERSION)[0], CompiledFiles)
    return CompiledFiles()


def write_compiled_files(path: Path, files: CompiledFiles) -> None:
    write_document(path, FORMAT_VERSION, cattrs.unstructure(files))
