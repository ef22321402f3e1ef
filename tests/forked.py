"""Runs the command line in a fork of a Python that has imported the kernel and the plugins.

Importing is much of a small campaign's cost, and the tests run thousands of them.
"""

import atexit
import functools
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
from importlib.metadata import entry_points
from pathlib import Path

import gamma_framework
from gamma_framework.front.cli import main
from gamma_framework.ground.registry.plugins import KINDS

CAN_FORK = sys.platform == "linux"
_IMPORTED_LATE = [
    "gamma_cgroup.host",
    "gamma_cgroup.support",
    "gamma_cgroup.tree",
    "gamma_findings.causes",
    "gamma_html.page",
    "gamma_sandbox.probe",
    "gamma_sarif.log",
    "humanfriendly",
]


@functools.cache
def _forks():
    """Not at the top level, since each fork imports this module."""
    kernel = (m.name for m in pkgutil.walk_packages(gamma_framework.__path__, "gamma_framework."))
    kernel = (name for name in kernel if ".testing" not in name and "__main__" not in name)
    plugins = (entry.module for kind in KINDS for entry in entry_points(group=kind.group))
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*kernel, *plugins, *_IMPORTED_LATE])
    return context


def run_forked(args, cwd, env, seconds):
    """As `subprocess.run` of `gamma`, with no input, and with its output as text."""
    with tempfile.TemporaryDirectory(prefix="gamma-output-") as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        process = _forks().Process(target=_become_gamma, args=(args, cwd, env, outputs))
        process.start()
        process.join(seconds)
        if process.exitcode is None:
            process.kill()
            process.join()
            raise subprocess.TimeoutExpired(args, seconds)
        return subprocess.CompletedProcess(args, process.exitcode, *map(Path.read_text, outputs))


def _become_gamma(args, cwd, env, outputs):
    for stream, path in enumerate((os.devnull, *outputs)):
        opened = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND)
        os.dup2(opened, stream)
        os.close(opened)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:], sys.orig_argv[1:] = args, ["-m", "gamma_framework", *args]
    try:
        main()
    finally:
        # Python ends in this order, so no exit handler removes a folder that a thread still uses.
        threading._shutdown()
        atexit._run_exitfuncs()
