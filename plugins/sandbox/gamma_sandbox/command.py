"""A program to start as the leader of a new session, in the current folder."""

import os
import signal
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


class Command(NamedTuple):
    program: str
    argv: Sequence[str]
    env: Mapping[str, str]
    descriptors: Sequence[tuple[int, int]]
    """Pairs of our descriptor and the number that it gets. Ours are above all those numbers."""

    def spawn(self) -> int:
        return os.posix_spawn(
            self.program,
            tuple(self.argv),
            self.env,
            file_actions=[(os.POSIX_SPAWN_DUP2, *pair) for pair in self.descriptors],
            setsid=True,
            setsigdef=_IGNORED_BY_PYTHON,
        )

    def replace_this_process(self) -> NoReturn:
        os.setsid()
        for number in _IGNORED_BY_PYTHON:
            signal.signal(number, signal.SIG_DFL)
        for pair in self.descriptors:
            os.dup2(*pair)
        os.execve(self.program, tuple(self.argv), self.env)
