"""Makes the folder that holds each trial's `TMPDIR`."""

import os
import re
import sys
import tempfile
from pathlib import Path

_SHORT = "/tmp"
_MACOS_DEFAULT = ("/var/folders/", "/private/var/folders/")
# A socket's path has at most 104 bytes, and the loader splits its variable at spaces and colons.
_SUITS_INTERPOSER = re.compile(rb"[^\s:]{1,60}")


def make_temporary(interposes: bool) -> Path:
    """Not in the cache: the path of a socket must be short, and tests expect no project above."""
    usual = os.path.realpath(tempfile.gettempdir())
    too_long = sys.platform != "win32" and needs_shorter(usual, interposes)
    parent = _SHORT if too_long and os.access(_SHORT, os.W_OK) else usual
    return Path(tempfile.mkdtemp(prefix="gamma-", dir=parent)).resolve()


def needs_shorter(usual: str, interposes: bool) -> bool:
    """The folder that macOS gives a user leaves a test too little room for a socket's name."""
    unsuitable = interposes and not _SUITS_INTERPOSER.fullmatch(os.fsencode(usual))
    return unsuitable or usual.startswith(_MACOS_DEFAULT)
