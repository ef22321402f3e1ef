"""Starts a command, and turns however it ends into one message and an exit status."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from gamma_framework.ground.model.errors import CampaignError, Exit, GammaError
from gamma_framework.ground.model.text import printable

# Guards nest as deeply as the code does, and discovery bounds that.
_RECURSION_LIMIT = 10_000


def main() -> NoReturn:
    set_up_process()
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def set_up_process() -> None:
    # Syntax trees are many small objects that all stay alive, so frequent collections find nothing.
    gc.set_threshold(2_000_000)
    # A thread that returns from a system call should not wait 5 ms for one that computes.
    sys.setswitchinterval(0.0005)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def run(argv: Sequence[str]) -> int:
    try:
        from gamma_framework.front.cli.app import dispatch

        dispatch(argv)
        sys.stdout.flush()
    except GammaError as error:
        return _explain(error)
    except KeyboardInterrupt as interrupt:
        print("interrupted", *getattr(interrupt, "__notes__", ()), sep="\n", file=sys.stderr)
        return Exit.INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.INTERRUPTED
    except OSError as error:
        return _explain(CampaignError(f"{error.filename or 'the host'}: {error.strerror or error}"))
    except Exception:
        _explain(GammaError("Gamma has a bug; please report it", detail=traceback.format_exc()))
        return Exit.INTERNAL
    return Exit.PASSED


def _interrupt(number: int, _: object) -> NoReturn:
    # A second signal must not cut short the clean-up that the first one starts.
    # `SIG_IGN` would pass to any child that another thread is starting.
    signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def _explain(error: GammaError) -> int:
    lines = [f"error: {error.message}"]
    lines += [f"  | {line}".rstrip() for line in error.detail.splitlines()]
    lines += [f"help: {error.help}"] if error.help else []
    print("\n".join(map(printable, lines)), file=sys.stderr)
    return error.status
