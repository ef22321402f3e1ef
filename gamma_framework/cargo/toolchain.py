"""The compiler that Cargo will use here, and what it is told."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import frozen

from gamma_framework.cargo.config import CargoConfig
from gamma_framework.model.trial import Completed
from gamma_framework.process.spread import in_background
from gamma_framework.process.tools import run_tool
from gamma_framework.syntax.attributes import parse_meta
from gamma_framework.syntax.cfg import Cfg


@frozen
class Toolchain:
    rustc: str
    rustdoc: str
    version: str
    """All of `rustc -vV`."""
    target: str
    cfg: frozenset[tuple[str, str | None]]
    wrapper: str | None
    """The user's own `RUSTC_WRAPPER`."""
    runner: tuple[str, ...]
    """What Cargo starts test executables with."""
    runner_is_text: bool
    """Cargo will not replace a runner that is given as a string with a list."""
    paths: Mapping[str, Path]
    """The variables that Cargo sets to a path."""


def find_toolchain(root: Path, cargo_args: Sequence[str] = ()) -> Toolchain:
    config = CargoConfig.load(root)
    rustc = os.environ.get("RUSTC") or next(iter(config.command("build", "rustc")), "rustc")
    named = value_of("--target", cargo_args) or next(iter(config.words("build", "target")), None)

    def print_cfg(flags: Sequence[str]) -> Completed:
        return run_tool([rustc, "--print=cfg", *[f"--target={named}"] * bool(named), *flags], root)

    plain = in_background(print_cfg, [])
    version = run_tool([rustc, "-vV"], root).checked("the Rust compiler does not run")
    cfg = _options(plain.result())
    target = named or version.partition("host: ")[2].split()[0]
    tables = [target] + [
        key
        for key in config.target_keys()
        if key.startswith("cfg(") and Cfg(cfg).holds(parse_meta(key[4:-1]))
    ]
    flags = _rustflags(config, tables)
    runners = (config.command("target", table, "runner") for table in tables)
    configured_wrapper = next(iter(config.command("build", "rustc-wrapper")), None)
    return Toolchain(
        rustc=rustc,
        rustdoc=os.environ.get("RUSTDOC")
        or next(iter(config.command("build", "rustdoc")), "rustdoc"),
        version=version,
        target=target,
        cfg=_options(print_cfg(flags)) if flags else cfg,
        wrapper=os.environ.get("RUSTC_WRAPPER", configured_wrapper) or None,
        runner=tuple(next(filter(None, runners), ())),
        runner_is_text=config.is_text("target", target, "runner"),
        paths=config.relative_variables(),
    )


def _options(printed: Completed) -> frozenset[tuple[str, str | None]]:
    options = map(parse_meta, printed.checked("rustc rejects its flags").splitlines())
    return frozenset((option.path, option.string) for option in options)


def value_of(flag: str, cargo_args: Sequence[str]) -> str | None:
    words = [word for arg in cargo_args for word in arg.split("=", 1)]
    return words[words.index(flag) + 1] if flag in words[:-1] else None


def _rustflags(config: CargoConfig, tables: Sequence[str]) -> list[str]:
    """Cargo takes the first of these four sources that is set."""
    if (encoded := os.environ.get("CARGO_ENCODED_RUSTFLAGS")) is not None:
        return encoded.split("\x1f") if encoded else []
    if (plain := os.environ.get("RUSTFLAGS")) is not None:
        return plain.split()
    by_target = [flag for table in tables for flag in config.words("target", table, "rustflags")]
    return by_target or config.words("build", "rustflags")
