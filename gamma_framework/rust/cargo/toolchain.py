"""The compiler that Cargo uses in a folder, and the `cfg`s that hold for it."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from gamma_framework.ground.host.tools import run_tool
from gamma_framework.ground.model.errors import UsageError
from gamma_framework.ground.syntax.attributes import parse_meta
from gamma_framework.rust.cargo.arguments import value_of
from gamma_framework.rust.cargo.metadata import check_version
from gamma_framework.rust.cargo.probe import ProbePackage, commands


@frozen
class Toolchain:
    rustc: str
    version: str
    """All of `rustc -vV`."""
    target: str
    cfg: frozenset[tuple[str, str | None]]
    wrapper: str | None
    """The user's own `RUSTC_WRAPPER`."""
    names_target: bool = False
    """Whether Cargo is given the target, and so builds in a folder of that name."""


def find_toolchain(folder: Path, cargo_args: Sequence[str] = ()) -> Toolchain:
    with tempfile.TemporaryDirectory(prefix="gamma-") as temporary:
        probe = ProbePackage(Path(temporary), folder, cargo_args)
        done = probe.cargo("rustc", "--lib", "--", "--print=cfg")
    if "can only be passed to one target" in done.stderr:
        raise UsageError(
            "Cargo is set to build for several targets, and Gamma tests one at a time",
            help="choose one with `-C --target=TRIPLE`",
        )
    printed = done.checked(
        "Cargo cannot run the Rust compiler",
        help="check that `cargo check` works in this folder; Rust comes from https://rustup.rs",
    )
    command = commands(done)[-1]
    *wrapper, rustc = command[: command.index("--crate-name")]
    version = run_tool([rustc, "-vV"], folder).checked("the Rust compiler does not run")
    check_version(version)
    target = value_of("--target", command) or version.partition("host: ")[2].split()[0]
    options = map(parse_meta, printed.splitlines())
    return Toolchain(
        rustc=rustc,
        version=version,
        target=Path(target).name.removesuffix(".json"),
        cfg=frozenset((option.path, option.string) for option in options),
        wrapper=next(iter(wrapper), None),
        names_target="--target" in command,
    )
