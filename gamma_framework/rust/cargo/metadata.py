"""The workspace, from `cargo metadata`."""

import json
import os
import re
from pathlib import Path
from typing import Any

from gamma_framework.ground.host.tools import run_tool
from gamma_framework.ground.model.errors import CampaignError, UsageError
from gamma_framework.ground.model.project import Dependency, Package, Project, Target

OLDEST_RUST = (1, 77)


def check_version(printed: str) -> None:
    """`printed` starts as the output of `cargo -V` or `rustc -V` does."""
    found = re.match(r"\w+ (\d+)\.(\d+)\S*", printed)
    if found and (int(found[1]), int(found[2])) < OLDEST_RUST:
        raise CampaignError(
            "Gamma needs Rust {}.{} or later, and this is {}".format(*OLDEST_RUST, found[0]),
            help="run `rustup update`, or choose a toolchain with `RUSTUP_TOOLCHAIN=stable`",
        )


def cargo() -> str:
    return os.environ.get("CARGO", "cargo")


def in_project(folder: Path) -> bool:
    return any((above / "Cargo.toml").is_file() for above in (folder, *folder.parents))


def load_project(folder: Path) -> Project:
    if not folder.is_dir():
        raise UsageError(f"`{folder}` is not a folder")
    folder = folder.resolve()
    if not in_project(folder):
        raise UsageError(
            f"no Cargo.toml in `{folder}` or any folder above it",
            help="run gamma inside a Cargo project, or name one with `--dir`",
        )
    # `--no-deps` resolves nothing, so Cargo writes no lock file into the checkout.
    answer = run_tool([cargo(), "metadata", "--no-deps", "--format-version=1"], folder)
    metadata = json.loads(answer.checked("Cargo cannot read this workspace"))
    if "workspace_default_members" not in metadata:
        check_version(run_tool([cargo(), "-V"], folder).stdout)
    names = {package["id"]: package["name"] for package in metadata["packages"]}
    return Project(
        root=Path(metadata["workspace_root"]),
        target_dir=Path(metadata["target_directory"]),
        packages=tuple(sorted(map(_package, metadata["packages"]), key=lambda p: p.name)),
        default_packages=tuple(names[key] for key in metadata["workspace_default_members"]),
        folder=folder,
    )


def _package(data: dict[str, Any]) -> Package:
    return Package(
        name=data["name"],
        version=data["version"],
        manifest=Path(data["manifest_path"]),
        targets=tuple(map(read_target, data["targets"])),
        features={name: tuple(enables) for name, enables in data["features"].items()},
        dependencies=tuple(
            Dependency(
                package=dependency["name"],
                alias=dependency["rename"] or dependency["name"],
                features=tuple(dependency["features"]),
                default_features=dependency["uses_default_features"],
                optional=dependency["optional"],
                development=dependency["kind"] == "dev",
                for_build=dependency["kind"] == "build",
            )
            for dependency in data["dependencies"]
        ),
    )


def read_target(data: dict[str, Any]) -> Target:
    return Target(
        name=data["name"],
        kind=data["kind"][0],
        root=Path(os.path.normpath(data["src_path"])),
        edition=data["edition"],
        required_features=tuple(data.get("required-features", ())),
        doctest=data["doctest"],
        test=data["test"],
    )
