"""Builds the runtime and the rustc wrapper with the user's own compiler."""

import os
import shutil
from pathlib import Path

import blake3

from gamma_framework.ground.host.parallel import in_background
from gamma_framework.ground.host.rust_sources import runtime_sources
from gamma_framework.ground.host.tools import run_tool
from gamma_framework.ground.model.trial import Completed

_FAILURE = "Gamma's runtime does not compile with this toolchain"
_FLAGS = ("--edition=2021", "--cap-lints=allow", "-Ccodegen-units=1")
_RUNTIME_FLAGS = (*_FLAGS, "--crate-name=gamma_rt", "--crate-type=rlib", "-O")
_WITHOUT_FEATURE = {
    "constant": "each mutant in a macro or a `const fn` gets a build of its own",
    "observe": "findings say less about whether a mutant changed a value",
}


def runtime_key(compiler_version: str) -> str:
    hasher = blake3.blake3(compiler_version.encode())
    for path in sorted(runtime_sources().glob("*/src/*.rs")):
        hasher.update(path.read_bytes())
    return hasher.hexdigest(6)


def build_wrapper(folder: Path, rustc: str, cwd: Path) -> Path:
    """The wrapper in `folder`, with the runtime beside it. `cwd` selects the toolchain."""
    wrapper = folder / ("gamma-wrapper.exe" if os.name == "nt" else "gamma-wrapper")
    if not wrapper.exists():
        sources = runtime_sources()
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "runtime").mkdir(parents=True)
        for path in (sources / "runtime" / "src").iterdir():
            shutil.copyfile(path, folder / "runtime" / path.name)
        runtime = in_background(_build_runtime, folder, rustc, cwd)
        partial = folder / f"partial{wrapper.suffix}"
        main = sources / "wrapper" / "src" / "main.rs"
        options = ("-Cstrip=symbols", "-Cpanic=abort", "-o", partial)
        run_tool([rustc, main, *_FLAGS, *options], cwd).checked(_FAILURE)
        runtime.result().checked(_FAILURE)
        shutil.copy(partial, wrapper.with_stem("gamma-rustdoc"))
        partial.replace(wrapper)
    return wrapper


def _build_runtime(folder: Path, rustc: str, cwd: Path) -> Completed:
    """The features need unstable parts of Rust, so it does without any that does not compile."""
    # The wrapper uses the same file, to compile the runtime for any other target.
    flags = folder / "runtime" / "flags"
    command: list[str | Path] = [
        rustc,
        folder / "runtime" / "lib.rs",
        f"@{flags}",
        "--out-dir",
        folder / "host",
    ]
    for features in (("constant", "observe"), ("constant",), ("observe",), ()):
        chosen = (f'--cfg=feature="{name}"' for name in features)
        flags.write_text("\n".join((*_RUNTIME_FLAGS, *chosen)))
        done = run_tool(command, cwd, {**os.environ, "RUSTC_BOOTSTRAP": "gamma_rt"})
        if done.status == 0:
            break
    return done


def lost_features(wrapper: Path) -> list[str]:
    """A sentence for each feature that the runtime beside `wrapper` was compiled without."""
    flags = (wrapper.parent / "runtime" / "flags").read_text()
    return [
        f"this rustc lacks an unstable feature that Gamma's runtime uses, so {consequence}"
        for name, consequence in _WITHOUT_FEATURE.items()
        if f'feature="{name}"' not in flags
    ]


def build_variables_library(wrapper: Path, rustc: str, cwd: Path) -> Path:
    """The library beside `wrapper` that reports which variables a program reads."""
    library, partial = wrapper.with_name("gamma-variables.so"), wrapper.with_name("partial.so")
    if not library.exists():
        main = runtime_sources() / "variables" / "src" / "lib.rs"
        options = ("--crate-type=cdylib", "-Cpanic=abort", "-Ctarget-feature=-crt-static", "-O")
        command: list[str | Path] = [rustc, main, *_FLAGS, *options, "-Cstrip=symbols"]
        run_tool([*command, "-o", partial], cwd).checked(_FAILURE)
        partial.replace(library)
    return library


def build_replay(wrapper: Path, rustc: str, cwd: Path) -> Path:
    """The program beside `wrapper` that compiles a test target again."""
    program, partial = wrapper.with_stem("replay"), wrapper.with_stem("partial")
    if not program.exists():
        main = runtime_sources() / "wrapper" / "src" / "main.rs"
        run_tool([rustc, main, *_FLAGS, '--cfg=feature="replay"', "-o", partial], cwd).checked(
            _FAILURE
        )
        partial.replace(program)
    return program
