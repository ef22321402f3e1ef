"""A campaign works on the oldest Rust that the manual names, and an older one is told so."""

import os
import shutil
from pathlib import Path

import pytest
from crates import manifest
from host import need

from gamma_framework.rust.cargo.metadata import OLDEST_RUST

OLDEST = "{}.{}".format(*OLDEST_RUST)
LIB = f"""
    /// ```
    /// subject::chain(1);
    /// ```
    pub fn chain(a: i32) -> i32 {{ a.abs(){" + a.abs()" * 16} }}
    #[cfg(all(flagged, feature = "on"))]
    pub fn on(a: i32) -> i32 {{ a + 1 }}
    #[cfg(any(not(flagged), feature = "off"))]
    pub fn off(a: i32) -> i32 {{ a + 1 }}

    #[test] fn sums() {{ assert_eq!((chain(1), on(1)), (17, 2)); }}
    #[test] fn has_its_runner() {{ assert_eq!(std::env::var("RUNNER").unwrap(), "yes"); }}
"""
CONFIG = """
    build.rustflags = ["--cfg", "flagged"]
    target.'cfg(unix)'.runner = "env RUNNER=yes"
"""


def test_a_campaign_on_the_oldest_rust_follows_cargos_configuration(crate):
    tools = Path(os.environ.get("GAMMA_OLDEST_RUST", "missing"), "bin")
    need("oldest-rust", (tools / "cargo").exists())
    features = '[features]\ndefault = ["on"]\non = []\noff = []'
    subject = crate(
        {"Cargo.toml": manifest(extra=features), "src/lib.rs": LIB, ".cargo/config.toml": CONFIG}
    )
    subject.env["PATH"] = f"{tools}{os.pathsep}{subject.env['PATH']}"
    assert subject.command("rustc", "-V").stdout.startswith(f"rustc {OLDEST}.")
    run = subject.run("--mutators", "arith.add_to_sub")
    assert run.outcomes("chain") == ["killed"] * 16
    assert run.outcomes("on") == ["killed"]
    assert run.outcomes("off") == []
    assert run.statistics["rounds"] == 1
    assert "doctests do not judge" in run.stderr


@pytest.mark.parametrize(
    ("tool", "edit"),
    [
        ("rustc", r"s/^rustc [0-9.]*/rustc 1.70.0/"),
        ("cargo", r"s/^cargo [0-9.]*/cargo 1.70.0/; s/workspace_default_members/unknown/"),
    ],
)
def test_an_older_rust_is_named_in_the_error(crate, tool, edit):
    subject = crate(
        {"src/lib.rs": "", "../old": f'#!/bin/sh\n"{shutil.which(tool)}" "$@" | sed "{edit}"'}
    )
    (subject.home / "old").chmod(0o755)
    done = subject.gamma("run", status=3, env={tool.upper(): str(subject.home / "old")})
    assert f"needs Rust {OLDEST} or later, and this is {tool} 1.70.0" in done.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/install.md"])
def test_the_manual_names_it(page):
    assert f"Rust {OLDEST}" in (Path(__file__).parents[1] / page).read_text(encoding="utf-8")
