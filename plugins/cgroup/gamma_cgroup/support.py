"""What this host gives, and whether a systemd user scope would give more."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from attrs import evolve

from gamma_cgroup import host
from gamma_cgroup.host import Level
from gamma_framework.api import Support
from gamma_sandbox.backend import protection

_SCOPE = ("--user", "--scope", "--quiet", "--collect", "--property=Delegate=yes")
# Newer versions can expand `$` in the command, and those before 254 refuse the option.
_EXTRA_OPTIONS = (("--expand-environment=no",), ())
_TIMEOUT_SECONDS = 3


def support() -> Support:
    found = _of_processes()
    if not found.available:
        return found
    files = protection()
    detail = files.added_to(found.detail)
    return evolve(found, detail=detail, files=files.files, interposes=files.interposes)


def _of_processes() -> Support:
    own = host.inspect_own_cgroup()
    if own.level is Level.MEMORY:
        detail = "control groups, with memory limited by the kernel"
        return Support(available=True, detail=detail, sealed=True, memory="kernel")
    best = _best_possible()
    relaunch = _relaunch(own.level) if best > own.level else ()
    remedy = (
        "run Gamma alone in a delegated cgroup, such as under "
        "`systemd-run --user --scope -p Delegate=yes` in a login session"
        if best is Level.MEMORY
        else "use a host whose cgroup v2 hierarchy has the memory controller, and delegate it"
    )
    sealed = own.level is Level.SEALED
    detail = "control groups, with memory sampled" if sealed else "memory can only be sampled"
    return Support(
        available=sealed,
        detail=f"{detail} ({own.obstacle})",
        sealed=sealed,
        remedy=remedy,
        relaunch=relaunch,
    )


def _best_possible() -> Level:
    if not (found := host.mount_and_cgroup()):
        return Level.NOTHING
    return Level.MEMORY if host.lists_memory(found[0] / "cgroup.controllers") else Level.SEALED


def _relaunch(present: Level) -> tuple[str, ...]:
    if not _has_session() or not (program := shutil.which("systemd-run")):
        return ()
    for extra in _EXTRA_OPTIONS:
        prefix = (program, *_SCOPE, *extra, "--")
        try:
            tried = subprocess.run(
                [*prefix, sys.executable, "-I", "-S", host.__file__],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired):
            return ()
        if tried.returncode == 0:
            level = Level.__members__.get(os.fsdecode(tried.stdout).strip(), Level.NOTHING)
            return prefix if level > present else ()
    return ()


def _has_session() -> bool:
    """Whether systemd runs a user session.

    This saves running `systemd-run` where it cannot work.
    """
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    return runtime is not None and os.access(Path(runtime, "systemd"), os.F_OK)
