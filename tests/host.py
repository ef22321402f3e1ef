"""What a test needs of the host. Without it the test is skipped by name, or fails if CI asked."""

import os
import re
import shutil
import subprocess

import pytest


def need(name, present=None):
    """`GAMMA_REQUIRE` lists the needs that must be met, or is `all`."""
    if present if present is not None else shutil.which(name):
        return
    if {name, "all"} & set(os.environ.get("GAMMA_REQUIRE", "").split(",")):
        pytest.fail(f"this host lacks {name}, and GAMMA_REQUIRE asks for it")
    pytest.skip(f"this host lacks {name}")


def nightly():
    """The variables that choose rustup's nightly toolchain."""
    installed = shutil.which("rustup") and subprocess.check_output(["rustup", "toolchain", "list"])
    need("nightly-rust", bool(installed and re.search(rb"^nightly-\D", installed, re.MULTILINE)))
    return {"RUSTUP_TOOLCHAIN": "nightly"}
