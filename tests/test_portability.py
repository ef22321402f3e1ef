"""Windows and macOS, as far as Linux can tell. `.ci/other-platforms` prepares `GAMMA_PLATFORMS`."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import filelock
import pytest
from host import need

from gamma_framework.ground.host import links
from gamma_framework.ground.model.errors import CampaignError
from gamma_framework.rust.workspace import scratch

ROOT = Path(__file__).parent.parent
PLATFORMS = Path(os.environ.get("GAMMA_PLATFORMS") or os.devnull).absolute()
CHECKS = ROOT / "tests/platforms/on_windows.py"
C_RUNTIME = ROOT / "tests/platforms/c_runtime.rs"
C_FUNCTIONS = (
    "memcpy memmove memset memcmp strlen wcslen __CxxFrameHandler3 _CxxThrowException".split()
)
LINKED_BY_RUSTC = {"ProcessPrng", "WaitOnAddress", "WakeByAddressAll", "WakeByAddressSingle"}
LINK = ("-flavor", "link", "/machine:x64")
WINDOWS, MACOS = "x86_64-pc-windows-msvc", "aarch64-apple-darwin"

# There is no Windows C library to link here, so this brings the little that it needs of one.
GUARDED = """
#![no_std]
#![no_main]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! { loop {} }
#[no_mangle]
extern "C" fn __CxxFrameHandler3() {}
#[no_mangle]
static _fltused: i32 = 0;
#[no_mangle]
unsafe extern "C" fn memcmp(a: *const u8, b: *const u8, length: usize) -> i32 {
    let difference = |at| a.add(at).read_volatile() as i32 - b.add(at).read_volatile() as i32;
    (0..length).map(difference).find(|found| *found != 0).unwrap_or(0)
}
extern "system" { fn ExitProcess(status: u32) -> !; }
#[no_mangle]
extern "C" fn mainCRTStartup() {
    for _ in 0..99 { gamma_rt::tick(); }
    unsafe { ExitProcess(if gamma_rt::enter(1) != 0 { gamma_rt::pick(2) } else { 0 }) }
}
"""


def succeed(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, timeout=600, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def cross_environment():
    need("cross-rust", (PLATFORMS / "cross/bin/cargo").exists())
    env = {name: value for name, value in os.environ.items() if not name.startswith("RUST")}
    return {**env, "PATH": f"{PLATFORMS / 'cross/bin'}{os.pathsep}{env['PATH']}"}


def lld():
    return next(PLATFORMS.glob("cross/lib/rustlib/*/bin/rust-lld"))


def link_random_library(folder):
    """Wheels written in Rust import one function that Wine 8 has only under its older name."""
    system = folder / "prefix/drive_c/windows/system32"
    system.mkdir(parents=True)
    (folder / "empty.rs").write_text("#![no_std]")
    options = {"cwd": folder, "env": cross_environment()}
    succeed(
        "rustc",
        f"--target={WINDOWS}",
        "--crate-type=lib",
        "--emit=obj=empty.obj",
        "empty.rs",
        **options,
    )
    forward = ["/dll", "/noentry", "/export:ProcessPrng=advapi32.SystemFunction036"]
    succeed(lld(), *LINK, *forward, "empty.obj", f"/out:{system}/bcryptprimitives.dll", **options)


def link_guarded_program(folder):
    options = {"cwd": folder, "env": cross_environment()}
    runtime = ROOT / "gamma_rt/runtime/src"
    imported = re.findall(r"fn ([A-Z]\w+)", (runtime / "os_windows.rs").read_text() + GUARDED)
    (folder / "kernel32.def").write_text("\n".join(["LIBRARY kernel32.dll", "EXPORTS", *imported]))
    (folder / "guarded.rs").write_text(GUARDED)
    rustc = ["rustc", f"--target={WINDOWS}", "--edition=2021", "-O", "-L."]
    succeed(lld(), *LINK, "/def:kernel32.def", "/out:kernel32.lib", **options)
    succeed(*rustc, runtime / "lib.rs", "--crate-name=gamma_rt", "--crate-type=rlib", **options)
    link = [f"-Clinker={lld()}", "-Clink-args=/nodefaultlib /subsystem:console", "-Cpanic=abort"]
    succeed(*rustc, "guarded.rs", "--extern=gamma_rt", *link, **options)


def link_interposer(folder):
    """With a program that uses the standard library, and import libraries made of the names used."""
    options = {"cwd": folder / "std", "env": cross_environment()}
    (folder / "std").mkdir()
    sources = ROOT / "gamma_rt/interposer/src"
    ours = "".join(path.read_text() for path in (*sources.glob("windows/*.rs"), C_RUNTIME))
    std = next(PLATFORMS.glob(f"cross/lib/rustlib/{WINDOWS}/lib/libstd-*.rlib")).read_bytes()
    names = re.findall(r"^    (?:pub )?fn ([A-Z]\w+)", ours, re.MULTILINE)
    names += map(bytes.decode, re.findall(rb"__imp_([A-Za-z]\w+)", std))
    libraries = {name: [] for name in ("userenv", "ws2_32", "dbghelp", "kernel32")}
    libraries |= {"ntdll": ["__chkstk"], "ucrtbase": C_FUNCTIONS}
    for name in set(names) - LINKED_BY_RUSTC:
        is_socket = name.islower() or name.startswith("WSA")
        other = "ntdll" if name.startswith(("Nt", "Rtl")) else "kernel32"
        libraries["ws2_32" if is_socket else other].append(name)
    for name, functions in libraries.items():
        lines = [f"LIBRARY {name}.dll", "EXPORTS", *dict.fromkeys(functions)]
        (folder / "std" / f"{name}.def").write_text("\n".join(lines))
        succeed(lld(), *LINK, f"/def:{name}.def", f"/out:{name}.lib", **options)
    rustc = ["rustc", f"--target={WINDOWS}", "--edition=2021", "-L.", "-Cpanic=abort"]
    succeed(*rustc, C_RUNTIME, "--crate-type=lib", "-O", "--emit=obj=c.obj", **options)
    rustc += [f"-Clinker={lld()}", "-Clink-args=/nodefaultlib c.obj ucrtbase.lib"]
    library = ["--crate-type=cdylib", "-Clink-args=/entry:DllMain /alternatename:main=DllMain"]
    succeed(*rustc, sources / "lib.rs", *library, "-o", "../gamma_interposer.dll", **options)
    program = C_RUNTIME.with_name("files_on_windows.rs")
    succeed(*rustc, program, "-Clink-args=/subsystem:console", "-o", "../files.exe", **options)


def run_under_wine(folder):
    paths = [ROOT, *ROOT.glob("plugins/*"), PLATFORMS / "win/wheels"]
    env = {
        **os.environ,
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDEBUG": "-all",
        # Wine would offer to download Mono and Gecko, and add to the desktop's menus.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=d",
        "PYTHONPATH": ";".join(f"Z:{path}" for path in paths),
        "PYTHONPYCACHEPREFIX": f"Z:{folder / 'bytecode'}",
    }
    argv = ["wine", PLATFORMS / "win/python.exe", f"Z:{CHECKS}", f"Z:{folder}"]
    try:
        # Python cannot start with the handles that Wine makes of files, so all three are pipes.
        done = subprocess.run(
            argv, env=env, input=b"", capture_output=True, timeout=600, check=False
        )
        (folder / "log").write_bytes(done.stdout + done.stderr)
    finally:
        # This ends only the server of this prefix, and its processes.
        subprocess.run(["wineserver", "-k"], env=env, check=False)
        shutil.rmtree(folder / "prefix", ignore_errors=True)


@pytest.fixture(scope="module")
def under_wine(tmp_path_factory):
    """Making a prefix is slow, so one start serves every test and every pytest worker."""
    need("wine", bool(shutil.which("wine")) and (PLATFORMS / "win/wheels").exists())
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "wine"
    with filelock.FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            folder.mkdir()
            (folder / "log").write_text("Wine did not run to its end: see the first error")
            link_guarded_program(folder)
            link_random_library(folder)
            link_interposer(folder)
            run_under_wine(folder)
    assert (folder / "results.json").exists(), (folder / "log").read_text(errors="replace")
    return json.loads((folder / "results.json").read_text())


@pytest.mark.parametrize(
    "check", re.findall(r"^def check_(\w+)", CHECKS.read_text("utf-8"), re.MULTILINE)
)
def test_under_wine(under_wine, check):
    if failure := under_wine[f"check_{check}"]:
        pytest.fail(failure, pytrace=False)


@pytest.mark.parametrize("target", [WINDOWS, MACOS])
def test_the_runtime_and_the_wrapper_type_check(target, tmp_path):
    options = ["--offline", "--locked", f"--target={target}", f"--target-dir={tmp_path}"]
    # Clippy is `cargo check` with more lints.
    succeed(
        "cargo",
        "clippy",
        *options,
        "--",
        "-Dwarnings",
        cwd=ROOT / "gamma_rt",
        env=cross_environment(),
    )


@pytest.mark.parametrize(("platform", "plugin"), [("win32", "jobobject"), ("darwin", "macos")])
def test_the_kernel_and_the_platforms_plugin_type_check(platform, plugin):
    names = (plugin, "audit", "explain", "merge", "migrate", "plant", "suppress")
    packages = ["gamma_framework", *(f"plugins/{name}/gamma_{name}" for name in names)]
    options = [f"--platform={platform}", f"--cache-dir=.mypy_cache/{platform}"]
    succeed(sys.executable, "-m", "mypy", *options, *packages, cwd=ROOT)


def test_without_links_a_neighbouring_file_is_copied_and_a_folder_is_named(tmp_path, monkeypatch):
    attempt = links.attempt
    monkeypatch.setattr(
        links,
        "attempt",
        lambda path, target, like: target.parent != tmp_path / "up" and attempt(path, target, like),
    )
    (tmp_path / "up/checkout").mkdir(parents=True)
    tree = scratch.Scratch(tmp_path / "up/checkout", tmp_path / "cache")
    for text in ("first", "second"):
        (tmp_path / "up/README").write_text(text)
        tree.sync([], [])
        assert (tree.root.parent / "README").read_text() == text
    (tmp_path / "up/sibling/src").mkdir(parents=True)
    with pytest.raises(CampaignError, match="sibling"):
        tree.sync([], [])
