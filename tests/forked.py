"""Runs the command line in a fork of a Python that has imported the kernel already.

Importing is a fifth of a small campaign's cost, and the tests run thousands of them.
"""

import atexit
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import gamma_framework
from gamma_framework.front.cli import main

CAN_FORK = sys.platform == "linux"
_LIBRARIES = ["jinja2", "sarif_om"]

if CAN_FORK:
    _kernel = (m.name for m in pkgutil.walk_packages(gamma_framework.__path__, "gamma_framework."))
    _FORKS = multiprocessing.get_context("forkserver")
    _FORKS.set_forkserver_preload(
        [
            __name__,
            *_LIBRARIES,
            *(n for n in _kernel if ".testing" not in n and "__main__" not in n),
        ]
    )


def run_forked(args, cwd, env, seconds):
    """As `subprocess.run` of `gamma`, with no input, and with its output as text."""
    with tempfile.TemporaryDirectory(prefix="gamma-output-") as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        process = _FORKS.Process(target=_become_gamma, args=(args, cwd, env, outputs))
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
