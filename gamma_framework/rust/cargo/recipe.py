"""What a Cargo command in a copy of the workspace is to build, and how."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from attrs import Factory, frozen

from gamma_framework.rust.cargo.unused import Skipped


@frozen
class Recipe:
    arguments: tuple[str, ...]
    """Packages, features, the profile and whatever else the user passes to Cargo."""
    profile: str
    variables: Mapping[str, str]
    """Those of the user's that name a path, moved from the checkout to its copy."""
    members: tuple[str, ...] = ()
    """The names of the workspace's packages."""
    settings: Mapping[str, object] = Factory(dict)
    """Keys of Cargo's configuration, which the user's own build would not have."""
    checkout: Path | None = None
    """Where the original source is, if the copy has guards."""
    libraries_only: bool = False
    """Whether only the libraries' unit tests are wanted."""
    plain_libraries: bool = False
    """Whether to build the libraries without their tests too, as doctests need them."""
    incremental: Literal["never", "as configured", "always"] = "never"
    debug_information: bool = False
    """Whether to keep what the profile asks for."""
    optimised: bool = False
    """Whether to optimise the packages of the workspace, with all their checks still on."""
    skipped: Skipped = Skipped()
    """Packages that are replaced with empty files, until a test turns out to need one."""
    folder: Path = Path()
    """Where Cargo runs, from the workspace root."""
    timeout: float | None = None
    timeout_multiplier: float | None = None
    """Limits later builds to a multiple of the first."""
    relay: Callable[[str], None] | None = None

    @property
    def profile_folder(self) -> str:
        return {"dev": "debug", "test": "debug", "bench": "release"}.get(self.profile, self.profile)
